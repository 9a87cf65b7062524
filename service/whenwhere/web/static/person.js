// The panel of one person.

import { link } from "./address.js";
import { choose, showAsking } from "./asking.js";
import { $, el, fill } from "./dom.js";
import { REASONS, highlight, likelihood } from "./forecast.js";
import { DAY, HOUR, ago, counted, percent, seconds, span } from "./format.js";
import { goTo } from "./map.js";
import { isNamed, placeName } from "./places.js";
import { showTimeline } from "./timeline.js";
import { figure, lines, meter } from "./widgets.js";
import { localSpan, localTime, zoneLabel } from "./zones.js";

const PLACES_LISTED = 4;
const COMPANIONS_LISTED = 3;
const AROUND_ROUTINE_S = 2 * HOUR;
const HORIZONS = { "1h": "within an hour", "24h": "within a day", "7d": "within a week" };
const CYCLES = { "Mon,Tue,Wed,Thu,Fri,Sat,Sun": "Every day", "Mon,Tue,Wed,Thu,Fri": "Working days" };

let seats = [];

/** Only the id and a message, while there is nothing else to show. */
export function showNobody(id, message) {
  fill($("who"), el("bdi", id));
  seats = [];
  fill($("about"), message);
  fill($("timeline"));
  $("details").hidden = true;
}

/** Takes what `readPerson` gives. */
export function showPerson({ state, friends, routines, asked, places, model, companions, likely }) {
  const { prediction, predictability, last_seen: seen } = state;
  const next = prediction?.where[0] ?? seen;
  // A window is on the clocks of where they are. Those of its own places would change with the answer.
  const home = asked ? seen : next;
  const now = seconds(state.now);
  const history = `${counted(predictability.visits, "check-in")} · ${counted(prediction?.seq ?? 0, "meeting")}`;
  const sighting = `Seen ${ago(seconds(seen.time), now)} · ${placeName(seen)}`;
  fill($("about"), el("span.cut", history), el("span.cut", sighting));
  $("details").hidden = false;
  showAsking(seen.zone, friends);
  fill($("zone"), zoneLabel(asked?.window.from ?? (seconds(prediction?.when.time) || now), home));
  fill($("when"), asked ? chance(asked, home.zone) : nextMeeting(prediction, now, home.zone));
  fill($("where"), places.length && where(places, model, home));
  fill(
    $("with"),
    companions.length && [el("h2", "With"), ...seated(companions.slice(0, COMPANIONS_LISTED)).map(companion)],
  );
  fill($("whereabouts"), likely && [el("h2", "Likely to be", el("small", "alone or not")), likelyPlace(likely, home)]);
  fill(
    $("routines"),
    el("h2", "Routines", routines.length && el("small", "chance at the next turn")),
    routines.length ? routines.map((one) => routine(one, home)) : el("p.soft", "None of their meetings recur yet."),
  );
  fill($("predictability"), measures(predictability));
  showTimeline(state, next);
}

function nextMeeting(prediction, now, zone) {
  if (!prediction)
    return el("p.soft", "They have not met a friend yet. The first meeting brings the first prediction.");
  const { time, within } = prediction.when;
  const wait = seconds(time) - now;
  return [
    el(
      "p.headline",
      localTime(seconds(time), zone, { withYear: wait > 180 * DAY }),
      el("small", ` in about ${span(wait)}`),
    ),
    within &&
      el(
        "dl.figures",
        Object.entries(HORIZONS).map(([key, label]) => figure(percent(within[key]), label)),
      ),
  ];
}

function chance({ window: { from, to }, friend, isFriend, answer, problem }, zone) {
  const words = answer
    ? [percent(answer.probability), el("small", " chance that they meet ", friend ? el("bdi", friend) : "a friend")]
    : el("small", problem);
  const begun = answer && seconds(answer.from) > from && ", of which only the rest counts";
  return [
    el("p.headline", words),
    el("p.soft", localSpan(from, to, zone), begun),
    friend && !isFriend && el("p.note", "The two are not friends, and only friends meet."),
  ];
}

/** A place's name and a detail, with its city if that is not the one that the panel is about. */
function placeLines(place, home, detail) {
  const elsewhere = place.city?.name !== home.city?.name && (isNamed(place) || place.city?.name !== place.town?.name);
  return lines(placeName(place), [elsewhere && place.city?.name, detail].filter(Boolean).join(" · "));
}

function where(places, model, home) {
  const rows = places.map((place, index) => {
    const events = {
      onclick: () => goTo(place),
      onpointerenter: () => highlight(index + 1),
      onpointerleave: () => highlight(null),
    };
    const label = placeLines(place, home, REASONS[place.reason]);
    const options = { full: places[0].probability, text: likelihood(model, place.probability), title: place.place_id };
    return el("button.row", events, el("span.badge", `${index + 1}`), meter(label, place.probability, options));
  });
  const rest = rows.splice(PLACES_LISTED);
  return [
    el("h2", "Where", el("small", model === "paper" ? "score" : "chance, if they meet")),
    ...rows,
    rest.length && el("details", el("summary", `${rest.length} more`), rest),
  ];
}

/** Those who were listed keep their rows, so that a tap opens whom it was aimed at. */
function seated(companions) {
  const kept = seats.slice(0, companions.length).map((id) => companions.find((one) => one.user_id === id));
  const others = companions.filter((one) => !kept.includes(one));
  const rows = companions.map((_, index) => kept[index] ?? others.shift());
  seats = rows.map((one) => one.user_id);
  return rows;
}

function companion({ user_id: id, probability }) {
  return el("a.row", { href: link({ person: id }) }, meter(el("bdi", id), probability, { title: id }));
}

function likelyPlace(place, home) {
  const label = placeLines(place, home, "by their check-ins at such times");
  return el(
    "button.row",
    { onclick: () => goTo(place) },
    el("span.badge"),
    meter(label, place.share, { title: place.place_id }),
  );
}

function routine(one, home) {
  const days = CYCLES[one.days] ?? `Every ${one.every_weeks === 2 ? "other " : ""}${one.days.join(", ")}`;
  const window = { from: seconds(one.next) - AROUND_ROUTINE_S, to: seconds(one.next) + AROUND_ROUTINE_S };
  const onclick = () => {
    choose(window);
    goTo(one);
    $("asking").scrollIntoView({ block: "nearest" });
  };
  const label = placeLines(one, home, `${days} at ${one.local_time}`);
  return el("button.row", { onclick }, meter(label, one.probability, { title: "Ask about its next turn" }));
}

function measures({ fano_bound: bound, markov_accuracy: markov, expected_accuracy: expected, ...entropies }) {
  const bits = (name) => figure(entropies[`${name}_entropy`].toFixed(1), name);
  return [
    el("h2", "Predictability", el("small", "of their next check-in")),
    meter("Best possible", bound, { title: "Fano's bound, from the real entropy" }),
    expected && meter("Usual for their entropy", expected.mean, { title: `give or take ${percent(expected.std)}` }),
    markov !== null && meter("Markov chain so far", markov, { title: "An order-2 chain over their places" }),
    el("dl.figures", bits("real"), bits("uncorrelated"), bits("random")),
    el("p.note", "Entropy of their places, in bits. Lower is more regular."),
  ];
}
