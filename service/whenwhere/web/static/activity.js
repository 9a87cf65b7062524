// The layers of check-ins and of meetings. What is new ripples in, and what has gone fades out.

import { clamp, project } from "./camera.js";
import { colour } from "./dom.js";
import { ago, count, seconds } from "./format.js";
import { calm } from "./map.js";
import { badge, disc, ring } from "./pen.js";
import { personLink } from "./widgets.js";

const ARRIVAL_MS = 1000;
const FADE_MS = 500;
const RIPPLE_MS = 1100;
const NAMED = 6;

class Changing {
  /** While a person is in view, their places are to stand out. */
  quiet = false;
  #marks = new Map();

  /** Returns the marks that are new. */
  update(items, now) {
    const ms = performance.now();
    const present = new Map(items.map((item) => [this.key(item), item]));
    for (const [key, mark] of this.#marks) if (!present.has(key)) mark.gone ??= ms;
    const fresh = [];
    for (const [key, item] of present) {
      const mark = { ...project(item), ...this.mark(item, now), item, born: this.#marks.get(key)?.born };
      if (!this.#marks.has(key)) fresh.push(mark);
      this.#marks.set(key, mark);
    }
    // One poll's news is spread over the wait for the next, so that it flows rather than blinks.
    fresh.forEach((mark, index) => (mark.born = ms + (ARRIVAL_MS * index) / fresh.length));
    return fresh;
  }

  marks() {
    return [...this.#marks.values()].filter((mark) => !mark.gone);
  }

  draw(pen, camera, ms) {
    let moving = false;
    for (const [key, mark] of this.#marks) {
      const age = calm.matches ? Infinity : ms - mark.born;
      const left = !mark.gone ? 1 : calm.matches ? 0 : 1 - (ms - mark.gone) / FADE_MS;
      if (left <= 0) this.#marks.delete(key);
      if (left <= 0 || age < 0) {
        moving ||= age < 0;
        continue;
      }
      const at = camera.toScreen(mark);
      const ripple = age / RIPPLE_MS;
      if (ripple < 1 && !this.quiet)
        ring(pen, at, mark.radius * (1 + 3 * Math.sqrt(ripple)), this.fill, 0.6 * (1 - ripple));
      this.paint(pen, at, mark, left * clamp(age / 150, 0, 1));
      moving ||= ripple < 1 || left < 1;
    }
    return moving;
  }
}

const opening = (id) => id && (() => (location.hash = personLink(id)));

export class CheckIns extends Changing {
  fill = colour("check-in");

  key = (checkIn) => `${checkIn.time} ${checkIn.user_id}`;

  mark = ({ user_id: id, time }, now) => ({
    radius: 3,
    describe: () => [id, `checked in ${ago(seconds(time), now)}`],
    open: opening(id),
  });

  paint(pen, at, { radius }, opacity) {
    disc(pen, at, 2.4 * radius, this.fill, 0.13 * opacity);
    disc(pen, at, this.quiet ? 2 : radius, this.fill, 0.95 * opacity);
  }
}

export const attending = ({ members }) => members.map((member) => member.user_id);

export class Meetings extends Changing {
  fill = colour("meeting");

  key = (meeting) => meeting.meeting_id;

  mark(meeting, now) {
    const people = attending(meeting);
    const others = people.length > NAMED ? ` and ${count(people.length - NAMED)} more` : "";
    return {
      radius: Math.min(6.5 + 2 * Math.sqrt(people.length), 22),
      describe: () => [people.slice(0, NAMED).join(", ") + others, `meeting began ${ago(seconds(meeting.start), now)}`],
      open: opening(people[0]),
    };
  }

  paint(pen, at, { radius, item }, opacity) {
    const drawn = this.quiet ? 4.5 : radius;
    disc(pen, at, 2 * drawn, this.fill, 0.14 * opacity);
    badge(pen, at, drawn, this.fill, opacity, this.quiet ? "" : item.members.length);
  }
}
