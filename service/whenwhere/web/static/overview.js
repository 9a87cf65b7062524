// The lists of the overview: the cities where people have met, and the meetings and check-ins in the map's view.

import { activity, whoMet } from "./activity.js";
import { address, link } from "./address.js";
import { moment } from "./connection.js";
import { $, el } from "./dom.js";
import { ago, count } from "./format.js";
import { inView, viewOf, viewText } from "./map.js";
import { placeName } from "./places.js";
import { SteadyList } from "./steady.js";
import { lines } from "./widgets.js";

const cities = new SteadyList($("cities"), 6, cityRow, "Nobody has met yet.");
const meetings = new SteadyList($("meetings"), 5, meetingRow, "No recent meetings here.");
const checkIns = new SteadyList($("check-ins"), 4, checkInRow, "Nobody has checked in here lately.");
let listedView;

export const listedMeetings = () => meetings.listed;

export const clearLists = () => [cities, meetings, checkIns].forEach((list) => list.clear());

/** The cities' meetings, those with most first. */
export function byCity() {
  const located = activity.meetings.filter(({ city }) => city);
  const groups = Map.groupBy(located, ({ city }) => `${city.lat} ${city.lon}`);
  return [...groups].map(([key, held]) => ({ key, held })).sort((a, b) => b.held.length - a.held.length);
}

export function showOverview() {
  if (address().map !== listedView) [meetings, checkIns].forEach((list) => list.clear());
  listedView = address().map;
  cities.show(byCity());
  meetings.show(inView(activity.meetings));
  checkIns.show(inView(activity.checkIns));
}

function cityRow({ held }) {
  const href = link({ map: viewText(viewOf(held)) });
  return el("a.row", { href }, el("span.cut", held[0].city.name), el("b", count(held.length)));
}

function meetingRow(meeting) {
  return el(
    "a.row",
    { href: meeting.href },
    el(`span.badge.meeting${meeting.isOpen ? "" : ".over"}`, count(meeting.members.length)),
    lines(placeName(meeting), whoMet(meeting)),
    el("small", meeting.isOpen ? "now" : ago(meeting.at, moment.time)),
  );
}

function checkInRow(checkIn) {
  const { href, user_id: id, at } = checkIn;
  return el("a.row", { href }, lines(id, placeName(checkIn)), el("small", ago(at, moment.time)));
}
