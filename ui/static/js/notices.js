import { byId, el } from "./dom.js";
import { say, words } from "./i18n.js";

export const NEEDS_SIGN_IN = ["UNAUTHENTICATED", "CSRF_FAILED"];

/** The sign-in page, which leads back to this one. */
export function signInPath() {
  return location.pathname === "/" ? "/sign-in" : `/sign-in?next=${location.pathname}`;
}

function keyOf(code) {
  if (words(`error.${code}`)) return `error.${code}`;
  if (code.startsWith("MODEL_")) return "error.model";
  return code.endsWith("_UNAVAILABLE") ? "error.unavailable" : "error.other";
}

/** What went wrong in the page's language, above the hub's own words. */
export function errorNotice({ code = "PAGE_ERROR", message }) {
  const text = el("div", "", say(keyOf(code)));
  const notice = el("div", "notice bad", text);
  if (NEEDS_SIGN_IN.includes(code)) {
    notice.append(Object.assign(el("a", "", say("shell.sign_in")), { href: signInPath() }));
  } else if (message) {
    text.append(el("small", "", `${message} (${code})`));
  }
  return notice;
}

/** Runs an action, and shows its failure at the top of the page. Says whether it succeeded. */
export async function attempt(action) {
  byId("alerts").replaceChildren();
  try {
    await action();
    return true;
  } catch (error) {
    byId("alerts").replaceChildren(errorNotice(error));
    return false;
  }
}
