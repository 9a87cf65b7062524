// Times on the clocks of a place. A `wall` time is what those clocks show, counted in seconds as if it were UTC.

import { HOUR } from "./format.js";

const formats = new Map();

function formatIn(timeZone) {
  try {
    return new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  } catch {
    // A zone that is newer than the browser. The offset shown beside a time is still the one used.
    return formatIn("UTC");
  }
}

/** As in "-05:00". */
function offsetText(time, zone) {
  if (!formats.has(zone)) formats.set(zone, formatIn(zone));
  return /[+-]\d\d:\d\d/.exec(formats.get(zone).format(1000 * time))?.[0] ?? "+00:00";
}

const offset = (time, zone) => -Date.parse(`1970-01-01T00:00${offsetText(time, zone)}`) / 1000;

export const toWall = (time, zone) => time + offset(time, zone);

/** The inverse, across any clock change. */
export const fromWall = (wall, zone) => wall - offset(wall - offset(wall, zone), zone);

/** As in "2010-10-19T18:55". */
export const wallText = (time, zone) => new Date(1000 * toWall(time, zone)).toISOString().slice(0, 16);

export const withOffset = (time, zone) => wallText(time, zone) + offsetText(time, zone);

export const clockTime = (time, zone) => wallText(time, zone).slice(11);

/** As in "Tue 19 Oct, 18:55". */
export function localTime(time, zone, { withYear = false } = {}) {
  const [weekday, day, month, year] = new Date(1000 * toWall(time, zone)).toUTCString().split(/,? /);
  return `${weekday} ${+day} ${month}${withYear ? ` ${year}` : ""}, ${clockTime(time, zone)}`;
}

/** The end has its date only if that is another. */
export function localSpan(from, to, zone) {
  const isSameDay = wallText(from, zone).slice(0, 10) === wallText(to - 1, zone).slice(0, 10);
  return `${localTime(from, zone)} to ${isSameDay ? clockTime(to, zone) : localTime(to, zone)}`;
}

/** As in "UTC−5". */
export function utcLabel(time, zone) {
  const ahead = offset(time, zone);
  const minutes = ahead % HOUR ? offsetText(time, zone).slice(3) : "";
  return ahead ? `UTC${ahead < 0 ? "−" : "+"}${Math.floor(Math.abs(ahead) / HOUR)}${minutes}` : "UTC";
}

/** As in "Austin time, UTC−5", for a place that has been located. */
export const zoneLabel = (time, { city, zone }) => `${city ? `${city.name} time, ` : ""}${utcLabel(time, zone)}`;
