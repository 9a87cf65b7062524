// Sets of marks on the map. A mark's item has a `key` and a position, and perhaps `describe()` and an `href`.

import { link } from "./address.js";
import { el } from "./dom.js";
import * as L from "./leaflet.js";
import { CITY_ZOOM, map, nearest, viewText } from "./map.js";

const DOUBLE_CLICK_MS = 350;
const ARRIVAL_ZOOM = 12;

let opening;

export class Marks {
  #shown = new Map();
  #make;

  /** `make(item, position)` gives a Leaflet layer, which stays as it is while its key does. */
  constructor(make) {
    this.#make = make;
    map.on("moveend", () => this.#shown.forEach(place));
  }

  show(items) {
    const before = this.#shown;
    this.#shown = new Map();
    for (const item of items) {
      const mark = this.#shown.get(item.key) ?? before.get(item.key) ?? this.#add(item);
      before.delete(item.key);
      this.#shown.set(item.key, Object.assign(mark, { item }));
      place(mark);
    }
    before.forEach(({ layer }) => layer.remove());
  }

  #add(item) {
    const mark = { item, layer: this.#make(item, nearest(item)).addTo(map) };
    if (item.href) mark.layer.on("click", () => open(mark.item));
    if (item.describe) mark.layer.bindTooltip(() => tooltip(...mark.item.describe()), { direction: "top" });
    return mark;
  }
}

function place({ item, layer }) {
  const position = nearest(item);
  if (!position.equals(layer.getLatLng())) layer.setLatLng(position);
}

const tooltip = (title, detail) => el("div", el("b", { dir: "auto" }, title), el("span.soft", detail));

/** From afar a mark stands for many, so a click leads to its city. Close up, a double click only zooms. */
function open(item) {
  const isFar = map.getZoom() < CITY_ZOOM;
  const href = isFar ? link({ map: viewText({ ...item, zoom: ARRIVAL_ZOOM }) }) : item.href;
  clearTimeout(opening?.timer);
  opening = { isFar, timer: setTimeout(() => (location.hash = href), DOUBLE_CLICK_MS) };
}

map.on("dblclick", () => opening?.isFar || clearTimeout(opening?.timer));

/** A layer that is an element, centred on its position. */
export const pin = (position, element, options = {}) =>
  L.marker(position, {
    icon: L.divIcon({ html: element, className: "pin", iconSize: [0, 0], tooltipAnchor: [0, -10] }),
    keyboard: false,
    bubblingMouseEvents: true,
    ...options,
  });

export const dot = (position, radius, fillColor, options = {}) =>
  L.circleMarker(position, { radius, fillColor, color: fillColor, fillOpacity: 1, ...options });
