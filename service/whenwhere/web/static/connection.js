// Polling, and what the page says about it: whose time it shows, a failure, or the need for a token.

import { Refused, token } from "./api.js";
import { $, fill } from "./dom.js";
import { DAY, localTime, seconds, span } from "./format.js";

const EVERY_MS = 1000;

const failures = new Map();
const polls = [];

/** `name` is what the API takes as `now`. */
export const moment = { name: null, time: 0 };

/** A stream far behind the clock is a replay, in which everything would look long over. */
export function followTime(streamTime) {
  const clock = Date.now() / 1000;
  const behind = streamTime ? clock - seconds(streamTime) : 0;
  Object.assign(moment, behind > DAY ? { name: "stream", time: clock - behind } : { name: "clock", time: clock });
  fill($("now"), `${localTime(moment.time, "UTC", { withYear: true })} UTC`);
  $("clock").title =
    behind > DAY ? `The stream is ${span(behind)} behind the clock, so the page follows the stream.` : "";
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

function showState() {
  const [failure] = failures.values();
  const locked = failure?.status === 401;
  const wasHidden = $("sign-in").hidden;
  $("sign-in").hidden = !locked;
  if (locked && wasHidden) $("token").focus();
  $("wrong-token").hidden = !token.get();
  $("trouble").hidden = !failure || locked;
  fill($("trouble"), failure?.message);
  document.body.classList.toggle("stale", Boolean(failure));
  $("mode").className = failure ? "down" : moment.name;
  const connected = { clock: "Live", stream: "Stream time" }[moment.name] ?? "Connecting";
  fill($("mode"), !failure ? connected : locked || failure.status === 403 ? "Locked" : "Offline");
}

document.addEventListener("visibilitychange", pollAll);

$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  token.set($("token").value.trim());
  event.target.reset();
  failures.clear();
  pollAll();
};
