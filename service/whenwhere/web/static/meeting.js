// The panel of one meeting, with all its members.

import { link } from "./address.js";
import { moment } from "./connection.js";
import { $, el, fill } from "./dom.js";
import { ago, count, seconds } from "./format.js";
import { Marks, pin } from "./marks.js";
import { district, placeName } from "./places.js";
import { clockTime, localSpan, localTime, zoneLabel } from "./zones.js";

const ring = new Marks((_, position) => pin(position, el("span.chosen"), { interactive: false }));

/** With no meeting, only the message. */
export function showMeeting(meeting, message) {
  ring.show(meeting ? [{ key: meeting.key, lat: meeting.lat, lon: meeting.lon }] : []);
  fill($("venue"), el("bdi", meeting ? placeName(meeting) : "Meeting"));
  if (!meeting) {
    fill($("held"), el("p.soft", message));
    return fill($("members"));
  }
  const { at, end, zone, isOpen, category, members } = meeting;
  fill(
    $("held"),
    el("p.soft", category && [el("bdi", category), " · "], district(meeting)),
    el("p.headline", end ? localSpan(at, seconds(end), zone) : localTime(at, zone)),
    el("p.soft", `${isOpen ? "Still open, began" : "Began"} ${ago(at, moment.time)} · ${zoneLabel(at, meeting)}`),
  );
  fill(
    $("members"),
    el("h2", "Members", el("small", count(members.length))),
    members.map(({ user_id: id, at: joined }) =>
      el(
        "a.row",
        { href: link({ person: id }) },
        el("bdi.cut", id),
        el("small", `joined ${clockTime(seconds(joined), zone)}`),
      ),
    ),
  );
}
