// Joins the API to the map and the panels.

import { CheckIns, Meetings } from "./activity.js";
import { get, points } from "./api.js";
import { Backdrop } from "./backdrop.js";
import { project } from "./camera.js";
import { followTime, moment, poll, pollAll } from "./connection.js";
import { $, fill } from "./dom.js";
import { Forecast } from "./forecast.js";
import { HOUR, count, seconds } from "./format.js";
import { LiveMap } from "./map.js";
import { showCheckIns, showMeetings, showStatus } from "./overview.js";
import { showNobody, showPerson } from "./person.js";
import { Trail } from "./trail.js";
import { personLink } from "./widgets.js";

const STRAY_SHARE = 0.03;
const STREET_ZOOM = 15.5;

const [trail, checkIns, meetings, forecast] = [new Trail(), new CheckIns(), new Meetings(), new Forecast()];
const map = new LiveMap(trail, [checkIns, meetings, forecast]);
let person = null;

const goTo = (place) => map.visit({ ...project(place), zoom: Math.max(map.camera.zoom, STREET_ZOOM) });

function highlight(rank) {
  forecast.highlighted = rank;
  map.redraw();
}

function bestView() {
  if (forecast.marks().length) return map.camera.fitting(forecast.focus());
  return trail.positions.length ? map.camera.fitting(trail.positions, STRAY_SHARE) : null;
}

function frame() {
  const view = bestView();
  if (view) map.suggest(view);
  map.redraw();
}

poll(async () => {
  const status = await get("api/status");
  const first = !moment.name;
  followTime(status.stream_time);
  showStatus(status);
  $("empty").hidden = status.counts.check_ins > 0;
  if (first) pollAll();
});

poll(async () => {
  if (!moment.name) return;
  map.backdrop ??= new Backdrop(await get("backdrop.json"), () => map.redraw());
  const [latest, open] = await Promise.all([
    get("api/check-ins.geojson"),
    get("api/meetings.geojson", { now: moment.name }),
  ]);
  trail.add(checkIns.update(points(latest), moment.time));
  meetings.update(points(open), moment.time);
  showMeetings(points(open), Boolean(open.next), moment.time, goTo);
  showCheckIns(points(latest), moment.time);
  fill(
    $("sample"),
    latest.next && `Showing ${count(latest.features.length)} of ${count(latest.held)} recent check-ins`,
  );
  frame();
});

const refreshPerson = poll(async () => {
  const id = person;
  if (!moment.name || !id) return;
  try {
    const state = await get("api/person", { user_id: id, now: moment.name });
    const time = seconds(state.now) + HOUR * $("ahead").valueAsNumber;
    const whereabouts = await get("api/person/whereabouts", { user_id: id, time });
    if (id !== person) return;
    showPerson(state, whereabouts, { goTo, highlight });
    forecast.update(state, whereabouts.places[0]);
  } catch (error) {
    if (error.status !== 404 && error.status !== 400) throw error;
    if (id !== person) return;
    showNobody(id, error.message);
    forecast.update(null);
  }
  frame();
});

function route() {
  person = new URLSearchParams(location.hash.slice(1)).get("person") || null;
  document.body.classList.toggle("viewing", Boolean(person));
  checkIns.quiet = meetings.quiet = Boolean(person);
  highlight(null);
  forecast.update(null);
  showNobody(person, "Loading…");
  $("person").scrollTop = 0;
  map.steered = false;
  if (!person) frame();
  refreshPerson();
}

$("ahead").oninput = refreshPerson;

$("fit").onclick = () => {
  map.steered = false;
  map.flyTo(bestView() ?? { zoom: map.camera.minZoom });
};

$("search").onsubmit = (event) => {
  event.preventDefault();
  location.hash = personLink($("query").value);
  event.target.reset();
  $("query").blur();
};

document.onkeydown = (event) => {
  if (event.target.matches("#query, #token")) return;
  if (event.key === "Escape" && person) location.hash = "";
  if (event.key !== "/") return;
  event.preventDefault();
  $("query").focus();
};

window.onhashchange = route;
route();
pollAll();
