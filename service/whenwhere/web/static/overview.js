// The panel of the whole service: totals, lag, running accuracy and the open meetings.

import { attending } from "./activity.js";
import { $, el, fill } from "./dom.js";
import { ago, count, placeName, seconds } from "./format.js";
import { chip, figure, meter } from "./widgets.js";

const SAMPLES = 60;
const SMOOTHED = 3;
const MEETINGS_LISTED = 5;
const CHECK_INS_LISTED = 5;
const MEMBERS_LISTED = 5;

const samples = [];
const rates = [];

const total = (numbers) => Object.values(numbers).reduce((sum, number) => sum + number, 0);

export function showStatus({ counts, lag, rejected, accuracy }) {
  fill(
    $("totals"),
    figure(count(counts.check_ins), "check-ins"),
    figure(count(counts.meetings), "meetings"),
    figure(count(counts.predictions), "predictions"),
  );
  const rate = noteRate(counts.check_ins);
  fill(
    $("flow"),
    el("span", el("b", rate === undefined ? "–" : count(Math.round(rate))), " check-ins a second"),
    Object.keys(lag).length
      ? el("span", { title: "Messages in Kafka that have not been taken in" }, "lag ", el("b", count(total(lag))))
      : el("span.bad", "Kafka does not answer"),
    total(rejected) && el("span", { title: "See the rejected topic" }, el("b", count(total(rejected))), " rejected"),
  );
  showAccuracy(accuracy, counts.scored);
}

function noteRate(checkIns) {
  samples.push({ checkIns, ms: performance.now() });
  if (samples.length <= SMOOTHED) return undefined;
  const first = samples.shift();
  rates.push(Math.max((1000 * (checkIns - first.checkIns)) / (performance.now() - first.ms), 0));
  if (rates.length > SAMPLES) rates.shift();
  const top = 1.15 * Math.max(...rates, 1);
  const line = rates.map((rate, index) => `${(100 * index) / Math.max(rates.length - 1, 1)},${20 - (20 * rate) / top}`);
  const [area, edge] = $("spark").children;
  edge.setAttribute("points", line.join(" "));
  area.setAttribute("points", rates.length > 1 ? `0,20 ${line.join(" ")} 100,20` : "");
  return rates.at(-1);
}

function showAccuracy(accuracy, scored) {
  fill($("scored"), scored && `${count(scored)} scored`);
  if (!scored)
    return fill($("accuracy"), el("p.soft", "Each prediction is scored when that person next meets someone."));
  fill(
    $("accuracy"),
    meter("At the first place", accuracy.accuracy_at_1),
    meter("Among the top 5", accuracy.accuracy_at_5),
    meter("Among the top 20", accuracy.accuracy_at_20),
    // The paper's model gives no window.
    accuracy.interval_coverage && meter("In the 80% time window", accuracy.interval_coverage),
    el("p.note", `The wait is typically off by a factor of ${Math.exp(accuracy.mean_abs_log_error).toFixed(1)}.`),
  );
}

/** A list that moved under the pointer could not be clicked. On a touch screen, hovering never ends. */
function isInUse(list) {
  const hovers = matchMedia("(hover: hover)").matches;
  return list.querySelector("li") && list.matches(hovers ? ":hover, :has(:focus-visible)" : ":active");
}

const newest = (items, field, listed) =>
  items.toSorted((a, b) => seconds(b[field]) - seconds(a[field])).slice(0, listed);

export function showMeetings(meetings, isSample, now, goTo) {
  if (isInUse($("meetings")) || isInUse($("check-ins"))) return fill($("open"), "paused");
  fill($("open"), meetings.length && `${count(meetings.length)}${isSample ? "+" : ""} open`);
  const rows = newest(meetings, "start", MEETINGS_LISTED).map((meeting) => meetingRow(meeting, now, goTo));
  fill($("meetings"), rows.length ? el("ul", rows) : el("p.soft", "No friends are together just now."));
}

export function showCheckIns(checkIns, now) {
  if (isInUse($("check-ins"))) return fill($("out"), "paused");
  fill($("out"));
  const rows = newest(checkIns, "time", CHECK_INS_LISTED).map((checkIn) =>
    el(
      "li.split",
      chip(checkIn.user_id),
      el("span.cut", placeName(checkIn)),
      el("span", ago(seconds(checkIn.time), now)),
    ),
  );
  fill($("check-ins"), rows.length ? el("ul", rows) : el("p.soft", "Nobody has checked in lately."));
}

function meetingRow(meeting, now, goTo) {
  const people = attending(meeting);
  const more = people.length > MEMBERS_LISTED && `+${count(people.length - MEMBERS_LISTED)}`;
  return el(
    "li.row",
    el(
      "button.badge",
      { title: "Show on the map", onclick: () => goTo(meeting) },
      count(people.length),
    ),
    el(
      "div",
      el("div.chips", people.slice(0, MEMBERS_LISTED).map(chip), more && el("span.soft", more)),
      el("small", `began ${ago(seconds(meeting.start), now)} · ${placeName(meeting)}`),
    ),
  );
}
