// A list whose rows never move by themselves, so that a tap lands on what was read. What is new waits to be asked for.

import { el, fill } from "./dom.js";
import { count } from "./format.js";

export class SteadyList {
  listed = [];
  #items = [];
  #room;

  /** `section` has a button in its heading and a div for the rows. `row(item)` is an element, and items have a `key`. */
  constructor(section, size, row, nothing) {
    Object.assign(this, { size, row, nothing });
    [this.newer, this.box] = [section.querySelector("h2 button"), section.querySelector("div")];
    this.#room = size;
    this.newer.onclick = () => {
      this.clear();
      this.show(this.#items);
    };
  }

  clear() {
    this.listed = [];
    this.#room = this.size;
  }

  /** `items` are in the order in which a fresh list would have them. */
  show(items) {
    this.#items = items;
    const latest = new Map(items.map((item) => [item.key, item]));
    const isListed = ({ key }) => this.listed.some((item) => item.key === key);
    const last = items.findLastIndex(isListed);
    // A longer list goes on from its last row, and only then takes in what is newer.
    const others = [...items.slice(last + 1), ...items.slice(0, last + 1)].filter((item) => !isListed(item));
    this.listed = [...this.listed.map((old) => latest.get(old.key) ?? old), ...others].slice(0, this.#room);
    const waiting = items.slice(0, last + 1 || items.length).filter((item) => !isListed(item));
    const isFresh = items.slice(0, this.size).every(isListed);
    this.newer.ariaDisabled = isFresh;
    fill(this.newer, isFresh ? "Up to date" : `Show ${count(waiting.length)} new`);
    const more = () => {
      this.#room += 2 * this.size;
      this.show(this.#items);
    };
    fill(
      this.box,
      this.listed.length ? el("div.rows", this.listed.map(this.row)) : el("p.soft", this.nothing),
      this.listed.length >= this.size &&
        el("button.more", { onclick: more, ariaDisabled: items.every(isListed) }, "More"),
    );
  }
}
