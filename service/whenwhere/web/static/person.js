// The panel of one person.

import { $, el, fill } from "./dom.js";
import { REASONS, likelihood } from "./forecast.js";
import { DAY, ago, counted, localTime, percent, placeName, seconds, span } from "./format.js";
import { showTimeline } from "./timeline.js";
import { figure, meter, personLink } from "./widgets.js";

const PLACES_LISTED = 4;
const COMPANIONS_LISTED = 3;
const HORIZONS = { "1h": "within an hour", "24h": "within a day", "7d": "within a week" };

/** Only the id and a message, while there is nothing else to show. */
export function showNobody(id, message) {
  fill($("who"), el("bdi", id));
  fill($("about"), message);
  fill($("timeline"));
  $("details").hidden = true;
}

/** `map` has `goTo(place)` and `highlight(rank)`. */
export function showPerson(state, whereabouts, map) {
  const { prediction, predictability, time_zone: zone } = state;
  const now = seconds(state.now);
  const history = `${counted(predictability.visits, "check-in")} · ${counted(prediction?.seq ?? 0, "meeting")}`;
  fill($("about"), `${history} · seen ${ago(seconds(state.last_seen.time), now)}`);
  $("details").hidden = false;
  fill(
    $("when"),
    el("h2", "Next meeting", el("small", `${zone.split("/").at(-1).replaceAll("_", " ")} time`)),
    when(prediction, now, zone),
  );
  fill($("where"), prediction && where(prediction, map));
  fill(
    $("with"),
    prediction?.with.length && [el("h2", "With"), ...prediction.with.slice(0, COMPANIONS_LISTED).map(companion)],
  );
  fill($("ahead-time"), localTime(seconds(whereabouts.time), zone));
  fill(
    $("whereabouts"),
    whereabouts.places.slice(0, 1).map((place) => likelyPlace(place, map)),
  );
  fill($("predictability"), measures(predictability));
  showTimeline(state);
}

function when(prediction, now, zone) {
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

function where({ model, where: places }, map) {
  const rows = places.map((place, index) => {
    const label = el("span", placeName(place), el("small", REASONS[place.reason]));
    const events = {
      onclick: () => map.goTo(place),
      onpointerenter: () => map.highlight(index + 1),
      onpointerleave: () => map.highlight(null),
    };
    const options = { full: places[0].probability, text: likelihood(model, place.probability), title: place.place_id };
    return el("button.row", events, el("span.badge", `${index + 1}`), meter(label, place.probability, options));
  });
  const rest = rows.splice(PLACES_LISTED);
  const open = Boolean($("where").querySelector("details[open]"));
  return [
    el("h2", "Where", el("small", model === "paper" ? "score" : "chance")),
    ...rows,
    rest.length && el("details", { open }, el("summary", `${rest.length} more`), rest),
  ];
}

function companion({ user_id: id, probability }) {
  return el(
    "a.row",
    { href: personLink(id) },
    meter(el("span.chip.cut", { dir: "auto" }, id), probability, { title: id }),
  );
}

function likelyPlace(place, map) {
  const label = el("span", placeName(place), el("small", "by their check-ins at such times"));
  return el(
    "button.row",
    { onclick: () => map.goTo(place) },
    el("span.badge"),
    meter(label, place.share, { title: place.place_id }),
  );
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
