import { byId, el } from "../dom.js";
import { say } from "../i18n.js";
import { number } from "./parts.js";
import { day, minute } from "./time.js";

const HEIGHT = 100;

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function drawCharts({ stepHours, starts, series }) {
  const labels = starts.map(stepHours === 1 ? minute : day);
  const charts = Object.entries(series).map(([name, counts]) => chart(name, counts, labels));
  byId("charts").replaceChildren(...charts);
}

/** Bars that the pointer or the arrow keys read out, one at a time. */
function chart(name, counts, labels) {
  const peak = Math.max(...counts);
  const bars = counts.map((count, at) => {
    const height = count && Math.max(3, (HEIGHT * count) / peak);
    return shape("rect", { x: at + 0.12, y: HEIGHT - height, width: 0.76, height });
  });
  const cursor = shape("rect", { class: "cursor", width: 1, height: HEIGHT });
  const box = { viewBox: `0 0 ${counts.length} ${HEIGHT}`, preserveAspectRatio: "none" };
  const slider = { role: "slider", tabindex: 0, "aria-valuemin": 0, "aria-valuemax": counts.length - 1 };
  const plot = shape("svg", { ...box, ...slider, "aria-labelledby": `chart-${name}` }, cursor, ...bars);
  const reading = el("span", "reading");
  let chosen;

  function choose(at) {
    chosen = Math.min(Math.max(at, 0), counts.length - 1);
    cursor.setAttribute("x", chosen);
    reading.textContent = `${labels[chosen]} · ${number(counts[chosen])}`;
    plot.setAttribute("aria-valuenow", chosen);
    plot.setAttribute("aria-valuetext", reading.textContent);
  }

  plot.addEventListener("pointermove", ({ clientX }) => {
    const { left, width } = plot.getBoundingClientRect();
    choose(Math.floor(((clientX - left) / width) * counts.length));
  });
  plot.addEventListener("keydown", (event) => {
    const [back, on] = [chosen - 1, chosen + 1];
    const moves = { ArrowLeft: back, ArrowDown: back, ArrowRight: on, ArrowUp: on, Home: 0, End: Infinity };
    if (!(event.key in moves)) return;
    event.preventDefault();
    choose(moves[event.key]);
  });
  choose(counts.lastIndexOf(peak));

  const total = el("b", "", number(counts.reduce((sum, count) => sum + count)));
  const caption = Object.assign(el("figcaption", "", say(`review.${name}`), total), { id: `chart-${name}` });
  const ends = [labels[0], labels.at(-1)].map((label) => el("span", "end", label.slice(label.length > 10 ? 5 : 0)));
  return el("figure", `box chart ${name}`, caption, plot, el("div", "axis", ...ends, reading));
}
