// Small pieces that the panels share.

import { el } from "./dom.js";
import { percent } from "./format.js";

/** Two lines of text: what a row is, and more about it. */
export const lines = (first, second) => el("span.lines", el("bdi.cut", first), el("small.cut", second));

export const figure = (value, label) => el("div", el("dt", label), el("dd", value));

export function meter(label, share, { full = 1, text = percent(share), title = "" } = {}) {
  const width = `${Math.min(100 * (share / full || 0), 100).toFixed(1)}%`;
  return el(
    "span.meter",
    { title },
    el("span.cut", label),
    el("span.track", el("i", { style: { width } })),
    el("b", text),
  );
}
