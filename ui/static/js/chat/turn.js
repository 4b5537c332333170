import { el } from "../dom.js";
import { say } from "../i18n.js";
import { Prose } from "../prose.js";
import { ToolCard } from "./tool-card.js";

/** Draws one question and the events of its answer. */
export class Turn {
  traceId = null;
  #chips;
  #question;
  #answer = el("div", "answer");
  #prose = null;
  #drawing = [];
  #running = new Map();

  constructor(typed, chips) {
    this.#chips = chips;
    this.#question = el("div", "question", typed);
    const speaker = (key) => el("h2", "unseen", say(key));
    const parts = [speaker("chat.you"), this.#question, speaker("chat.hub"), this.#answer];
    this.element = el("article", "turn", ...parts);
    this.element.ariaBusy = "true";
  }

  show(event, data) {
    if (event === "start") {
      this.traceId = data.traceId;
      this.#question.replaceChildren(this.#chips.draw(data.maskedMessage));
    } else if (event === "masks") {
      this.#chips.learn(data);
    } else if (event === "delta") {
      this.#prose ??= this.#append(new Prose(this.#chips));
      this.#prose.add(data.text);
    } else if (event === "tool_call") {
      this.#endProse();
      this.#running.set(data.id, this.#append(new ToolCard(data, this.#chips)));
    } else if (event === "tool_result") {
      this.#running.get(data.id).answer(data);
      this.#running.delete(data.id);
    }
  }

  async finish(notice) {
    this.#endProse();
    for (const card of this.#running.values()) card.interrupt();
    await Promise.all(this.#drawing);
    if (notice) this.#answer.append(notice);
    if (this.traceId) {
      this.#answer.append(el("div", "trace", say("chat.trace"), " ", el("code", "", this.traceId)));
    }
    this.element.ariaBusy = "false";
  }

  #append(part) {
    this.#answer.append(part.element);
    return part;
  }

  #endProse() {
    this.#drawing.push(this.#prose?.finish());
    this.#prose = null;
  }
}
