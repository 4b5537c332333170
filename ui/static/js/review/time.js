// Korean time, wherever the browser is. Korea has no summer time.
const HOUR = 3_600_000;

/** `2026-03-01 09:00:00` */
export const clock = (moment) =>
  new Date(+new Date(moment) + 9 * HOUR).toISOString().slice(0, 19).replace("T", " ");
/** A damaged record may have lost its time. */
export const clockOf = ({ at, seq }) => (at ? clock(at) : `#${seq}`);
export const minute = (moment) => clock(moment).slice(0, 16);
export const day = (moment) => clock(moment).slice(0, 10);

const midnight = (date) => +new Date(`${date}T00:00:00+09:00`);
export const addDays = (date, days) => day(midnight(date) + days * 24 * HOUR);

/** From the first day's start to the last day's end. The hub reads these as Korean time. */
export const periodOf = (from, to) => ({
  since: from ? `${from}T00:00` : undefined,
  until: to ? `${addDays(to, 1)}T00:00` : undefined,
});

export const daysOf = ({ since, until }) =>
  `${since ? day(since) : "…"} – ${until ? day(new Date(until) - 1) : "…"}`;

export function span(first, last) {
  if (minute(first) === minute(last)) return minute(first);
  return `${minute(first)} – ${minute(last).slice(day(first) === day(last) ? 11 : 0)}`;
}

/** This month and those before it, each as its first and last day. */
export function* months(count) {
  let last = addDays(`${addDays(`${day(Date.now()).slice(0, 8)}01`, 31).slice(0, 8)}01`, -1);
  for (let n = 0; n < count; n++) {
    const first = `${last.slice(0, 8)}01`;
    yield [first, last];
    last = addDays(first, -1);
  }
}
