// Joins the API and the address to the map and the panels.

import { activity, takeCheckIns, takeOpenMeetings, takeRecentMeetings } from "./activity.js";
import { address, amend, link } from "./address.js";
import { get, points } from "./api.js";
import { addBackdrop } from "./backdrop.js";
import { followStatus, moment, poll, pollAll } from "./connection.js";
import { $, fill } from "./dom.js";
import { focusOf, hideForecast, showForecast } from "./forecast.js";
import { count } from "./format.js";
import { label } from "./labels.js";
import { followAddress, frame, frameAnew, map } from "./map.js";
import { showMeeting } from "./meeting.js";
import { byCity, clearLists, listedMeetings, showOverview } from "./overview.js";
import { showNobody, showPerson } from "./person.js";
import { isNamed, locate } from "./places.js";
import { readPerson } from "./reading.js";
import { showStatus } from "./status.js";

const loaded = { backdrop: false, open: false, recent: false };
let erasures;
/** What the person's panel shows, and the question that it answers. */
let person = null;
let meeting = null;
/** The address of the overview as it was left, and the link that led away. */
let overview = { hash: "#", focus: null };

const panel = () => (address().person ? "person" : address().meeting ? "meeting" : "overview");
const question = () => link({ ...address(), map: null });

/** Draws the panel in view from what has been read. */
function show() {
  if (panel() === "person") {
    if (person) frame(focusOf(person));
    return label(person?.places ?? []);
  }
  if (panel() === "meeting") {
    const key = address().meeting;
    meeting = [...activity.meetings, ...listedMeetings(), meeting].find((one) => one?.key === key);
    showMeeting(meeting, loaded.open && loaded.recent ? "This meeting is not among the latest." : "Loading…");
    frame(meeting ? [meeting] : []);
    return label([meeting ?? [], activity.meetings].flat());
  }
  if (!loaded.open) return;
  frame([...activity.trail, ...activity.meetings]);
  showOverview();
  // The places that have been known longest keep their labels.
  label([...byCity().flatMap(({ held }) => held.toReversed()), ...activity.checkIns.filter(isNamed).toReversed()]);
}

poll(async () => {
  const status = await get("api/status");
  const isFirst = !moment.name;
  followStatus(status);
  if (isFirst) pollAll();
  // The page remembers meetings and rows, and is not told who was erased.
  if (status.counts.erasures > erasures) forget();
  erasures = status.counts.erasures;
  if (moment.paused) return;
  showStatus(status);
  $("empty").hidden = status.counts.check_ins > 0;
});

function forget() {
  [activity.meetings, meeting, person] = [[], null, null];
  Object.assign(loaded, { open: false, recent: false });
  clearLists();
}

poll(async () => {
  if (!moment.name || loaded.backdrop) return;
  addBackdrop(await get("backdrop.json"));
  loaded.backdrop = true;
});

const isHeld = (part) => !moment.name || (moment.paused && loaded[part]);

poll(async () => {
  if (isHeld("open")) return;
  const [latest, open] = await Promise.all([
    get("api/check-ins.geojson"),
    get("api/meetings.geojson", { now: moment.name }),
  ]);
  const [checkIns, meetings] = await Promise.all([locate(points(latest)), locate(points(open))]);
  if (isHeld("open")) return;
  takeCheckIns(checkIns);
  takeOpenMeetings(meetings);
  fill($("sample"), latest.next && `Showing ${count(checkIns.length)} of ${count(latest.held)} recent check-ins`);
  loaded.open = true;
  show();
});

poll(async () => {
  if (isHeld("recent")) return;
  let recent = [];
  try {
    recent = await locate(points(await get("api/meetings/recent.geojson")));
    fill($("unread"));
  } catch (error) {
    if (error.status !== 503) throw error;
    fill($("unread"), `Only meetings that this page has seen are listed. ${error.message}`);
  }
  if (isHeld("recent")) return;
  takeRecentMeetings(recent);
  if (!loaded.recent) {
    clearLists();
    frameAnew();
  }
  loaded.recent = true;
  show();
});

const refreshPerson = poll(async () => {
  const [asked, id] = [question(), address().person];
  const isWanted = () => question() === asked && !(moment.paused && person?.question === asked);
  if (!moment.name || !id || !isWanted()) return;
  try {
    const read = await readPerson();
    if (!isWanted()) return;
    if (person?.question !== asked) frameAnew();
    person = { ...read, question: asked };
    showPerson(person);
    showForecast(person);
  } catch (error) {
    if (error.status !== 404 && error.status !== 400) throw error;
    if (!isWanted()) return;
    // An id may have spaces around it, so it is first tried as typed.
    if (id.trim() && id.trim() !== id) {
      amend({ person: id.trim() });
      return route();
    }
    person = null;
    showNobody(id, error.message);
    hideForecast();
  }
  show();
});

function route({ oldURL } = {}) {
  const [from, to] = [document.body.dataset.panel, panel()];
  if (from === "overview")
    overview = { hash: new URL(oldURL).hash || "#", focus: document.activeElement, top: scrollY };
  for (const back of document.querySelectorAll(".back")) back.href = overview.hash;
  document.body.dataset.panel = to;
  person = null;
  hideForecast();
  showNobody(address().person, "Loading…");
  showMeeting(null);
  followAddress();
  show();
  refreshPerson();
  if (!from || (from === "overview" && to === "overview")) return;
  if (to !== "overview") $(to).scrollTop = 0;
  scrollTo(0, to === "overview" ? (overview.top ?? 0) : 0);
  (to === "overview" ? overview.focus : $(to).querySelector(".title"))?.focus({ preventScroll: true });
}

map.on("steered", show);

$("asking").addEventListener("chosen", refreshPerson);

$("fit").onclick = () => {
  amend({ map: null });
  followAddress();
  show();
};

$("search").onsubmit = (event) => {
  event.preventDefault();
  location.hash = link({ person: $("query").value });
  event.target.reset();
  $("query").blur();
};

document.onkeydown = (event) => {
  if (event.target.matches("input, select")) return;
  if (event.key === "Escape" && panel() !== "overview") location.hash = overview.hash;
  if (event.key !== "/") return;
  event.preventDefault();
  $("query").focus();
};

window.onhashchange = route;
route();
pollAll();
