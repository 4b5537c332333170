import { byId, el } from "../dom.js";
import { say, worded } from "../i18n.js";
import { nameIn } from "../names.js";
import { flagName, tag } from "./parts.js";
import { addDays, day, months, periodOf } from "./time.js";

const RECENT_DAYS = [1, 7, 30];
const DEFAULT_DAYS = 30;
const MONTHS = 37;
const IN_FORM = ["from", "to", "principal", "tool", "action", "decision", "words"];

const recently = (days) => ({ from: addDays(day(Date.now()), 1 - days), to: day(Date.now()) });

/** The search form. A typed RRN stays in it only until the hub has answered with its reference. */
export class Filters {
  #form = byId("filters");
  #fields = this.#form.elements;
  /** What has no field to type in: `subject`, `flag` and `flagged`. */
  #chosen = {};

  /** `onUnfinished` is called when the dates have changed, but make no period yet. */
  constructor({ onSearch, onUnfinished }) {
    const { preset, from, to } = this.#fields;
    preset.append(...presets());
    this.#form.addEventListener("change", ({ target }) => {
      if (target.type === "text" || (target === preset && !preset.value)) return;
      if (target === preset) this.#applyPreset();
      else this.#matchPreset();
      const runsBackwards = from.value && to.value && from.value > to.value;
      if (this.#form.checkValidity() && !runsBackwards) onSearch();
      else onUnfinished();
    });
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      onSearch();
    });
    this.#form.addEventListener("reset", (event) => {
      event.preventDefault();
      this.restore({});
      onSearch();
    });
  }

  get days() {
    return { from: this.#fields.from.value, to: this.#fields.to.value };
  }

  get hasUnknownName() {
    const isKnown = (input) => [...input.list.options].some(({ value }) => value === nameIn(input));
    return [this.#fields.principal, this.#fields.tool].some((input) => nameIn(input) && !isKnown(input));
  }

  read() {
    const typed = (name) => this.#fields[name].value.trim() || undefined;
    const customer = typed("customer");
    return {
      ...this.#chosen,
      ...(customer && { customer, subject: undefined }),
      principal: nameIn(this.#fields.principal) || undefined,
      tool: nameIn(this.#fields.tool) || undefined,
      action: typed("action"),
      decision: typed("decision"),
      words: typed("words"),
      ...periodOf(this.days.from, this.days.to),
    };
  }

  /** Takes the hub's reference in place of the RRN that was sent, and shows what was chosen. */
  settle(sent, { subject, flag, flagged }) {
    const { customer } = this.#fields;
    if (customer.value.trim() === sent.customer) customer.value = "";
    this.#chosen = { subject, flag, flagged };
    const chips = [
      subject && this.#chip({ subject: undefined }, say("review.whose"), tag(subject)),
      flag && this.#chip({ flag: undefined, flagged: undefined }, flagName(flag, flagged)),
    ];
    byId("chosen").replaceChildren(...chips.filter(Boolean));
  }

  /** Sets every field. Those that are not given go back to how the page opens. */
  restore(fields) {
    const blank = Object.fromEntries(IN_FORM.map((name) => [name, ""]));
    const days = "from" in fields || "to" in fields ? {} : recently(DEFAULT_DAYS);
    this.#chosen = {};
    this.#set({ subject: undefined, ...blank, ...days, ...fields });
  }

  /** Changes some fields, and searches. */
  narrow(changes) {
    this.#set(changes);
    this.#form.requestSubmit();
    // What had the focus is about to be redrawn.
    byId("search").focus();
  }

  #set(changes) {
    if ("subject" in changes) this.#fields.customer.value = "";
    for (const [name, value] of Object.entries(changes)) {
      if (IN_FORM.includes(name)) this.#fields[name].value = value;
      else this.#chosen[name] = value || undefined;
    }
    this.#matchPreset();
  }

  #chip(without, ...content) {
    const cross = Object.assign(el("span", "", "✕"), { ariaHidden: "true" });
    const chip = el("button", "", ...content, cross, el("span", "unseen", say("review.remove")));
    chip.type = "button";
    chip.addEventListener("click", () => this.narrow(without));
    return chip;
  }

  #applyPreset() {
    const { preset, from, to } = this.#fields;
    if (preset.value) [from.value, to.value] = preset.value.split("/");
  }

  #matchPreset() {
    const { preset, from, to } = this.#fields;
    const days = `${from.value}/${to.value}`;
    if (preset.value !== days) preset.value = days;
    if (preset.selectedIndex < 0) preset.value = "";
  }
}

/** A filter as the form's fields. The one that the page opens with has none, so it stays current. */
export function fieldsOf({ since, until, ...rest }) {
  const days = { from: since ? day(since) : "", to: until ? addDays(day(until), -1) : "" };
  const isDefault = !Object.values(rest).some(Boolean) && JSON.stringify(days) === JSON.stringify(recently(DEFAULT_DAYS));
  return isDefault ? {} : { ...days, ...rest };
}

function* presets() {
  const preset = (key, value) => worded(new Option("", value), key);
  for (const days of RECENT_DAYS) {
    const { from, to } = recently(days);
    yield preset(`review.last_${days}`, `${from}/${to}`);
  }
  yield preset("review.all_time", "/");
  yield preset("review.custom", "");
  for (const [first, last] of months(MONTHS)) yield new Option(first.slice(0, 7), `${first}/${last}`);
}
