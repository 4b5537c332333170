// Drives the official AG-UI client: a run for each line of stdin, and its report on stdout.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [packages, url, key] = process.argv.slice(2);
const { HttpAgent } = createRequire(`${packages}/`)("@ag-ui/client");
const agent = new HttpAgent({ url, headers: { Authorization: `Bearer ${key}` } });

for await (const line of createInterface({ input: process.stdin })) {
  const { say, resume } = JSON.parse(line);
  if (say) agent.addMessage({ id: crypto.randomUUID(), role: "user", content: say });
  const { newMessages } = await agent.runAgent({ resume });
  console.log(JSON.stringify({ newMessages, interrupts: agent.pendingInterrupts }));
}
