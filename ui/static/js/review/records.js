import { el } from "../dom.js";
import { toolLabel } from "../tool-labels.js";
import { actingFor, customers, deed, link, marks, modelName, outcome, person, tag } from "./parts.js";
import { clockOf } from "./time.js";

const CUSTOMERS_SHOWN = 2;

export function recordRow(record, { narrow, openTrace }) {
  const whose = customers(record, (subject) => link(() => narrow({ subject }), tag(subject)));
  const further = whose.splice(CUSTOMERS_SHOWN).length;
  const open = link(() => openTrace(record), deed(record.action, record.decision));
  open.ariaHasPopup = "dialog";
  const target = record.tool ? toolLabel(record.tool) : record.model && modelName(record.model);
  return el(
    "tr",
    "",
    el("td", "when muted", clockOf(record)),
    el("td", "person", person(record.principal), ...actingFor(record.onBehalfOf)),
    el("td", "deed", open, ...(target ? [el("span", "target muted small", target)] : [])),
    el("td", "whose", ...whose, further ? `+${further}` : ""),
    el("td", "result", ...outcome(record), ...marks(record)),
  );
}
