// The outside MCP servers. Their names for tools are only ever text.
import { byId, el } from "../dom.js";
import { say } from "../i18n.js";
import { spelledOut } from "../invisible.js";
import { badge, button, facts, keyed, redraw, wrapped } from "./parts.js";

function card({ name, status, transportType, toolsPrefix, categoryKey }, hub, open) {
  const code = (text) => el("code", "", spelledOut(text));
  const link = (own) => {
    const full = `${toolsPrefix}_${own}`;
    const isOffered = hub.tools.some((tool) => tool.name === full && tool.pod === name);
    return isOffered ? keyed(full, button("tool-name", code(own), () => open(full))) : code(own);
  };
  const rows = [
    transportType && ["servers.transport", transportType, " ", status.url ? code(status.url) : ""],
    toolsPrefix && ["servers.prefix", code(`${toolsPrefix}_`)],
    categoryKey && ["sheet.category", code(categoryKey)],
    toolsPrefix && ["pods.tools", status.toolCount, wrapped(...status.tools.map(link))],
    status.skipped.length && ["servers.skipped", ...status.skipped.map((why) => el("div", "", spelledOut(why)))],
  ];
  return el(
    "article",
    "pod server",
    el("header", "", el("h2", "", name), status.ready ? badge("good", "servers.ready") : badge("bad", "servers.not_ready")),
    status.reason ? el("p", "notice bad", el("span", "", el("b", "", say("servers.why")), " ", spelledOut(status.reason))) : "",
    rows.some(Boolean) ? facts(...rows.filter(Boolean)) : "",
  );
}

export function showServers(hub, open) {
  hub.addEventListener("change", () => {
    const cards = hub.servers.map((server) => card(server, hub, open));
    redraw(byId("server-cards"), cards.length ? cards : [el("p", "notice", say("servers.none"))]);
    byId("servers-count").textContent = hub.servers.filter((server) => !server.status.ready).length || "";
  });
}
