import { el } from "../dom.js";
import { say } from "../i18n.js";

const LONGEST_REASON = 1000;

function button(className, key, onClick) {
  const made = el("button", className, say(key));
  // The second click of a double click must not land on whatever the first one uncovered.
  made.addEventListener("click", (event) => event.detail < 2 && onClick());
  return made;
}

/** Approve, or reject with a reason. */
export class DecisionForm {
  #decide;
  #isBusy = false;
  // Autocomplete would save what is typed to disk, and a spell checker may upload it.
  #reason = Object.assign(el("textarea"), {
    rows: 2,
    maxLength: LONGEST_REASON,
    required: true,
    autocomplete: "off",
    spellcheck: false,
  });
  #missing = Object.assign(el("p", "request-missing small"), { role: "alert" });
  #reject = button("danger reject", "approval.reject", () => this.#askWhy(true));
  #choice = el(
    "div",
    "request-buttons",
    this.#reject,
    button("primary approve", "inbox.approve", () => this.#send("approve", "")),
  );
  #why = el(
    "div",
    "request-why",
    el("label", "", say("inbox.why"), this.#reason),
    this.#missing,
    el(
      "div",
      "request-buttons",
      button("quiet", "inbox.cancel", () => this.#askWhy(false)),
      button("danger confirm-reject", "inbox.reject", () => this.#sendRejection()),
    ),
  );
  element = el("div", "request-decision", this.#choice, this.#why);

  constructor(decide) {
    this.#decide = decide;
    this.#why.hidden = true;
    this.#why.addEventListener("keydown", (event) => {
      if (event.key === "Escape" && !event.isComposing) this.#askWhy(false);
    });
  }

  #askWhy(isAsking) {
    if (this.#isBusy) return;
    this.#why.hidden = !isAsking;
    this.#choice.hidden = isAsking;
    this.#missing.replaceChildren();
    (isAsking ? this.#reason : this.#reject).focus();
  }

  #sendRejection() {
    const reason = this.#reason.value.trim();
    if (reason) return this.#send("reject", reason);
    this.#missing.replaceChildren(say("inbox.why_missing"));
    this.#reason.focus();
  }

  // Busy rather than disabled, which would drop the keyboard's place.
  async #send(verb, reason) {
    if (this.#isBusy) return;
    this.element.ariaBusy = this.#isBusy = true;
    await this.#decide(verb, reason);
    this.element.ariaBusy = this.#isBusy = false;
  }
}
