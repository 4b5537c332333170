import { HubError, send } from "../api.js";
import { frames } from "../chat/stream.js";

/** Posts work that can take minutes, moves `bar` along with it, and gives its result. */
export async function runJob(path, body, bar) {
  for await (const { event, data } of frames(await send({ method: "POST", path, body }))) {
    if (event === "error") throw new HubError(data);
    if (event === "result") return data;
    if (data.total > 0) bar.value = data.done / data.total;
  }
}
