// Why a principal sees a tool or not. The gateway decides; this only words its checks.
import { request } from "../api.js";
import { byId, el } from "../dom.js";
import { say, words } from "../i18n.js";
import { errorNotice } from "../notices.js";
import { badge, codes, facts } from "./parts.js";

const TONES = { ALLOW: "good", BLOCK: "bad", REVIEW: "warn" };

function line({ name, decision, code }) {
  const key = words(`obstacle.${name}`) ? `obstacle.${name}` : `obstacle.${code}`;
  const why = code ? el("div", "muted small", say(key, code)) : "";
  return el("li", "", el("div", "", say(`check.${name}`, name), why), badge(TONES[decision], `access.${decision}`));
}

function answer({ principal, isListed, checks }, tool) {
  const isBlocked = checks.some((check) => check.decision === "BLOCK");
  const verdict = isListed ? (isBlocked ? "failing" : "sees") : isBlocked ? "hidden" : "unlisted";
  const tone = { sees: "good", hidden: "bad" }[verdict] ?? "warn";
  const list = (texts) => (texts.length ? codes(texts) : "—");
  return [
    el("p", `notice ${tone}`, el("b", "", say(`access.${verdict}`))),
    el("ul", "lines", ...checks.map(line)),
    facts(
      ["switches.principal", el("code", "", principal.id)],
      ["access.categories", list(principal.categoryKeys)],
      ["access.allowed", list(principal.toolsAllow)],
      ["access.denied", list(principal.toolsDeny)],
      ["access.tool_category", list(tool?.categoryKey ? [tool.categoryKey] : [])],
    ),
  ];
}

export function showAccess(hub) {
  let asked = 0;
  byId("access-form").addEventListener("submit", async (event) => {
    event.preventDefault();
    const mine = ++asked;
    const [principal, tool] = ["access-principal", "access-tool"].map((id) => byId(id).value.trim());
    const shown = await request("POST", "/api/admin/access", { principal, tool }).then(
      (access) => answer(access, hub.tools.find((one) => one.name === tool)),
      (error) => [error.code === "PRINCIPAL_NOT_FOUND" ? el("p", "notice bad", say("access.nobody")) : errorNotice(error)],
    );
    if (mine === asked) byId("access-answer").replaceChildren(...shown);
  });
}
