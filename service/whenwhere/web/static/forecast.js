// The layer of one person: the places of their next meeting, where they were last seen and where they may be.

import { eastward, metresAcross, project } from "./camera.js";
import { colour } from "./dom.js";
import { ago, percent, placeName, seconds } from "./format.js";
import { badge, diamond, disc, ring } from "./pen.js";

const NUMBERED = 9;
const SAME_TOWN_M = 60_000;

export const REASONS = {
  habit: "one of their habits",
  recent: "they were there lately",
  friends: "their friends go there",
  nearby: "busy and nearby",
};

/** The paper's model ranks places by a score that is no probability. */
export const likelihood = (model, value) => (model === "paper" ? value.toFixed(2) : percent(value));

export class Forecast {
  #colours = Object.fromEntries(["forecast", "whereabouts", "ink"].map((name) => [name, colour(name)]));
  #places = [];
  #seen = null;
  #likely = null;
  /** The rank that the panel points at. */
  highlighted = null;

  update(state, likely) {
    const { model, where = [] } = state?.prediction ?? {};
    this.#places = where.map((place, index) => ({
      ...project(place),
      rank: index + 1,
      radius: index < NUMBERED ? 9 : 3.5,
      halo: 11 + 34 * Math.sqrt(place.probability / (where[0].probability || 1)),
      describe: () => [placeName(place), `${likelihood(model, place.probability)}, ${REASONS[place.reason]}`],
    }));
    const seen = state?.last_seen;
    this.#seen = seen && {
      ...project(seen),
      radius: 4,
      describe: () => [placeName(seen), `last seen ${ago(seconds(seen.time), seconds(state.now))}`],
    };
    this.#likely = likely && {
      ...project(likely),
      radius: 4,
      describe: () => [placeName(likely), "likely to be here"],
    };
  }

  marks() {
    return [...this.#places, this.#seen, this.#likely].filter(Boolean);
  }

  /** The positions to frame: the best places, but none in another town than the first. */
  focus() {
    const marks = [...this.#places.slice(0, NUMBERED), this.#seen];
    const [{ x, y }] = marks;
    return marks.filter((mark) => Math.hypot(eastward(x, mark.x), mark.y - y) * metresAcross(y) < SAME_TOWN_M);
  }

  draw(pen, camera) {
    const { forecast, whereabouts, ink } = this.#colours;
    for (const place of this.#places.slice(0, NUMBERED)) {
      disc(pen, camera.toScreen(place), place.halo, forecast, 0.13);
      ring(pen, camera.toScreen(place), place.halo, forecast, 0.4);
    }
    if (this.#likely) {
      diamond(pen, camera.toScreen(this.#likely), 19, whereabouts);
      disc(pen, camera.toScreen(this.#likely), 3, whereabouts, 1);
    }
    for (const place of this.#places.toReversed()) {
      const at = camera.toScreen(place);
      badge(pen, at, place.radius, forecast, 1, place.rank <= NUMBERED ? place.rank : "");
      if (place.rank === this.highlighted) ring(pen, at, place.radius + 5, ink, 1);
    }
    if (this.#seen) {
      // Set off a little, as it is often one of the numbered places.
      const [x, y] = camera.toScreen(this.#seen);
      const covered = this.#places.some(
        (place) => Math.hypot(place.x - this.#seen.x, place.y - this.#seen.y) * camera.worldPx < 8,
      );
      badge(pen, covered ? [x + 8, y - 8] : [x, y], 4, ink, 1);
    }
    return false;
  }
}
