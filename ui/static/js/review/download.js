import { brokenOff, request, send } from "../api.js";
import { el } from "../dom.js";

const [NEWLINE, QUOTE] = [10, 34];
const KEEP_FILE_MS = 60_000;

/** Saves an export once all of it has come, and gives what the log says was sent. */
export async function download(body, onProgress) {
  const response = await send({ method: "POST", path: "/api/audit/export", body });
  const total = Number(response.headers.get("x-total-records"));
  const counted = response.body.pipeThrough(rowCounter(body.format, (rows) => onProgress(rows / (total || 1))));
  // The browser keeps a big blob on disk.
  const file = await new Response(counted).blob().catch(() => Promise.reject(brokenOff()));
  const name = response.headers.get("content-disposition").split('"')[1];
  const href = URL.createObjectURL(file);
  Object.assign(el("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_FILE_MS);
  const { records } = await request("GET", `/api/audit?traceId=${response.headers.get("trace-id")}`);
  return records.findLast(({ action }) => action === "audit.export_ended").facts;
}

function rowCounter(format, onRows) {
  let rows = 0;
  let isQuoted = false;
  return new TransformStream({
    transform(bytes, stream) {
      for (let at = 0; at < bytes.length; at++) {
        if (bytes[at] === QUOTE && format === "csv") isQuoted = !isQuoted;
        else if (bytes[at] === NEWLINE && !isQuoted) rows++;
      }
      onRows(rows);
      stream.enqueue(bytes);
    },
  });
}
