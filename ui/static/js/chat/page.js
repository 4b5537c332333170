// The chat page: joins the message box, the open conversation and the list of recent ones.
import { kindName } from "../chips.js";
import { byId } from "../dom.js";
import { language } from "../i18n.js";
import { onLeaving } from "../leaving.js";
import { attempt } from "../notices.js";
import { loadToolLabels } from "../tool-labels.js";
import { Call } from "./call.js";
import { Composer } from "./composer.js";
import { Conversation, isGone } from "./conversation.js";
import { follow } from "./following.js";
import { History } from "./history.js";

// The tab keeps only the open conversation's id, which is no use to anyone but its owner.
const OPEN = `axhub-conversation:${byId("person")?.value ?? ""}`;

const { tokenPattern } = byId("content").dataset;
const transcript = byId("transcript");
const followAgain = follow(byId("scroller"), transcript);
const composer = new Composer({ onSend: ask, onStop: () => call.stop() });
const recent = new History(tokenPattern, (id) => {
  if (id !== call.id) composer.discard();
  open(id);
});
const page = {
  tokenPattern,
  ask,
  changed,
  relist: () => recent.refresh(call.id),
  reopen: () => open(call.id),
  giveBack: (text) => composer.giveBack(text),
  discardDraft: () => composer.discard(),
  askAgain: (token) => composer.askFor(kindName(token).textContent),
};
let call = new Call(page);
let opening = null;
let listed;

function show(next) {
  opening = null;
  call.leave();
  call = next;
  transcript.replaceChildren(call.element);
  byId("customer")?.replaceChildren(call.customer.element);
  delete byId("content").dataset.opening;
  followAgain();
  recent.hide();
  changed();
}

function open(id) {
  opening = id;
  return attempt(async () => {
    const stored = await new Conversation(id).read().catch((error) => {
      if (!isGone(error)) throw error;
    });
    if (opening !== id) return;
    show(new Call(page, stored?.conversationId));
    if (stored) call.restore(stored);
    if (matchMedia("(pointer: fine)").matches) composer.focus();
  });
}

/** With null, it resumes. */
async function ask(text) {
  await restored;
  if (call.hasEnded) show(new Call(page));
  followAgain();
  if (call.isBusy && text !== null) composer.giveBack(text);
  call.ask(text);
  composer.focus();
}

function changed() {
  composer.busy = call.isBusy;
  byId("end").disabled = !call.id || call.hasEnded;
  if (call.id) sessionStorage.setItem(OPEN, call.id);
  else sessionStorage.removeItem(OPEN);
  const state = [call.id, call.hasEnded, call.isRunning].join();
  if (state !== listed) recent.refresh(call.id);
  listed = state;
}

async function restore() {
  const id = sessionStorage.getItem(OPEN);
  if (!id) return show(new Call(page));
  // Keeps the welcome from flashing up.
  byId("content").dataset.opening = "";
  if (!(await open(id))) {
    show(new Call(page));
    // The hub may only be busy, so the next reload tries again.
    sessionStorage.setItem(OPEN, id);
  }
}

loadToolLabels();
const restored = restore();

byId("end").addEventListener("click", async () => {
  composer.discard();
  followAgain();
  await attempt(() => call.end());
  composer.focus();
});

byId("new").addEventListener("click", () => {
  composer.discard();
  show(new Call(page));
  composer.focus();
});

onLeaving(() => composer.discard());

// Timers lag while a tab is hidden, and another tab may have ended the call.
document.addEventListener("visibilitychange", () => document.hidden || call.checkMasks());

byId("model-view").addEventListener("change", ({ target }) => {
  transcript.classList.toggle("model-view", target.checked);
});

for (const starter of document.querySelectorAll(".starter")) {
  starter.addEventListener("click", () => ask(starter.querySelector(`[lang=${language()}]`).textContent));
}
