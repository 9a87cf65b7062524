// The check-ins and meetings that the page knows of, and their marks on the map.

import { link } from "./address.js";
import { moment } from "./connection.js";
import { colour, el } from "./dom.js";
import { ago, count, seconds } from "./format.js";
import { Marks, dot, pin } from "./marks.js";
import { placeName } from "./places.js";

const MEETINGS_KEPT = 1500;
const SPOTS_KEPT = 3000;
const NAMED = 4;
const [CHECK_IN, MET] = [colour("check-in"), colour("met")];

const trailMarks = new Marks((_, at) =>
  dot(at, 1.2, CHECK_IN, { fillOpacity: 0.35, weight: 12, opacity: 0.04, interactive: false }),
);
// At the back, so that a click on a meeting is not taken by one of its members' check-ins.
const checkInMarks = new Marks((_, at) =>
  dot(at, 3, CHECK_IN, { weight: 7, opacity: 0.15 }).on("add", ({ target }) => target.bringToBack()),
);
const meetingMarks = new Marks(({ isOpen, members }, at) =>
  isOpen
    ? pin(at, el("span.badge.meeting", count(members.length)))
    : dot(at, 4.5, MET, { fillOpacity: 0, weight: 1.25 }),
);

/** Both lists are newest first. The trail is where check-ins have been since the page opened, without whose. */
export const activity = { checkIns: [], meetings: [], trail: [] };

export function whoMet({ members }) {
  const named = members.slice(0, NAMED).map(({ user_id: id }) => `\u2068${id}\u2069`);
  return named.join(", ") + (members.length > NAMED ? ` and ${count(members.length - NAMED)} more` : "");
}

const unique = (items) => [...new Map(items.map((item) => [item.key, item])).values()];

export function takeCheckIns(latest) {
  activity.checkIns = latest
    .map((checkIn) => ({
      ...checkIn,
      key: `${checkIn.time} ${checkIn.user_id}`,
      at: seconds(checkIn.time),
      href: link({ person: checkIn.user_id }),
      describe: () => [checkIn.user_id, `${placeName(checkIn)} · ${ago(seconds(checkIn.time), moment.time)}`],
    }))
    .sort((a, b) => b.at - a.at);
  moment.newest = activity.checkIns[0]?.at ?? 0;
  const spots = latest.map(({ lat, lon }) => ({ lat, lon, key: `${lat.toFixed(3)} ${lon.toFixed(3)}` }));
  activity.trail = unique([...activity.trail, ...spots]).slice(-SPOTS_KEPT);
  trailMarks.show(activity.trail);
  checkInMarks.show(activity.checkIns);
}

const asItem = (meeting) => ({
  ...meeting,
  key: meeting.meeting_id,
  at: seconds(meeting.start),
  href: link({ meeting: meeting.meeting_id }),
  describe: () => [placeName(meeting), `${whoMet(meeting)} · began ${ago(seconds(meeting.start), moment.time)}`],
});

/** Any other that was open has closed. */
export function takeOpenMeetings(open) {
  for (const meeting of activity.meetings) meeting.isOpen = false;
  keep([...activity.meetings, ...open.map((meeting) => asItem({ ...meeting, isOpen: true }))]);
}

export function takeRecentMeetings(recent) {
  keep([...activity.meetings, ...recent.map(asItem), ...activity.meetings.filter(({ isOpen }) => isOpen)]);
}

/** Of the same meeting, the last counts. */
function keep(meetings) {
  const sorted = unique(meetings).sort((a, b) => b.at - a.at);
  activity.meetings = sorted.filter(({ isOpen }, index) => isOpen || index < MEETINGS_KEPT);
  meetingMarks.show(
    activity.meetings.toReversed().map((one) => ({ ...one, key: `${one.key} ${one.isOpen ? one.members.length : 0}` })),
  );
}
