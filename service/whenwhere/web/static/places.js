// What a place is called, and what lies around it.

import { get } from "./api.js";
import { latLng } from "./leaflet.js";

const ASKED_AT_ONCE = 200;
const KEPT = 20_000;
const CENTRE_M = 100;
const COMPASS = ["N", "NE", "E", "SE", "S", "SW", "W", "NW"];

const known = new Map();

const rounded = ({ lat, lon }) => `[${lat.toFixed(3)},${lon.toFixed(3)}]`;

/** Gives each of the places its `town`, `city` and `zone`, and returns them. */
export async function locate(places) {
  const found = new Map(places.map(rounded).map((key) => [key, known.get(key)]));
  const missing = [...found.keys()].filter((key) => !found.get(key));
  if (known.size > KEPT) known.clear();
  while (missing.length) {
    const asked = missing.splice(0, ASKED_AT_ONCE);
    const answers = await get("surroundings.json", { positions: `[${asked}]` });
    for (const store of [found, known]) asked.forEach((key, index) => store.set(key, answers[index]));
  }
  return places.map((place) => Object.assign(place, found.get(rounded(place))));
}

export const metresApart = (one, other) => latLng(one).distanceTo(other);

/** Whether it has a name of its own, as a venue or a stop has. */
export const isNamed = ({ name, town }) => Boolean(name) && name !== town?.name;

const degrees = (value, sides) => `${Math.abs(value).toFixed(3)}°${sides[+(value < 0)]}`;

/** A town has many places, so one with no name of its own is told by how it lies from the centre. */
export function placeName(place) {
  const { name, town, lat, lon } = place;
  if (isNamed(place)) return name;
  if (!town) return `${degrees(lat, "NS")} ${degrees(lon, "EW")}`;
  const metres = metresApart(town, place);
  const east = Math.sin(((lon - town.lon) * Math.PI) / 180) * Math.cos((lat * Math.PI) / 180);
  const eighths = Math.round((4 * Math.atan2(east, ((lat - town.lat) * Math.PI) / 180)) / Math.PI);
  return `${town.name}, ${metres < CENTRE_M ? "centre" : `${(metres / 1000).toFixed(1)} km ${COMPASS.at(eighths)}`}`;
}

/** As in "Mission District · San Francisco". */
export const district = ({ town, city }) => [...new Set([town?.name, city?.name])].filter(Boolean).join(" · ");
