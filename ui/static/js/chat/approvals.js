import { request } from "../api.js";
import { isOpen } from "../approvals/wording.js";
import { pause } from "../dom.js";
import { NEEDS_SIGN_IN } from "../notices.js";
import { ApprovalCard } from "./approval-card.js";

const FIRST_POLL_MS = 2000;
const SLOWEST_POLL_MS = 10_000;
const LASTING_ERRORS = [...NEEDS_SIGN_IN, "APPROVAL_NOT_FOUND"];

/** Follows one approval to its end, wherever it is decided. */
class Approval {
  isOpen = true;
  #path;
  #onDecided;

  constructor(asked, chips, onDecided) {
    this.arguments = asked.arguments;
    this.#path = `/api/approvals/${asked.approvalId}`;
    this.#onDecided = onDecided;
    this.card = new ApprovalCard(asked, chips, (verb) => this.#decide(verb));
    this.card.show({ status: "pending", canDecide: asked.canDecide, canWithdraw: true });
    this.#poll();
  }

  async refresh() {
    if (!this.isOpen) return;
    try {
      this.#take(await request("GET", this.#path));
    } catch (error) {
      if (!this.isOpen) return;
      // It can be decided elsewhere meanwhile, so the card stops saying that nothing has run.
      this.card.show({ status: "unchecked" });
      this.card.trouble = error;
      if (LASTING_ERRORS.includes(error.code)) this.close();
    }
  }

  async #poll() {
    for (let wait = FIRST_POLL_MS; this.isOpen; wait = Math.min(wait * 1.25, SLOWEST_POLL_MS)) {
      await this.refresh();
      await pause(wait);
    }
  }

  async #decide(verb) {
    this.card.busy = true;
    try {
      this.#take(await request("POST", `${this.#path}/${verb}`, {}));
    } catch (error) {
      // The decision may have arrived all the same, so ask instead of sending it again.
      await this.refresh();
      if (this.isOpen) this.card.trouble = error;
    }
    this.card.busy = false;
  }

  #take(view) {
    if (!this.isOpen) return;
    this.card.trouble = null;
    this.card.show(view);
    if (isOpen(view)) return;
    this.close();
    this.#onDecided();
  }

  close() {
    this.isOpen = false;
    this.card.close();
  }
}

/** The approvals whose outcome the conversation has not heard yet, by call id. */
export class Approvals {
  #unheard = new Map();
  #chips;
  #onDecided;

  /** `onDecided` gets a function that says whether the conversation still has to hear of it. */
  constructor(chips, onDecided) {
    this.#chips = chips;
    this.#onDecided = onDecided;
  }

  /** Its card, unless that is on the page: a resumed turn repeats the requests that still wait. */
  follow(asked) {
    const card = this.#unheard.get(asked.id)?.card;
    if (card) return card.element.isConnected ? null : card;
    const onDecided = () => this.#onDecided(() => this.#unheard.has(asked.id));
    const approval = new Approval(asked, this.#chips, onDecided);
    this.#unheard.set(asked.id, approval);
    return approval.card;
  }

  /** The card of one whose outcome the conversation has heard. */
  decided(view) {
    const card = new ApprovalCard(view, this.#chips);
    card.show(view);
    card.close();
    return card;
  }

  argumentsOf(callId) {
    return this.#unheard.get(callId)?.arguments;
  }

  heard(callId) {
    this.#unheard.get(callId)?.refresh();
    this.#unheard.delete(callId);
  }

  /** Stops watching them. They stay open at the hub. */
  close() {
    for (const approval of this.#unheard.values()) approval.close();
  }

  /** The conversation has ended, which cancels what was pending. */
  forget() {
    for (const callId of this.#unheard.keys()) this.heard(callId);
  }
}
