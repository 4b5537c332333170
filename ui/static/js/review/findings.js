// What the hub made of a search: who saw a customer's data, where it went, and the flags.
import { byId, el } from "../dom.js";
import { say } from "../i18n.js";
import { toolLabel } from "../tool-labels.js";
import { actingFor, badge, figure, figures, fill, link, modelName, person } from "./parts.js";
import { span } from "./time.js";

/** What would make the results easy to misread. */
export function drawNotes({ summary, unknownNames }, isPartial) {
  const notes = [
    isPartial && say("review.partial"),
    summary && !summary.everSeen && say("review.never_seen"),
    summary?.damaged && figure("review.uncounted", summary.damaged),
    ...unknownNames.map((field) => say(field === "tool" ? "review.no_such_tool" : "review.no_such_person")),
  ];
  byId("notes").replaceChildren(...notes.filter(Boolean).map((note) => el("p", "notice warn", note)));
}

function line(head, { counts, first, last }, names) {
  return el(
    "li",
    "",
    el("div", "head", el("span", "", ...head), el("span", "muted small", span(first, last))),
    el("div", "facts", ...figures(counts), ...names),
  );
}

export function drawSummary(summary, narrow) {
  byId("summary").hidden = !summary?.everSeen;
  byId("open-report").hidden = !summary;
  if (!summary) return;
  const plain = (names) => names.map((name) => el("code", "muted", name));
  const people = summary.people.map((one) => {
    const name = link(() => narrow({ principal: one.name }), person(one.name));
    return line([name, ...actingFor(one.onBehalfOf)], one, one.names.map(toolLabel));
  });
  const models = summary.models.map((one) =>
    line([link(() => narrow({ action: "model.request" }), modelName(one.name))], one, plain(one.names)),
  );
  const tools = summary.tools.map((one) => {
    const kinds = one.names.map((kind) => badge("REVIEW", say(`kind.${kind}`)));
    return line([link(() => narrow({ tool: one.name }), toolLabel(one.name))], one, kinds);
  });
  fill("people", people, "review.none");
  fill("models", models, "review.none");
  fill("restored", tools, "review.none");
}

export function drawFlags(flags, shown, narrow) {
  const items = flags.map(({ kind, principal, onBehalfOf, records, peak, first, last }) => {
    // The period and the person stay, since the flag was raised within them.
    const others = { subject: undefined, tool: "", action: "", decision: "", words: "" };
    const name = link(() => narrow({ ...others, flag: kind, flagged: principal }), person(principal));
    if (shown.flag === kind && shown.flagged === principal) name.ariaCurrent = "true";
    const tone = kind === "night" ? "REVIEW" : "BLOCK";
    return el(
      "li",
      "",
      el("div", "head", el("span", "", name, ...actingFor(onBehalfOf)), badge(tone, say(`flag.${kind}`))),
      el("div", "facts", figure(`flag.${kind}_peak`, peak), figure("count.records", records)),
      el("div", "muted small", span(first, last)),
    );
  });
  fill("flags", items, "review.no_flags");
}
