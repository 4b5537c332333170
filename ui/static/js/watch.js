import { pause } from "./dom.js";
import { errorNotice } from "./notices.js";

const LASTING = ["UNAUTHENTICATED", "CSRF_FAILED"];

/** Repeats a refresh. `trouble` holds its failure until one succeeds, so stale data never looks live. */
export async function watch(refresh, ms, trouble) {
  for (let shown = null; !LASTING.includes(shown); await pause(ms)) {
    try {
      await refresh();
      trouble.replaceChildren();
      shown = null;
    } catch (error) {
      if (error.code !== shown) trouble.replaceChildren(errorNotice(error));
      shown = error.code;
    }
  }
}
