// The figures of the whole service: totals, lag and running accuracy.

import { $, el, fill } from "./dom.js";
import { count } from "./format.js";
import { figure, meter } from "./widgets.js";

const SAMPLES = 60;
const SMOOTHED = 3;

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
    el(
      "span",
      { title: "Messages in Kafka that have not been taken in" },
      "lag ",
      el("b", Object.keys(lag).length ? count(total(lag)) : "unknown"),
    ),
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
