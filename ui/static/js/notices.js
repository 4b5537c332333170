import { byId, el } from "./dom.js";
import { raw, say, words } from "./i18n.js";

export const NEEDS_SIGN_IN = ["UNAUTHENTICATED", "CSRF_FAILED"];

/** The sign-in page, which leads back to this one. */
export function signInPath() {
  return location.pathname === "/" ? "/sign-in" : `/sign-in?next=${location.pathname}${encodeURIComponent(location.search)}`;
}

const isKorean = (text) => /[가-힣]/.test(text) && !/[a-z]+ [a-z]+ [a-z]+/i.test(text);

/** An error or a refusal in the page's words. `draw` turns the tokens in its message into chips. */
export function explained({ code = "PAGE_ERROR", message = "" }, draw = (text) => text) {
  const key = `error.${code}`;
  // A pod may have codes of its own, and word them for its users.
  const detail = !words(key) && isKorean(message) ? el("small", "", draw(message)) : raw("small", draw(`${message} (${code})`));
  return el("div", "explained", say(key), message && !NEEDS_SIGN_IN.includes(code) ? detail : "");
}

export function errorNotice({ code, message }) {
  const notice = el("div", "notice bad", explained({ code, message }));
  if (NEEDS_SIGN_IN.includes(code)) {
    notice.append(Object.assign(el("a", "", say("shell.sign_in")), { href: signInPath() }));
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
