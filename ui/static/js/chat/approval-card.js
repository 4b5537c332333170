import { el } from "../dom.js";
import { say } from "../i18n.js";
import { errorNotice } from "../notices.js";

const TONES = { approved: "good", rejected: "bad", blocked: "bad", failed: "bad", expired: "" };

/** What a person is asked to approve, and what became of it. */
export class ApprovalCard {
  #chips;
  #status = el("span", "badge");
  #countdown = el("span", "countdown muted small");
  #words = el("div", "approval-words");
  #buttons = el("div", "approval-buttons");
  #trouble = el("div");
  #shown = null;
  #ticker;

  constructor({ approvalId, name, title, arguments: given, expiresAt }, chips, decide) {
    this.#chips = chips;
    const facts = Object.entries(given).flatMap(([field, value]) => [
      el("dt", "", chips.draw(field)),
      el("dd", "", chips.draw(typeof value === "string" ? value : JSON.stringify(value))),
    ]);
    for (const [verb, look] of [["reject", "danger"], ["approve", "primary"]]) {
      const button = el("button", `${look} ${verb}`, say(`approval.${verb}`));
      button.addEventListener("click", () => decide(verb));
      this.#buttons.append(button);
    }
    const heading = el("div", "", el("h3", "", title), el("code", "muted", name));
    this.element = el(
      "section",
      "approval",
      el("header", "", heading, this.#countdown, this.#status),
      el("dl", "", ...facts),
      el("footer", "", this.#words, this.#buttons),
      this.#trouble,
    );
    this.element.ariaLabel = title;
    this.element.dataset.approval = approvalId;
    // The transcript is a live region, which would read out every second.
    this.#countdown.role = "timer";
    this.#countdown.ariaLive = "off";
    this.#tick(expiresAt);
    this.#ticker = setInterval(() => this.#tick(expiresAt), 1000);
  }

  show({ status, canDecide, error, decidedBy, reason }) {
    if (status === this.#shown) return;
    this.#shown = this.element.dataset.status = status;
    const isPending = status === "pending";
    this.#status.className = `badge ${TONES[status] ?? "warn"}`;
    this.#status.replaceChildren(say(`approval.${status}`));
    this.#countdown.hidden = !isPending;
    this.#buttons.hidden = !(isPending && canDecide);
    this.#words.replaceChildren(say(isPending && !canDecide ? "approval.needs_approver" : `outcome.${status}`));
    if (decidedBy) {
      const why = this.#chips.draw(reason ? ` · ${reason}` : "");
      this.#words.append(el("small", "", say("approval.decided_by"), " ", say(`person.${decidedBy}`, decidedBy), why));
    }
    if (error && ["blocked", "failed"].includes(status)) {
      this.#words.append(el("small", "", this.#chips.draw(`${error.message} (${error.code})`)));
    }
  }

  /** A decision is on its way, so it cannot be given twice. */
  set busy(isBusy) {
    for (const button of this.#buttons.children) button.disabled = isBusy;
  }

  set trouble(error) {
    this.#trouble.replaceChildren(...(error ? [errorNotice(error)] : []));
  }

  close() {
    clearInterval(this.#ticker);
    this.#countdown.hidden = this.#buttons.hidden = true;
  }

  // Only a display: the hub's clock says when a request has expired.
  #tick(expiresAt) {
    const seconds = Math.max(0, Math.floor((Date.parse(expiresAt) - Date.now()) / 1000));
    const left = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
    this.#countdown.replaceChildren(say("approval.left"), ` ${left}`);
  }
}
