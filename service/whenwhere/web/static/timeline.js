// A person's past meetings and the window of the next. The axis is logarithmic, as waits run from minutes to months.

import { $, el, fill } from "./dom.js";
import { DAY, HOUR, seconds, span } from "./format.js";
import { localTime, utcLabel } from "./zones.js";

const PRESENT_AT = 30;
const LINEAR_S = HOUR / 2;
const PAST_S = 30 * DAY;
const TICKS = [
  [-30 * DAY, "−30 days"],
  [-DAY, "−1 day", ".minor"],
  [-HOUR, "−1 h", ".minor"],
  [0, "now", ".present"],
  [HOUR, "1 h", ".minor"],
  [6 * HOUR, "6 h"],
  [DAY, "1 day"],
  [7 * DAY, "7 days", ".minor"],
  [30 * DAY, "30 days"],
];

/** `next` is the likeliest place of the next meeting. Each meeting is told on its own place's clocks. */
export function showTimeline({ prediction, recent_meetings: meetings, now: present }, next) {
  if (!prediction) return fill($("timeline"));
  const now = seconds(present);
  const [p10, median, p90] = ["p10", "time", "p90"].map(
    (name) => seconds(prediction.when[name] ?? prediction.when.time) - now,
  );
  const stretched = (wait) => Math.log1p(wait / LINEAR_S);
  const at = (wait) =>
    wait < 0
      ? PRESENT_AT * (1 - stretched(-wait) / stretched(PAST_S))
      : PRESENT_AT + ((100 - PRESENT_AT) * stretched(wait)) / stretched(Math.max(p90, 30 * DAY));
  const left = (wait) => ({ left: `${at(wait)}%` });
  const local = (wait) => localTime(now + wait, next.zone);

  const met = meetings.map((one) => ({
    wait: seconds(one.time) - now,
    text: `${localTime(seconds(one.time), one.zone)} ${utcLabel(seconds(one.time), one.zone)}`,
  }));
  const past = met.filter(({ wait }) => wait >= -PAST_S);
  const width = at(p90) - at(p10);
  const band = { ...left(p10), width: `${width}%`, "--peak": `${(100 * (at(median) - at(p10))) / width}%` };
  fill(
    $("timeline"),
    el(
      "p.split",
      el("span", "Last met ", el("b", met.at(-1)?.text ?? local(seconds(prediction.as_of) - now))),
      width && el("span", "If they meet again, 80% likely in ", el("b", span(p10)), " to ", el("b", span(p90))),
    ),
    el(
      "div.axis",
      width && el("span.band", { style: band, title: `${local(p10)} to ${local(p90)}` }),
      TICKS.map(([wait, label, kind = ""]) => el(`span.tick${kind}`, { style: left(wait) }, label)),
      past.map(({ wait, text }) => el("span.past", { style: left(wait), title: `Met ${text}` })),
      el("span.median", { style: left(median) }),
      el(
        "span.flag",
        { style: { ...left(median), translate: `-${Math.max(5 * at(median) - 410, 50)}%` } },
        `${local(median)} ${utcLabel(now + median, next.zone)}`,
      ),
    ),
  );
}
