// Polling, and what the page says about it: whose time it shows, how fresh that is, a failure, or the need for a token.

import { Refused, token } from "./api.js";
import { $, fill } from "./dom.js";
import { DAY, seconds, span } from "./format.js";

const EVERY_MS = 1000;
const QUIET_S = 15 * 60;

const failures = new Map();
const polls = [];
let status = null;

/** `name` is what the API takes as `now`, and `newest` is the time of the latest check-in that the page has. */
export const moment = { name: null, time: 0, newest: 0, paused: false };

/** A stream far behind the clock is a replay, in which everything would look long over. */
export function followStatus(latest) {
  status = latest;
  if (moment.paused && moment.name) return;
  const clock = Date.now() / 1000;
  const stream = status.stream_time ? seconds(status.stream_time) : clock;
  Object.assign(moment, clock - stream > DAY ? { name: "stream", time: stream } : { name: "clock", time: clock });
}

/** Repeats `work`, one at a time, while the page is visible. Returns a function that runs it at once. */
export function poll(work) {
  let timer, running, again;
  async function run() {
    clearTimeout(timer);
    again = running;
    if (running || document.hidden) return;
    running = true;
    try {
      await work();
      failures.delete(work);
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      failures.set(work, error);
    } finally {
      running = false;
      timer = setTimeout(run, again ? 0 : EVERY_MS);
      showState();
    }
  }
  polls.push(run);
  return run;
}

export const pollAll = () => polls.forEach((run) => run());

/** The kind of light in the header, and its words. */
function freshness() {
  if (!status) return ["", "Connecting"];
  const lags = Object.values(status.lag);
  if (!lags.length) return ["down", "Kafka does not answer"];
  if (moment.paused) return ["", "Paused"];
  const newest = Math.max(seconds(status.stream_time) || 0, moment.newest);
  if (!newest) return ["", "Waiting for check-ins"];
  const age = Date.now() / 1000 - newest;
  if (moment.name === "stream") return ["behind", `Stream ${span(Date.now() / 1000 - moment.time)} behind`];
  if (age < QUIET_S) return ["live", "Live"];
  return ["behind", lags.some(Boolean) ? `Running ${span(age)} behind` : `Last check-in ${span(age)} ago`];
}

function showState() {
  const refusal = [...failures.values()].find((failure) => [401, 403].includes(failure.status));
  // Nothing that was read with a token may outlast it, on the screen or in memory.
  if (refusal && status) return location.reload();
  const failure = refusal ?? [...failures.values()][0];
  const [needsToken, wasHidden] = [refusal?.status === 401, $("sign-in").hidden];
  $("sign-in").hidden = !needsToken;
  if (needsToken && wasHidden) $("token").focus();
  $("wrong-token").hidden = !token.get();
  $("trouble").hidden = !failure || needsToken;
  fill($("trouble"), failure?.message);
  document.body.classList.toggle("stale", Boolean(failure));
  document.body.classList.toggle("locked", Boolean(refusal));
  const [kind, words] = failure ? ["down", refusal ? "Locked" : "Offline"] : freshness();
  $("mode").className = kind;
  fill($("mode"), words);
}

document.addEventListener("visibilitychange", pollAll);

$("pause").onclick = () => {
  moment.paused = !moment.paused;
  $("pause").classList.toggle("paused", moment.paused);
  fill($("pause"), moment.paused ? "Resume" : "Pause");
  showState();
  pollAll();
};

$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  token.set($("token").value.trim());
  event.target.reset();
  failures.clear();
  pollAll();
};
