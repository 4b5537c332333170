// Keeps a session alive while someone is using the page, and clears the screen once it has ended.
import { request } from "./api.js";
import { NEEDS_SIGN_IN, signInPath } from "./notices.js";

const REPORT_MS = 30_000;
const RETRY_MS = 30_000;
let reportedAt = -Infinity;
let timer;

async function ask(method) {
  let wait = RETRY_MS;
  try {
    wait = (await request(method, "/ui/session")).secondsLeft * 1000 + 500;
  } catch (error) {
    // Only the timer leaves the page: after a key or a click, the page itself says what is wrong.
    if (method === "GET" && NEEDS_SIGN_IN.includes(error.code)) location.replace(signInPath());
  }
  clearTimeout(timer);
  timer = setTimeout(ask, wait, "GET");
}

function reportActivity() {
  if (Date.now() - reportedAt < REPORT_MS) return;
  reportedAt = Date.now();
  ask("POST");
}

export function watchSession() {
  for (const name of ["keydown", "pointerdown", "wheel"]) {
    addEventListener(name, reportActivity, { passive: true, capture: true });
  }
  reportActivity();
}
