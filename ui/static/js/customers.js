// Says whose a result or a request is.
import { el } from "./dom.js";
import { say } from "./i18n.js";

/** Masks alone may not tell namesakes apart, and they expire. The tag, which only staff get, does neither. */
export function customerLabel({ name, rrn, phone, tag }, draw) {
  const values = [name, rrn, phone].filter(Boolean).flatMap((token) => [draw(token), " "]);
  return el("span", "customer", ...values, tag ? el("span", "customer-tag", `#${tag}`) : "");
}

/** A heading, by its phrase's key, and a line for each customer. */
export function customerList(key, customers, draw) {
  const labels = customers.map((customer) => customerLabel(customer, draw));
  return el("span", "whose", el("span", "whose-heading", say(key)), " ", el("span", "customers", ...labels));
}

export const unknownCustomer = () => el("span", "whose whose-unknown", say("customer.unknown"));

export const requestOwner = ({ customers }, draw) =>
  el("div", "request-owner", customers?.length ? customerList("customer.heading", customers, draw) : unknownCustomer());

/** It goes right above the buttons: on a small screen, the top of a card may be out of sight. */
export const requestWarning = ({ warning }) =>
  warning ? el("p", "notice bad customer-warning", say(`request_warning.${warning}`)) : "";
