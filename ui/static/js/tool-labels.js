// Tools and their fields, under the titles that their approved manifests give them.
import { request } from "./api.js";
import { el } from "./dom.js";
import { raw, say, words } from "./i18n.js";
import { spelledOut } from "./invisible.js";

const NOT_A_QUANTITY = /(no|number|id|code|date|year)$/i;
const TOKEN = /^([A-Z_]+)_[a-z2-7]{8}$/;
const sought = new Set();
let known = new Map();
let loading = null;

/** By tool name. If the hub cannot say, they stay as they were. */
export function loadToolLabels() {
  const keep = ({ tools }) => (known = new Map(Object.entries(tools)));
  return (loading ??= request("GET", "/ui/tool-labels").then(keep, () => known).finally(() => (loading = null)));
}

/** Fills an element now, and again if the tool's labels are still to come. */
function labelled(element, name, content) {
  const fill = () => element.replaceChildren(...content(known.get(name)));
  fill();
  // A name that the model made up is asked about once, not for each record that holds it.
  if (!known.has(name) && (loading || !sought.has(name))) loadToolLabels().then(() => known.has(name) && fill());
  sought.add(name);
  return element;
}

/** The hub's own tools have no manifest, so the page has their words. */
const isHubs = (name) => Boolean(words(`hub_tool.${name}`));

export const toolLabel = (name) =>
  labelled(el("span", "tool-label"), name, (tool) => {
    const title = isHubs(name) ? say(`hub_tool.${name}`) : tool && spelledOut(tool.title);
    return title ? [title, raw("code", name)] : [el("code", "", name)];
  });

/** All of a call's arguments, as a `dl`. `draw` turns a text into nodes. `before` has the values that they replace. */
export const argumentList = (name, values, draw, before) =>
  labelled(el("dl", "fields"), name, (tool) => rows(values, tool?.arguments, draw, before));

export function resultList(name, values, draw) {
  // The hub's own tool answers with a request's status, and a note for the model.
  if (isHubs(name)) return say(`outcome.${values.status.toLowerCase()}`);
  return labelled(el("dl", "fields"), name, (tool) => rows(tidied(values), tool?.result, draw));
}

/** A field by its path, such as `staff[].name`. `side` is "arguments" or "result". */
export const pathLabel = (name, side, path) =>
  labelled(el("span", "tool-label"), name, (tool) => {
    const steps = path.replaceAll("[]", "").split(".");
    let field = tool?.[side];
    const labels = steps.map((step) => fieldLabel(step, null, (field = own(field?.fields, step))));
    if (!tool || labels.includes(null)) return [el("code", "", spelledOut(path))];
    return [...labels.flatMap((label, at) => (at ? [" › ", label] : [label])), raw("code", spelledOut(path))];
  });

const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);

/** Without empty fields, nor a code such as `status` whose `statusLabel` says the same in words. */
function tidied(value) {
  if (Array.isArray(value)) return value.map(tidied);
  if (value === null || typeof value !== "object") return value;
  const kept = Object.entries(value).filter(([name, inner]) => inner !== null && !own(value, `${name}Label`));
  return Object.fromEntries(kept.map(([name, inner]) => [name, tidied(inner)]));
}

function fieldLabel(name, value, { title, kind = typeof value === "string" && TOKEN.exec(value)?.[1] } = {}) {
  if (title) return el("span", "", spelledOut(title));
  if (kind) return say(`kind.${kind}`);
  return words(`field.${name}`) ? say(`field.${name}`) : null;
}

function rows(values, labels, draw, before) {
  const declared = Object.keys(labels?.fields ?? {}).filter((name) => Object.hasOwn(values, name));
  const fields = [...new Set([...declared, ...Object.keys(values)])].map((name) => {
    const value = values[name];
    const field = own(labels?.fields, name);
    return { name, value, field, label: fieldLabel(name, value, field) };
  });
  return fields.flatMap(({ name, value, field, label }) => {
    // Whoever decides must be able to tell the fields apart, so only a label of its own hides the name.
    const isClear = label && fields.filter((other) => other.label?.textContent === label.textContent).length === 1;
    const named = isClear ? raw("code", draw(name)) : el("code", "", draw(name));
    const show = (one) => shown(name, one, field, draw);
    const old = own(before, name);
    const content = old === undefined ? show(value) : change(old, value, show);
    return [el("dt", "", label ?? say("fields.untitled"), named), el("dd", "", content)];
  });
}

function change(old, value, show) {
  // Two values can have one mask, but only the same value has the same token.
  const key = old === value ? "change.same" : "change.new";
  return el(
    "div",
    "change",
    el("div", "change-old", el("small", "", say("change.old")), show(old)),
    el("div", "change-new", el("small", "", say(key)), show(value)),
  );
}

function shown(name, value, field, draw) {
  if (typeof value === "boolean") return say(`value.${value}`);
  if (value === null || (typeof value === "object" && !Object.keys(value).length)) return say("value.none");
  if (Array.isArray(value)) return el("ul", "", ...value.map((item) => el("li", "", shown(name, item, field, draw))));
  if (typeof value === "object") return el("dl", "fields", ...rows(value, field, draw));
  const choice = own(field?.choices, value);
  if (choice) return el("span", "", spelledOut(choice), " ", raw("code", draw(String(value))));
  const isQuantity = Number.isSafeInteger(value) && Math.abs(value) >= 10_000 && !NOT_A_QUANTITY.test(name);
  return draw(isQuantity ? value.toLocaleString("en") : String(value));
}
