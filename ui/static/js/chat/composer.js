import { byId } from "../dom.js";

// Safari ends the composition before it reports the key, and then only this code tells.
const IME_KEY_CODE = 229;

/** The message box, with its send and stop buttons. */
export class Composer {
  #box = byId("message");
  #askedFor = "";

  constructor({ onSend, onStop }) {
    const form = byId("composer");
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      const text = this.#box.value.trim();
      if (!text || byId("send").hidden) return;
      this.#fill("");
      this.stopAsking();
      this.focus();
      onSend(text);
    });
    this.#box.addEventListener("keydown", (event) => {
      if (event.isComposing || event.keyCode === IME_KEY_CODE) return;
      if (event.key === "Escape") onStop();
      if (event.key !== "Enter" || event.shiftKey) return;
      event.preventDefault();
      form.requestSubmit();
    });
    this.#box.addEventListener("input", () => this.#fit());
    byId("stop").addEventListener("click", () => {
      onStop();
      this.focus();
    });
  }

  set busy(isBusy) {
    byId("send").hidden = isBusy;
    byId("stop").hidden = !isBusy;
  }

  /** Puts back a message that the hub did not take, before anything typed since. */
  giveBack(text) {
    this.#fill([text, this.#box.value].filter(Boolean).join("\n"));
  }

  /** Starts a line for an expired value. The label tells the detector what kind it is. */
  askFor(label) {
    const line = (this.#askedFor = `${label}: `);
    if (!this.#box.value.endsWith(line)) this.#fill([this.#box.value, line].filter(Boolean).join("\n"));
    byId("again").hidden = false;
    this.focus();
  }

  stopAsking() {
    if (this.#box.value === this.#askedFor) this.#fill("");
    byId("again").hidden = true;
  }

  focus() {
    this.#box.focus();
  }

  #fill(text) {
    this.#box.value = text;
    this.#fit();
  }

  #fit() {
    this.#box.style.height = "auto";
    this.#box.style.height = `${this.#box.scrollHeight}px`;
  }
}
