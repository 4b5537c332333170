import { customerList } from "../customers.js";
import { el } from "../dom.js";
import { say } from "../i18n.js";

/** The bar that shows whom a conversation last looked at, and the marks where that changed. */
export class CurrentCustomer {
  element = el("div", "current-customer");
  #transcript;
  #chips;

  constructor(transcript, chips) {
    this.#transcript = transcript;
    this.#chips = chips;
    chips.alsoIn(this.element);
    this.show([]);
  }

  show(customers) {
    this.element.hidden = customers.length === 0;
    this.element.replaceChildren(
      customerList("customer.current", customers, (token) => this.#chips.draw(token)),
      el("span", "customer-expired small", say("customer.expired")),
    );
  }

  /** Shows them, and gives the mark for the transcript. It is hidden unless they replace someone else. */
  turnTo(customers) {
    this.show(customers);
    // Read from the page, so that a replayed turn is compared with what came before it.
    const earlier = [...this.#transcript.querySelectorAll(".customer-change")].at(-1)?.dataset.who;
    const mark = el("div", "customer-change");
    mark.dataset.who = customers.map(({ rrn }) => rrn).sort().join();
    mark.hidden = !earlier || earlier === mark.dataset.who;
    const draw = (token) => this.#chips.draw(token, { inert: true });
    if (!mark.hidden) mark.append(customerList("customer.changed", customers, draw));
    return mark;
  }
}
