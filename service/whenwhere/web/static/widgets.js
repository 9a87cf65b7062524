// Small pieces that both panels use.

import { el } from "./dom.js";
import { percent } from "./format.js";

// In the fragment, an id reaches no server's log.
export const personLink = (id) => `#${new URLSearchParams({ person: id })}`;

export const chip = (id) => el("a.chip.cut", { href: personLink(id), title: id, dir: "auto" }, id);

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
