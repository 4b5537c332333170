// Requests to the hub. The session's proof is the only thing that the app keeps in web storage.
const PROOF = "axhub-proof";

export class HubError extends Error {
  constructor({ code, message = "", retryable = false }) {
    super(message);
    Object.assign(this, { code, retryable });
  }
}

const brokenOff = () => new HubError({ code: "NETWORK", retryable: true });

function storage() {
  try {
    return localStorage;
  } catch {
    throw new HubError({ code: "STORAGE_BLOCKED" });
  }
}

export const keepProof = (proof) => storage().setItem(PROOF, proof);
export const forgetProof = () => storage().removeItem(PROOF);

/** Calls back when another tab signs in, signs out or changes person. */
export function onSessionChange(callback) {
  addEventListener("storage", (event) => event.key === PROOF && callback());
}

async function send(method, path, body, signal) {
  const headers = { "content-type": "application/json", "x-csrf-token": storage().getItem(PROOF) };
  const options = { method, headers, signal, body: body && JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => Promise.reject(brokenOff()));
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  if (!error) throw brokenOff();
  const retryable = response.status >= 500 || [409, 429].includes(response.status);
  throw new HubError({ ...error, retryable });
}

export async function request(method, path, body) {
  return (await send(method, path, body)).json();
}

/** Yields `[name, data]` for each server-sent event, up to `done`. An `error` event is thrown. */
export async function* events(path, body, signal) {
  const response = await send("POST", path, body, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  let name = "";
  for (;;) {
    const { done, value } = await reader.read().catch(() => ({ done: true }));
    if (done) throw brokenOff();
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      if (line.startsWith("event:")) name = line.slice(6).trim();
      if (!line.startsWith("data:")) continue;
      const data = JSON.parse(line.slice(5));
      if (name === "error") throw new HubError(data);
      if (name === "done") return;
      yield [name, data];
    }
  }
}
