// Requests to the hub, as the person who is signed in to its chat page.
export const PROOF = "axhub-proof";

export const problem = (code, more) => Object.assign(new Error(code), { code }, more);

export function stored(key, value) {
  try {
    return value === undefined ? localStorage.getItem(key) : localStorage.setItem(key, value);
  } catch {
    throw problem("STORAGE");
  }
}

let changingPerson;

async function exchange(path, body) {
  await changingPerson;
  const headers = { "content-type": "application/json", "x-csrf-token": stored(PROOF) };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  try {
    const reply = await fetch(path, options);
    const ids = { traceId: reply.headers.get("trace-id"), requestId: reply.headers.get("request-id") };
    return { ok: reply.ok, ids, data: await reply.json() };
  } catch {
    throw problem("NETWORK");
  }
}

export async function request(path, body) {
  const { ok, data } = await exchange(path, body);
  if (!ok) throw problem(data.error.code, data.error);
  return data;
}

function statusOf({ decision, error, status }) {
  if (status === "rejected") return "rejected";
  if (decision === "REVIEW") return "waiting";
  if (decision === "BLOCK") return "blocked";
  return error || (status && status !== "approved") ? "failed" : "succeeded";
}

async function timed(path, body) {
  const began = performance.now();
  const { ids, data } = await exchange(path, body);
  return { ...data, ...ids, status: statusOf(data), ms: Math.round(performance.now() - began) };
}

export const callTool = (name, args) => timed("/mcp/api/v1/tools/call", { name, arguments: args });
export const decide = (id, verdict) => timed(`/api/approvals/${id}/${verdict}`, {});

/** Later requests wait for it, so that none runs as the person before. */
export function runAs(person) {
  const change = request("/ui/demo/switch", { person }).then(({ proof }) => stored(PROOF, proof));
  changingPerson = change.catch(() => {});
  return change;
}
