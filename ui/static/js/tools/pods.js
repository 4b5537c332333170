import { byId, el } from "../dom.js";
import { say } from "../i18n.js";
import { badge, codes, facts, redraw } from "./parts.js";

const liveCopies = (pod) => pod.copies.filter((copy) => copy.isLive).length;

function condition(pod) {
  if (!pod.copies.length) return ["bad", "pods.never"];
  if (!liveCopies(pod)) return ["bad", "pods.down"];
  return pod.openBreakers.length ? ["warn", "pods.failing"] : ["good", "pods.up"];
}

function ago(seconds) {
  if (seconds === null) return ["—"];
  return seconds < 120 ? [seconds, say("pods.seconds_ago")] : [Math.floor(seconds / 60), say("pods.minutes_ago")];
}

function card(pod) {
  const copies = pod.copies.toSorted((a, b) => b.isLive - a.isLive).map((copy) => {
    const stopped = copy.isLive ? "" : badge("", "pods.stopped");
    const heard = el("span", "muted small", say("pods.heartbeat"), " ", ...ago(copy.secondsSinceHeartbeat));
    return el("li", "", el("code", "", copy.origin), stopped, heard);
  });
  return el(
    "article",
    "pod",
    el("header", "", el("h2", "", pod.name), badge(...condition(pod))),
    facts(
      ["pods.copies", liveCopies(pod)],
      ["pods.tools", pod.tools],
      ["sheet.publisher", pod.publisher],
      ["pods.breakers", pod.openBreakers.length ? codes(pod.openBreakers) : say("pods.no_breakers")],
    ),
    el("ul", "", ...copies),
  );
}

export function showPods(hub) {
  hub.addEventListener("change", () => {
    redraw(byId("pod-cards"), hub.pods.length ? hub.pods.map(card) : [el("p", "notice", say("pods.none"))]);
    byId("pods-count").textContent = hub.pods.filter((pod) => condition(pod)[0] !== "good").length || "";
  });
}
