import { el } from "./dom.js";
import { say } from "./i18n.js";

/** Draws the tokens in a text as chips, each with its display mask once that is known. */
export class Chips {
  #masks = new Map();
  #root;
  #token;

  constructor(root, tokenPattern) {
    this.#root = root;
    this.#token = new RegExp(`(${tokenPattern})`);
  }

  learn(masks) {
    for (const [token, mask] of Object.entries(masks)) this.#masks.set(token, mask);
    this.#redraw(".chip:not([data-known])");
  }

  forget() {
    this.#masks.clear();
    this.#redraw(".chip");
  }

  draw(text) {
    const nodes = document.createDocumentFragment();
    text.split(this.#token).forEach((part, at) => nodes.append(at % 2 ? this.#chip(part) : part));
    return nodes;
  }

  /** The text without an ending that the next delta may complete into a token. */
  settled(text) {
    const tokens = [...this.#masks.keys()];
    const longest = Math.max(0, ...tokens.map((token) => token.length));
    for (let at = Math.max(0, text.length - longest); at < text.length; at++) {
      const ending = text.slice(at);
      if (this.#masks.has(ending)) break;
      if (tokens.some((token) => token.startsWith(ending))) return text.slice(0, at);
    }
    return text;
  }

  #chip(token) {
    const kind = token.slice(0, token.lastIndexOf("_"));
    const chip = el(
      "span",
      "chip",
      el("span", "chip-kind", say(`kind.${kind}`, kind)),
      el("span", "chip-mask", this.#masks.get(token) ?? ""),
      el("span", "chip-token", token),
    );
    chip.dataset.token = token;
    chip.toggleAttribute("data-known", this.#masks.has(token));
    return chip;
  }

  #redraw(selector) {
    for (const chip of this.#root.querySelectorAll(selector)) {
      chip.replaceWith(this.#chip(chip.dataset.token));
    }
  }
}
