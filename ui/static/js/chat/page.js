// The chat page: joins the message box, the conversation and the transcript.
import { Chips } from "../chips.js";
import { byId, el } from "../dom.js";
import { language, say } from "../i18n.js";
import { attempt, errorNotice } from "../notices.js";
import { Approvals } from "./approvals.js";
import { Composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { Turn } from "./turn.js";

const transcript = byId("transcript");
const scroller = byId("scroller");
const chips = new Chips(transcript, byId("content").dataset.tokenPattern);
const conversation = new Conversation();
const approvals = new Approvals(chips, resumeAfterApproval);
const composer = new Composer({ onSend: ask, onStop: () => stopper?.abort() });
let stopper = null;
let playing = null;
let following = true;
let ending = null;

/** With null, it resumes. */
function ask(text) {
  playing ??= play(text).finally(() => (playing = null));
}

async function resumeAfterApproval(isUnheard) {
  while (playing || ending) await Promise.allSettled([playing, ending]);
  if (isUnheard()) ask(null);
}

async function play(text) {
  if (!conversation.id) transcript.replaceChildren();
  byId("retry")?.remove();
  byId("alerts").replaceChildren();
  const turn = new Turn(text, chips, approvals);
  transcript.append(turn.element);
  stopper = new AbortController();
  composer.busy = following = true;
  let notice = null;
  try {
    for await (const [event, data] of conversation.ask(text, stopper.signal)) {
      turn.show(event, data);
      byId("end").disabled = false;
    }
  } catch (error) {
    const stopped = stopper.signal.aborted;
    notice = stopped ? el("div", "notice", say("chat.stopped")) : errorNotice(error);
    if (!turn.traceId && text !== null) {
      // The hub never masked this text, so it must not stay in the transcript.
      turn.element.remove();
      composer.giveBack(text);
      byId("alerts").replaceChildren(notice);
      notice = null;
    } else if (stopped || (error.retryable && error.code !== "NOTHING_TO_RESUME")) {
      notice.append(retryButton());
    }
  }
  await turn.finish(notice);
  composer.busy = false;
}

/** It resumes, because sending the message again could repeat a change that was already made. */
function retryButton() {
  const button = Object.assign(el("button", "", say("chat.retry")), { id: "retry" });
  button.addEventListener("click", () => {
    ask(null);
    composer.focus();
  });
  return button;
}

function endCall() {
  return (ending ??= endConversation().finally(() => (ending = null)));
}

async function endConversation() {
  stopper?.abort();
  await playing;
  await conversation.end();
  approvals.forget();
  chips.forget();
  byId("retry")?.remove();
  byId("end").disabled = true;
  composer.focus();
}

byId("end").addEventListener("click", async () => {
  if (!(await attempt(endCall))) return;
  following = true;
  transcript.append(el("p", "notice good", say("chat.ended")));
});

// Nothing leads back to the old conversation, so its values are erased too.
byId("new").addEventListener("click", async () => {
  if (await attempt(endCall)) transcript.replaceChildren();
});

addEventListener("axhub:leaving", ({ detail: work }) => work.push(endCall()));

byId("model-view").addEventListener("change", ({ target }) => {
  transcript.classList.toggle("model-view", target.checked);
});

for (const starter of document.querySelectorAll(".starter")) {
  starter.addEventListener("click", () => {
    ask(starter.querySelector(`[lang=${language()}]`).textContent);
    composer.focus();
  });
}

// The newest text stays in view, unless the reader has scrolled up or opened a card.
let lastTop = 0;
scroller.addEventListener("scroll", () => {
  const { scrollTop, scrollHeight, clientHeight } = scroller;
  following = scrollHeight - scrollTop - clientHeight < 40 || (following && scrollTop >= lastTop);
  lastTop = scrollTop;
});
transcript.addEventListener("click", ({ target }) => {
  if (target.closest("summary")) following = false;
});
new ResizeObserver(() => {
  if (following && transcript.hasChildNodes()) scroller.scrollTop = scroller.scrollHeight;
}).observe(transcript);
