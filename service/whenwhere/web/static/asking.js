// The form that picks a window of time and a friend. The choice is kept in the address, as fixed instants.

import { address, amend } from "./address.js";
import { moment } from "./connection.js";
import { $, el, fill } from "./dom.js";
import { DAY, HOUR, seconds } from "./format.js";
import { fromWall, toWall, wallText, withOffset } from "./zones.js";

const USUAL_S = 3 * HOUR;
const FRIENDS_LISTED = 2000;

/** Hours from today's midnight, given the day of the week from Monday as 0. */
const WINDOWS = {
  Tonight: () => [18, 24],
  "Tomorrow evening": () => [42, 48],
  Weekend: (day) => [24 * (5 - day), 24 * (7 - day)],
  "Next 7 days": () => [24, 24 * 8],
};

let zone = "UTC";

/** In epoch seconds; null while the question is of the next meeting. */
export function chosenWindow() {
  const [from, to] = [seconds(address().from), seconds(address().to)];
  return from && to ? { from, to } : null;
}

/** The window is null, or has `from` and `to`. */
export function choose(window, friend = address().friend) {
  const [from, to] = window ? [withOffset(window.from, zone), withOffset(window.to, zone)] : [];
  amend({ friend: window && friend, from, to });
  $("asking").dispatchEvent(new Event("chosen"));
}

function named(name) {
  const midnight = DAY * Math.floor(toWall(moment.time, zone) / DAY);
  const day = (new Date(1000 * midnight).getUTCDay() + 6) % 7;
  const [from, to] = WINDOWS[name](day).map((hours) => fromWall(midnight + hours * HOUR, zone));
  return { from, to };
}

export function showAsking(timeZone, friends) {
  zone = timeZone;
  const [chosen, { friend = "" }] = [chosenWindow(), address()];
  const choice = (name, window) => {
    const ariaPressed = window?.from === chosen?.from && window?.to === chosen?.to;
    return el("button.chip", { ariaPressed, onclick: () => choose(window) }, name);
  };
  fill(
    $("windows"),
    choice("Next meeting", null),
    Object.keys(WINDOWS).map((name) => choice(name, named(name))),
  );
  const ids = new Set(["", ...friends.slice(0, FRIENDS_LISTED), friend]);
  fill(
    $("friend"),
    [...ids].map((value) => el("option", { value }, value || "any friend")),
  );
  const values = {
    friend,
    from: chosen ? wallText(chosen.from, zone) : "",
    to: chosen ? wallText(chosen.to, zone) : "",
  };
  // A field that has the focus may be half typed.
  for (const [id, value] of Object.entries(values)) if ($(id) !== document.activeElement) $(id).value = value;
}

const typed = (id) => $(id).value && $(id).validity.valid && fromWall($(id).valueAsNumber / 1000, zone);

$("friend").onchange = () => choose(chosenWindow() ?? named("Tomorrow evening"), $("friend").value);

$("from").onchange = () => {
  const [from, chosen] = [typed("from"), chosenWindow()];
  if (from) choose({ from, to: from + (chosen?.to > chosen?.from ? chosen.to - chosen.from : USUAL_S) });
};

$("to").onchange = () => {
  const to = typed("to");
  if (to) choose({ from: chosenWindow()?.from ?? to - USUAL_S, to });
};
