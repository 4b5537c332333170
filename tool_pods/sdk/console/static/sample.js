// Sample arguments from a JSON Schema. Personal data is a reference, such as {{customer1.RRN}}.
import { problem } from "./hub.js";

const REFERENCE = /\{\{\s*(customer\d+)\.(\w+)\s*\}\}/g;
const ATOM = /(\[[^\]]+\]|\\.|[^^$()])(?:\{(\d+)[,\d]*\}|([?*+]))?/g;
const MAX_DEPTH = 8;

/** A short text for a plain pattern, such as ^CLM[0-9]{13}$. */
function textFor(pattern) {
  const first = pattern.replace(/\(\?:/g, "(").replace(/\|[^)]*/g, "");
  const pieces = [...first.matchAll(ATOM)].map(([, atom, count, sign]) => {
    const letter = [..."1Aa가-_ ", ...atom].find((one) => fits(one, `^${atom}$`)) ?? "";
    return letter.repeat(count ?? (sign === "?" ? 0 : 1));
  });
  return pieces.join("");
}

function fits(text, pattern) {
  try {
    return new RegExp(pattern ?? "", "u").test(text);
  } catch {
    return false;
  }
}

/** One schema, with its $ref, its allOf and its first choice that is not null merged in. */
function flat(schema, root, depth = 0) {
  if (depth > MAX_DEPTH) return {};
  const steps = schema.$ref?.split("/").slice(1);
  const choice = (schema.anyOf ?? schema.oneOf)?.find(({ type }) => type !== "null");
  const parts = [steps?.reduce((node, step) => node?.[step], root), choice, ...(schema.allOf ?? [])];
  return parts.filter(Boolean).reduce((merged, part) => {
    const inner = flat(part, root, depth + 1);
    const required = [...(merged.required ?? []), ...(inner.required ?? [])];
    return { ...inner, ...merged, required, properties: { ...inner.properties, ...merged.properties } };
  }, schema);
}

export function sample(root, customer, values = {}) {
  function text({ pattern, format, minLength = 0, maxLength }, name) {
    if (Object.hasOwn(values, name) && fits(values[name], pattern)) return `{{${customer}.${name}}}`;
    const now = new Date().toISOString();
    const formatted = { date: now.slice(0, 10), "date-time": now }[format];
    if (!pattern) return formatted ?? "테스트".padEnd(minLength, ".").slice(0, maxLength);
    return fits(now.slice(0, 10), pattern) ? now.slice(0, 10) : textFor(pattern);
  }

  function object({ properties = {}, required = [] }, depth) {
    // Where every field is optional, a personal one is the likeliest way to ask.
    const personal = Object.keys(properties).filter((name) => flat(properties[name], root)["x-pii"]);
    const names = required.length ? required : personal.slice(0, 1);
    return Object.fromEntries(names.map((name) => [name, value(properties[name] ?? {}, name, depth + 1)]));
  }

  function value(given, name, depth) {
    if (depth > MAX_DEPTH) return null;
    const schema = flat(given, root);
    if (schema["x-pii"]) return `{{${customer}.${schema["x-pii"]}}}`;
    const stated = schema.const ?? schema.examples?.[0] ?? schema.default ?? schema.enum?.[0];
    if (stated !== undefined) return stated;
    const type = [schema.type].flat().find((one) => one !== "null");
    if (type === "object") return object(schema, depth);
    if (type === "boolean") return false;
    if (type === "array") {
      const items = schema.prefixItems ?? Array(schema.minItems || 1).fill(schema.items ?? {});
      return items.map((item) => value(item, name, depth + 1));
    }
    if (type !== "integer" && type !== "number") return text(schema, name);
    const least = schema.minimum ?? Math.min((schema.exclusiveMinimum ?? 0) + 1, schema.maximum ?? Infinity);
    return schema.multipleOf ? Math.ceil(least / schema.multipleOf) * schema.multipleOf : least;
  }

  return value(root, "", 0);
}

/** Arguments as typed, with each reference replaced by its made-up value. */
export function resolve(typed, customers) {
  const filled = typed.replace(REFERENCE, (detail, customer, field) => {
    if (!Object.hasOwn(customers[customer] ?? {}, field)) throw problem("BAD_REFERENCE", { detail });
    return JSON.stringify(customers[customer][field]).slice(1, -1);
  });
  try {
    const parsed = JSON.parse(filled.trim());
    if (parsed.constructor === Object) return parsed;
  } catch {
    // The parser's message would quote the text.
  }
  throw problem("BAD_JSON");
}
