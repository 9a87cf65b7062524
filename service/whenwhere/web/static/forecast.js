// The marks of one person: the places where they may meet, where they were last seen and where they may be.

import { $, el } from "./dom.js";
import { ago, percent, seconds } from "./format.js";
import { Marks, pin } from "./marks.js";
import { metresApart, placeName } from "./places.js";

const NUMBERED = 9;
const SAME_TOWN_M = 60_000;

export const REASONS = {
  habit: "one of their habits",
  recent: "they were there lately",
  friends: "their friends go there",
  nearby: "busy and nearby",
};

const marks = new Marks(({ element, layer }, position) => pin(position, element, { zIndexOffset: 1000 * layer }));

/** The paper's model ranks places by a score that is no probability. */
export const likelihood = (model, value) => (model === "paper" ? value.toFixed(2) : percent(value));

/** `rank` is that of the place that the panel points at, or null. */
export function highlight(rank) {
  for (const mark of $("canvas").querySelectorAll(".badge.place"))
    mark.classList.toggle("pointed", mark.textContent === `${rank}`);
}

const mark = (place, layer, element, detail) => ({
  key: element.outerHTML,
  lat: place.lat,
  lon: place.lon,
  layer,
  element,
  describe: () => [placeName(place), detail],
});

export const hideForecast = () => marks.show([]);

export function showForecast({ state, places, model, likely }) {
  const ranked = places.map((place, index) => {
    const halo = `${Math.round(2 + 30 * Math.sqrt(place.probability / (places[0].probability || 1)))}px`;
    const element = el(
      `span.badge.place${index < NUMBERED ? "" : ".minor"}`,
      { style: { "--halo": halo } },
      `${index + 1}`,
    );
    const detail = `${likelihood(model, place.probability)}, ${REASONS[place.reason]}`;
    return mark(place, 1 + places.length - index, element, detail);
  });
  const seen = state.last_seen;
  marks.show([
    ...ranked,
    mark(seen, 2 + places.length, el("span.seen"), `last seen ${ago(seconds(seen.time), seconds(state.now))}`),
    ...(likely ? [mark(likely, 1, el("span.likely"), "likely to be here then")] : []),
  ]);
}

/** The places to frame: the best, but none in another town than the first. */
export function focusOf({ state, places }) {
  const best = [...places.slice(0, NUMBERED), state.last_seen];
  return best.filter((place) => metresApart(best[0], place) < SAME_TOWN_M);
}
