import { byId, el } from "../dom.js";
import { say } from "../i18n.js";
import { errorNotice } from "../notices.js";
import { revealingChips } from "../reveal.js";
import { Approvals } from "./approvals.js";
import { Conversation, isGone } from "./conversation.js";
import { MaskWatch } from "./mask-watch.js";
import { storedTurns } from "./stored.js";
import { Turn } from "./turn.js";

/** One conversation on the page. It tells `page` of whatever concerns more than its transcript. */
export class Call {
  element = el("div");
  hasEnded = false;
  #page;
  #conversation;
  #chips;
  #masks;
  #approvals;
  #playing = null;
  #ending = null;
  #connection = null;
  #isStopping = false;
  #hasBegun = false;
  #isLeft = false;

  constructor(page, id = null) {
    this.#page = page;
    this.#conversation = new Conversation(id);
    this.#chips = revealingChips(this.element, page.tokenPattern, () => ({ conversationId: this.id }), {
      onPickExpired: (chip) => page.askAgain(chip.dataset.token),
    });
    this.#masks = new MaskWatch(this.#conversation, this.#chips, () => this.#showEnded());
    this.#approvals = new Approvals(this.#chips, (isUnheard) => this.#resumeIf(isUnheard));
  }

  get id() {
    return this.#conversation.id;
  }

  get isBusy() {
    return this.#playing !== null;
  }

  /** Draws what the hub has stored, and joins a turn that is still under way. */
  restore(stored) {
    this.#masks.take(stored);
    const turns = storedTurns(stored);
    for (const events of turns) {
      const turn = this.#newTurn(null);
      for (const [event, data] of events) turn.show(event, data);
      const isCutOff = stored.status === "interrupted" && events === turns.at(-1);
      turn.finish(isCutOff && this.#withRetry(el("div", "notice", say("chat.unanswered"))));
    }
    if (stored.status === "ended") this.#showEnded();
    if (stored.status === "running") this.#start(null, (signal) => this.#conversation.replay(signal));
  }

  /** With null, it resumes. */
  ask(text) {
    this.#start(text, (signal) => this.#conversation.ask(text, signal));
  }

  stop() {
    if (!this.isBusy) return;
    this.#isStopping = true;
    // The stream then brings the ending, after the result of any write that was already sent.
    if (this.#hasBegun) this.#conversation.cancel().catch(() => this.#connection.abort());
  }

  checkMasks() {
    if (this.id && !this.isBusy && !this.hasEnded && !this.#isLeft) this.#masks.check();
  }

  end() {
    return (this.#ending ??= this.#end().finally(() => (this.#ending = null)));
  }

  /** The page moves on, and the conversation stays open. */
  leave() {
    this.#isLeft = true;
    this.#connection?.abort();
    this.#masks.stop();
    this.#approvals.close();
  }

  async #end() {
    await this.#conversation.end();
    this.#isStopping = true;
    this.#connection?.abort();
    await this.#playing;
    this.#showEnded();
  }

  #showEnded() {
    if (this.hasEnded) return;
    this.hasEnded = true;
    this.#masks.stop();
    this.#approvals.forget();
    this.#chips.forget();
    this.element.querySelector("#retry")?.remove();
    this.element.append(el("p", "notice good", say("chat.ended")));
    this.#page.changed();
  }

  async #resumeIf(isUnheard) {
    while (this.#playing || this.#ending) await Promise.allSettled([this.#playing, this.#ending]);
    if (isUnheard()) this.ask(null);
  }

  #start(text, open) {
    if (this.isBusy || this.hasEnded || this.#isLeft) return;
    this.#isStopping = this.#hasBegun = false;
    this.#connection = new AbortController();
    this.#masks.stop();
    this.#playing = this.#play(text, open(this.#connection.signal)).finally(() => {
      this.#playing = null;
      this.checkMasks();
      this.#page.changed();
    });
    this.#page.changed();
  }

  async #play(text, events) {
    this.element.querySelector("#retry")?.remove();
    byId("alerts").replaceChildren();
    const turn = this.#newTurn(text);
    let notice = null;
    try {
      for await (const [event, data] of events) {
        if (event === "start") this.#began(data);
        if (this.#isStopping && event === "reconnecting") this.#connection.abort();
        turn.show(event, data);
      }
    } catch (error) {
      if (!this.#isLeft) notice = this.#explain(error, turn, text);
    }
    await turn.finish(notice);
  }

  #began({ conversationId, traceId }) {
    this.#conversation.id = conversationId;
    this.#hasBegun = true;
    // A replayed turn takes the place of the part of it that was already stored.
    this.element.querySelector(`[data-trace="${traceId}"]`)?.remove();
    if (this.#isStopping) this.stop();
    this.#page.changed();
  }

  #explain(error, turn, text) {
    const isStopped = this.#isStopping || error.code === "CANCELLED";
    const notice = isStopped ? el("div", "notice", say("chat.stopped")) : errorNotice(error);
    if (!turn.traceId && text !== null) {
      // The hub never masked this text, so it must not stay in the transcript.
      turn.element.remove();
      this.#page.giveBack(text);
      byId("alerts").replaceChildren(notice);
      if (isGone(error)) this.#showEnded();
      return null;
    }
    // Another tab has gone on, or the turn ended while this one was cut off.
    if (error.code === "NOTHING_TO_RESUME") this.#page.reopen();
    return isStopped || error.retryable ? this.#withRetry(notice) : notice;
  }

  /** It resumes, because sending the message again could repeat a change that was already made. */
  #withRetry(notice) {
    const button = Object.assign(el("button", "", say("chat.retry")), { id: "retry" });
    button.addEventListener("click", () => this.#page.ask(null));
    notice.append(button);
    return notice;
  }

  #newTurn(text) {
    const turn = new Turn(text, this.#chips, this.#approvals);
    this.element.append(turn.element);
    return turn;
  }
}
