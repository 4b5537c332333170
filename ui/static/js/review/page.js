import { request } from "../api.js";
import { byId } from "../dom.js";
import { attempt } from "../notices.js";
import { onAddressChange, readAddress, writeAddress } from "./address.js";
import { drawCharts } from "./charts.js";
import { setUpDialogs } from "./dialogs.js";
import { Filters, fieldsOf } from "./filters.js";
import { drawFlags, drawNotes, drawSummary } from "./findings.js";
import { figure } from "./parts.js";
import { recordRow } from "./records.js";
import { closeReport, openReport } from "./report.js";
import { showStatus, verify } from "./status.js";
import { openTrace } from "./timeline.js";

const filters = new Filters({ onSearch: () => attempt(search), onUnfinished: outdate });
const links = {
  narrow: (changes) => filters.narrow(changes),
  openTrace: (record) => attempt(() => openTrace(record)),
};
let shown = {};
let oldestSeq;
let searches = 0;

/** What is on the page answers an earlier search, so it is dimmed, and cannot be exported. */
function outdate() {
  setStale(true);
  return ++searches;
}

function setStale(isStale) {
  byId("results").ariaBusy = String(isStale);
  for (const button of document.querySelectorAll("[data-needs-results]")) button.disabled = isStale;
}

async function search({ replaces = false, isPartial = false } = {}) {
  const mine = outdate();
  // It may be the label of a person or tool whose first record is newer than this page.
  if (filters.hasUnknownName) await showStatus();
  const filter = filters.read();
  const found = await request("POST", "/api/audit/search", { filter, overview: true });
  if (mine !== searches) return;
  // The hub never sends the words back.
  shown = { ...found.filter, words: filter.words };
  filters.settle(filter, shown);
  writeAddress(fieldsOf(shown), { unknown: found.unknownNames, replaces });
  drawNotes(found, isPartial);
  drawSummary(found.summary, links.narrow);
  drawCharts(found.charts);
  // The charts count decisions and requests, which most flags have none of.
  byId("charts").hidden = Boolean(shown.flag);
  drawFlags(found.flags, shown, links.narrow);
  byId("records").replaceChildren();
  append(found);
  byId("nothing").hidden = found.records.length > 0;
  setStale(false);
}

function followAddress() {
  const { fields, isPartial } = readAddress();
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
  closeReport();
  filters.restore(fields);
  return search({ replaces: true, isPartial });
}

async function showOlder() {
  const [filter, before] = [shown, oldestSeq];
  const found = await request("POST", "/api/audit/search", { filter, before });
  if (filter === shown && before === oldestSeq) append(found)[0]?.querySelector("button")?.focus();
}

function append({ records, hasMore }) {
  const rows = records.map((record) => recordRow(record, links));
  byId("records").append(...rows);
  byId("more").hidden = !hasMore;
  byId("found").replaceChildren(figure("review.shown", byId("records").rows.length));
  oldestSeq = records.at(-1)?.seq;
  return rows;
}

const refresh = () => attempt(() => Promise.all([search({ replaces: true }), showStatus()]));

byId("more").addEventListener("click", () => attempt(showOlder));
byId("verify").addEventListener("click", () => attempt(verify));
byId("open-report").addEventListener("click", () => attempt(() => openReport(shown)));
onAddressChange(() => attempt(followAddress));
setUpDialogs({ shown: () => shown, days: () => filters.days, onChange: refresh });
attempt(() => Promise.all([followAddress(), showStatus()]));
