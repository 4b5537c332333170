// The search in the page's address, so that reload, Back and a pasted link work.
// An address ends up in histories and chats, so it never gets what could be personal data.

const IN_ADDRESS = ["from", "to", "subject", "principal", "tool", "action", "decision", "flag", "flagged"];
const PARTIAL = "partial";

/** What each of this page's history entries left out of its address. It goes when the page does. */
const withheld = new Map();
let written;

export function onAddressChange(callback) {
  // The skip link makes a history entry too, with no state and the same search.
  addEventListener("popstate", ({ state }) => (state || location.search !== written) && callback());
}

/** The search's fields, and whether the address lacks some that the search had. */
export function readAddress() {
  const query = new URLSearchParams(location.search);
  const fields = Object.fromEntries(IN_ADDRESS.filter((name) => query.has(name)).map((name) => [name, query.get(name)]));
  const kept = withheld.get(history.state?.key);
  return { fields: { ...fields, ...kept }, isPartial: query.has(PARTIAL) && !kept };
}

/**
 * `unknown` are the fields whose names the log does not hold: an RRN in the wrong box, perhaps.
 * A step that changes nothing, or that `replaces`, adds no entry to the history.
 */
export function writeAddress(fields, { unknown, replaces }) {
  const given = Object.entries(fields).filter(([name, value]) => value || name === "from" || name === "to");
  const isSafe = ([name]) => IN_ADDRESS.includes(name) && !unknown.includes(name);
  const query = new URLSearchParams(given.filter(isSafe));
  const secrets = given.filter((field) => !isSafe(field));
  const kept = secrets.length ? Object.fromEntries(secrets) : undefined;
  if (kept) query.set(PARTIAL, "1");
  const search = String(query) && `?${query}`;
  const isSame = search === location.search && JSON.stringify(kept) === JSON.stringify(withheld.get(history.state?.key));
  const key = Math.random();
  written = search;
  if (kept) withheld.set(key, kept);
  history[replaces || isSame ? "replaceState" : "pushState"]({ key }, "", location.pathname + search);
}
