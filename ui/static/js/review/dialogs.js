// Export, redaction and sign-off. Each asks for a reason, which goes on the record.
import { request } from "../api.js";
import { byId, el } from "../dom.js";
import { say } from "../i18n.js";
import { errorNotice } from "../notices.js";
import { toolLabel } from "../tool-labels.js";
import { download } from "./download.js";
import { runJob } from "./job.js";
import { assurance, deed, figure, figures, flagName, person, tag } from "./parts.js";
import { daysOf, periodOf } from "./time.js";

function ask(name, { prepare = () => {}, act }) {
  const dialog = byId(name);
  const [form, bar, outcome, submit, close] = ["form", "progress", ".outcome", ".primary", "[data-close]"].map(
    (part) => dialog.querySelector(part),
  );
  document.querySelector(`[data-opens=${name}]`).addEventListener("click", () => {
    if (bar.hidden) {
      outcome.replaceChildren();
      submit.disabled = false;
      prepare(form);
    }
    dialog.showModal();
  });
  dialog.addEventListener("close", () => bar.hidden && form.reset());
  form.addEventListener("input", () => (submit.disabled = !bar.hidden));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    outcome.replaceChildren();
    bar.removeAttribute("value");
    close.focus();
    [bar.hidden, submit.disabled] = [false, true];
    try {
      const { facts, tone = "good", remark } = await act(Object.fromEntries(new FormData(form)), bar, form);
      const title = el("b", "", say(`review.${name}_done`), ...(remark ? [" · ", remark] : []));
      outcome.replaceChildren(el("div", `notice ${tone}`, el("div", "", title, el("div", "facts", ...facts))));
    } catch (error) {
      outcome.replaceChildren(errorNotice(error));
      submit.disabled = false;
    }
    bar.hidden = true;
    // It may have been closed meanwhile, and a failure must not pass unseen.
    if (!dialog.open) dialog.showModal();
  });
}

function scopeOf({ subject, principal, tool, action, decision, flag, flagged, words, ...period }) {
  const parts = [
    period.since || period.until ? daysOf(period) : say("review.all_time"),
    subject && el("span", "", say("review.whose"), " ", tag(subject)),
    principal && person(principal),
    tool && toolLabel(tool),
    action && deed(action),
    decision && say(`review.${decision}`),
    flag && flagName(flag, flagged),
    words && el("span", "", say("review.words"), ": ", words),
  ];
  return parts.filter(Boolean).map((part) => el("span", "badge", part));
}

/** `shown` gives the filter of the records on the page. `onChange` follows a change to the log. */
export function setUpDialogs({ shown, days, onChange }) {
  for (const close of document.querySelectorAll("dialog [data-close]")) {
    close.addEventListener("click", () => close.closest("dialog").close());
  }
  ask("export", {
    prepare: (form) => form.querySelector(".scope").replaceChildren(...scopeOf(shown())),
    async act(fields, bar) {
      const { records, damaged } = await download({ ...fields, filter: shown() }, (share) => (bar.value = share));
      if (!damaged) return { facts: figures({ records }) };
      return { facts: figures({ records, damaged }), tone: "bad", remark: say("review.export_damaged") };
    },
  });
  ask("redact", {
    async act(fields, bar, form) {
      const counts = await runJob("/api/audit/redact", fields, bar);
      form.reset();
      byId("timeline").replaceChildren();
      onChange();
      return { facts: figures(counts) };
    },
  });
  ask("sign_off", {
    prepare({ elements }) {
      for (const [name, value] of Object.entries(days())) elements[name].value = value;
    },
    async act({ from, to, note }, bar) {
      // An earlier verdict says nothing of what has been done to the log since.
      await runJob("/api/audit/verify", {}, bar);
      const signed = await request("POST", "/api/audit/sign-off", { ...periodOf(from, to), note }).finally(onChange);
      const { tone, words } = assurance(signed.verification);
      return { facts: [daysOf(signed), figure("count.records", signed.records)], tone, remark: words };
    },
  });
}
