// Names on the map, and the caption that says where its centre is and what time it is there.

import { get } from "./api.js";
import { moment, poll } from "./connection.js";
import { $, el, fill } from "./dom.js";
import * as L from "./leaflet.js";
import { CITY_ZOOM, inView, map, nearest, presentView, viewText } from "./map.js";
import { Marks, pin } from "./marks.js";
import { district, isNamed, locate } from "./places.js";
import { localTime, utcLabel } from "./zones.js";

const VENUE_ZOOM = 12.5;
const LETTER_PX = 7;
const WIDEST_PX = 150;
/** The room that each kind of label keeps clear, beside and above its text. */
const MARGINS = { city: [8, 10], town: [26, 22], venue: [16, 11] };

const marks = new Marks(({ name, kind }, position) =>
  pin(position, el(`span.label.cut.${kind}`, { dir: "auto" }, name), { interactive: false, pane: "shadowPane" }),
);
let [towns, places, centre] = [[], [], null];

const refresh = poll(async () => {
  if (!moment.name) return;
  const view = presentView();
  if (!centre || viewText(view) !== viewText(centre)) {
    const { lat: south, lng: west } = map.getBounds().getSouthWest();
    const { lat: north, lng: east } = map.getBounds().getNorthEast();
    [towns, [centre]] = await Promise.all([get("towns.json", { south, west, north, east }), locate([view])]);
    draw();
  }
  const zone = centre.zoom < CITY_ZOOM ? "UTC" : centre.zone;
  fill($("district"), centre.zoom >= CITY_ZOOM && district(centre));
  fill($("now"), `${localTime(moment.time, zone, { withYear: true })} ${utcLabel(moment.time, zone)}`);
});

map.on("moveend", () => {
  draw();
  refresh();
});

/** Names these places, or from afar their cities, ahead of other towns. The first have the first choice. */
export function label(located) {
  places = located;
  draw();
}

function draw() {
  const named = (kind) => (place) => ({ ...place, kind, key: `${kind} ${place.name} ${place.lat.toFixed(2)}` });
  const own =
    map.getZoom() < VENUE_ZOOM
      ? places.flatMap(({ city }) => city ?? []).map(named("city"))
      : places.filter(isNamed).map(named("venue"));
  const [taken, seen] = [[], new Set()];
  const fitting = inView([...own, ...towns.map(named("town"))]).filter((one) => {
    if (seen.has(one.key)) return false;
    seen.add(one.key);
    const [beside, above] = MARGINS[one.kind];
    const half = L.point(Math.min(LETTER_PX * one.name.length, WIDEST_PX) / 2 + beside, above);
    const at = map.latLngToContainerPoint(nearest(one));
    const box = L.bounds(at.subtract(half), at.add(half));
    return !taken.some((other) => other.overlaps(box)) && taken.push(box);
  });
  marks.show(fitting);
}
