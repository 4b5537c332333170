// The chain's status and the sign-offs.
import { request } from "../api.js";
import { byId, el } from "../dom.js";
import { say } from "../i18n.js";
import { personSuggestion, suggestion } from "../names.js";
import { loadToolLabels } from "../tool-labels.js";
import { runJob } from "./job.js";
import { figure, fill, marks, masked, outcome, person } from "./parts.js";
import { daysOf, minute } from "./time.js";

const signature = ({ principal, at }) => el("div", "muted small", person(principal), ` · ${minute(at)}`);

export async function showStatus() {
  const [status, tools] = await Promise.all([request("GET", "/api/audit/status"), loadToolLabels()]);
  byId("principals").replaceChildren(...status.principals.map(personSuggestion));
  byId("tools").replaceChildren(...status.tools.map((name) => suggestion(name, tools.get(name)?.title ?? name)));
  const sizes = [figure("review.newest", status.newestSeq), figure("review.checkpoint", status.checkpointSeq)];
  byId("held").replaceChildren(...heldPurge(status.heldPurge));
  byId("held").hidden = !status.heldPurge;
  byId("chain").replaceChildren(...verdict(status.verification), el("div", "facts", ...sizes));
  fill("sign-offs", status.signOffs.map(signOff), "review.no_sign_offs");
}

function signOff(record) {
  const state = el("div", "marks", ...outcome(record), ...marks(record));
  return el("li", "", el("b", "", daysOf(record.facts)), state, el("div", "", ...masked(record.text ?? "")), signature(record));
}

function heldPurge(held) {
  if (!held) return [];
  const lines = [
    [say("review.held_about")],
    [say("review.held_clock"), " ", el("b", "", minute(held.clock))],
    [say("review.held_believed"), " ", el("b", "", minute(held.believed))],
    [figure("review.held_hours", held.hoursLeft)],
  ].map((line) => el("small", "", ...line));
  return [el("div", "notice warn", el("div", "", el("b", "", say("review.held")), ...lines))];
}

function verdict(record) {
  if (!record) return [el("p", "notice warn", say("review.unverified"))];
  const { faults, throughSeq } = record.facts;
  const lines = faults.map(({ code, seq }) =>
    el("small", "", say(`fault.${code}`), seq ? ` (#${seq})` : ""),
  );
  if (!faults.length) lines.push(el("small", "", figure("review.verified_to", throughSeq)));
  const text = el("div", "", el("b", "", say(`review.${record.code}`)), ...lines);
  return [el("div", `notice ${faults.length ? "bad" : "good"}`, text), signature(record)];
}

export async function verify() {
  const bar = byId("verifying");
  if (!bar.hidden) return;
  bar.removeAttribute("value");
  bar.hidden = false;
  try {
    await runJob("/api/audit/verify", {}, bar);
    await showStatus();
  } finally {
    bar.hidden = true;
  }
}
