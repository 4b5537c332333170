// The answer to "who saw my data?", laid out for paper. It takes the page's place while it is open.
import { request } from "../api.js";
import { byId, el } from "../dom.js";
import { say } from "../i18n.js";
import { toolLabel } from "../tool-labels.js";
import { actingFor, assurance, modelName, number, person, tag } from "./parts.js";
import { day, minute, span } from "./time.js";

const [page, view] = [byId("content"), byId("report")];

export async function openReport({ subject, since, until }) {
  draw(await request("POST", "/api/audit/report", { subject, since, until }));
  page.classList.add("reporting");
  view.hidden = false;
  page.scrollTop = 0;
  byId("print").focus();
}

export function closeReport() {
  page.classList.remove("reporting");
  view.hidden = true;
}

byId("print").addEventListener("click", () => print());
byId("close-report").addEventListener("click", () => {
  closeReport();
  byId("open-report").focus();
});

const put = (name, ...content) => view.querySelector(`[data-part=${name}]`).replaceChildren(...content);
const listed = (nodes) => nodes.flatMap((node, at) => (at ? [", ", node] : [node]));
const kinds = (names) => listed(names.map((kind) => say(`kind.${kind}`)));
const deeds = (counts) => listed(Object.entries(counts).map(([name, count]) => say(`told.${name}`, number(count))));

function draw({ subject, since, until, madeAt, madeBy, summary, logBegins, untied, verification }) {
  const end = until === madeAt ? minute(until) : day(new Date(until) - 1);
  put("customer", tag(subject));
  put("period", `${day(since ?? logBegins)} – ${end}`);
  put("made", minute(madeAt), " · ", person(madeBy));
  // The records may have been damaged since the last verdict.
  const known = summary.damaged ? { code: "broken" } : verification;
  const { tone, words: verdict } = assurance(known);
  put("integrity", el("span", `verdict ${tone}`, verdict), known?.at ? ` (${minute(known.at)})` : "");
  view.querySelector("[data-part=never-seen]").hidden = summary.everSeen;

  table("people", summary.people, (one) => [[person(one.name), ...actingFor(one.onBehalfOf)], how(one)]);
  table("tools", summary.tools, (one) => [[toolLabel(one.name)], [el("div", "", ...kinds(one.names)), ...deeds(one.counts)]]);
  table("models", summary.models, (one) => [[modelName(one.name)], [el("div", "", one.names.join(", ")), ...deeds(one.counts)]]);

  const limits = [
    say("report.limit_start", day(logBegins)),
    untied && say("report.limit_untied", number(untied)),
    summary.damaged && say("report.limit_damaged", number(summary.damaged)),
    tone !== "good" && say(tone === "bad" ? "report.limit_broken" : "report.limit_unverified"),
  ];
  put("limits", ...limits.filter(Boolean).map((limit) => el("li", "", limit)));
}

function table(name, lines, cellsOf) {
  const rows = lines.map((one) => [...cellsOf(one), [span(one.first, one.last)]].map((cell) => el("td", "", ...cell)));
  const none = Object.assign(el("td", "", say("report.none")), { colSpan: 3 });
  put(name, ...(rows.length ? rows : [[none]]).map((cells) => el("tr", "", ...cells)));
}

/** What one person did with each tool, and then what they did without one. */
function how({ counts, byTool, revealed }) {
  const rest = { ...counts };
  const lines = Object.entries(byTool).map(([tool, some]) => {
    for (const [name, count] of Object.entries(some)) rest[name] -= count;
    return [toolLabel(tool), ": ", ...deeds(some)];
  });
  for (const [name, count] of Object.entries(rest)) {
    if (count) lines.push([...deeds({ [name]: count }), ...(name === "reveals" ? [": ", ...kinds(revealed)] : [])]);
  }
  return (lines.length ? lines : [[say("told.involved")]]).map((line) => el("div", "", ...line));
}
