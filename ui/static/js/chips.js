import { el } from "./dom.js";
import { say } from "./i18n.js";

const kindOf = (token) => token.slice(0, token.lastIndexOf("_"));

export function kindName(token) {
  return say(`kind.${kindOf(token)}`);
}

/** Draws the tokens in a text as chips, each with its display mask once that is known. */
export class Chips {
  #masks = new Map();
  #roots;
  #token;
  #onPick;
  #onPickExpired;
  #isErased = false;

  /** With `onPick`, a chip that has a mask is a button; with `onPickExpired`, so are the rest. */
  constructor(root, tokenPattern, { onPick, onPickExpired } = {}) {
    this.#onPick = onPick;
    this.#onPickExpired = onPickExpired;
    this.#roots = [root];
    this.#token = new RegExp(`(${tokenPattern})`);
  }

  /** Keeps the chips in another element up to date too. */
  alsoIn(root) {
    this.#roots.push(root);
  }

  learn(masks) {
    for (const [token, mask] of Object.entries(masks)) this.#masks.set(token, mask);
    this.#redraw();
  }

  /** These are all that the vault still holds. */
  keepOnly(masks) {
    this.#masks.clear();
    this.#isErased = false;
    this.learn(masks);
  }

  expire(token) {
    this.#masks.delete(token);
    this.#redraw();
  }

  /** The values are gone for good. */
  forget() {
    this.#masks.clear();
    this.#isErased = true;
    this.#redraw();
  }

  /** A chip that is `inert` is never a button, so it may stand inside another control. */
  draw(text, { inert = false } = {}) {
    const nodes = document.createDocumentFragment();
    text.split(this.#token).forEach((part, at) => nodes.append(at % 2 ? this.#chip(part, inert) : part));
    return nodes;
  }

  kindsIn(text) {
    return text.split(this.#token).filter((_, at) => at % 2).map(kindOf);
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

  #stateOf(token) {
    if (this.#masks.has(token)) return "known";
    if (!this.#onPickExpired) return "unknown";
    return this.#isErased ? "erased" : "expired";
  }

  #chip(token, inert) {
    const state = this.#stateOf(token);
    const onClick = !inert && { known: this.#onPick, expired: this.#onPickExpired }[state];
    const chip = el(
      onClick ? "button" : "span",
      "chip",
      el("span", "chip-kind", kindName(token)),
      el("span", "chip-mask", this.#masks.get(token) ?? say(`chip.${state}`)),
      el("span", "chip-token", token),
    );
    Object.assign(chip.dataset, { token, state });
    chip.toggleAttribute("data-known", state === "known");
    chip.toggleAttribute("data-inert", inert);
    if (onClick) {
      chip.type = "button";
      chip.ariaHasPopup = state === "known" ? "dialog" : null;
      chip.addEventListener("click", () => onClick(chip));
    }
    return chip;
  }

  // Only those that have changed, so that the others keep the focus.
  #redraw() {
    for (const chip of this.#roots.flatMap((root) => [...root.querySelectorAll(".chip[data-token]")])) {
      const { token, state } = chip.dataset;
      if (state !== this.#stateOf(token)) chip.replaceWith(this.#chip(token, "inert" in chip.dataset));
    }
  }
}
