// The map's view. One that the user chose is kept in the address, and fires "steered"; until then the page frames
// what it shows.

import { address, amend } from "./address.js";
import { $ } from "./dom.js";
import * as L from "./leaflet.js";

export const CITY_ZOOM = 9;
const STREET_ZOOM = 15.5;
const STRAY_SHARE = 0.03;
const LEAST_IN_VIEW = 0.6;
const MARGINS_PX = [100, 130];
const WORLD = { lat: 25, lon: 0, zoom: 1 };

const calm = matchMedia("(prefers-reduced-motion: reduce)");
let isOwnMove = false;
let isFramed = false;

export const map = L.map("canvas", {
  center: WORLD,
  zoom: WORLD.zoom,
  minZoom: 0.5,
  maxZoom: 19,
  zoomSnap: 0.5,
  maxBounds: L.latLngBounds([-88, -1e4], [88, 1e4]),
  renderer: L.canvas({ tolerance: 6 }),
  // Leaflet drops a view that is set while it animates a zoom.
  zoomAnimation: false,
  inertia: !calm.matches,
  trackResize: false,
  zoomControl: false,
  attributionControl: false,
});

L.control.scale({ imperial: false }).addTo(map);

const beside = (lon, other) => lon + 360 * Math.round((other - lon) / 360);

/** The world repeats from side to side, and this is the place in the copy that is in view. */
export const nearest = ({ lat, lon }) => L.latLng(lat, beside(lon, map.getCenter().lng));

export function inView(places) {
  const bounds = map.getBounds();
  return places.filter((place) => bounds.contains(nearest(place)));
}

export function presentView() {
  const { lat, lng: lon } = map.getCenter().wrap();
  return { lat, lon, zoom: map.getZoom() };
}

export const viewText = ({ lat, lon, zoom }) => `${+zoom.toFixed(1)}/${lat.toFixed(5)}/${lon.toFixed(5)}`;

/** The view that holds the places, but for a few at each edge: one traveller must not shrink a city to a dot. */
export function viewOf(places) {
  const sum = (part) => places.reduce((total, { lon }) => total + part((lon * Math.PI) / 180), 0);
  const middle = (Math.atan2(sum(Math.sin), sum(Math.cos)) * 180) / Math.PI;
  const [south, north] = range(places.map(({ lat }) => lat));
  const [west, east] = range(places.map(({ lon }) => beside(lon, middle)));
  const bounds = L.latLngBounds([south, west], [north, east]);
  const zoom = Math.min(map.getBoundsZoom(bounds, false, MARGINS_PX), STREET_ZOOM);
  const { lat, lng: lon } = map.unproject(
    map
      .project([south, west])
      .add(map.project([north, east]))
      .divideBy(2),
  );
  return { lat, lon, zoom };
}

function range(values) {
  const sorted = Float64Array.from(values).sort();
  const skipped = Math.floor(STRAY_SHARE * sorted.length);
  return [sorted[skipped], sorted.at(-1 - skipped)];
}

/** Leaflet tells of a move that is not animated before it returns. */
function ownMove(move) {
  isOwnMove = true;
  move();
  isOwnMove = false;
}

const jumpTo = (view) => ownMove(() => map.stop().setView(nearest(view), view.zoom, { animate: false }));

export function goTo(place, zoom = Math.max(map.getZoom(), STREET_ZOOM)) {
  map.flyTo(nearest(place), zoom, { animate: !calm.matches, duration: 0.6 });
}

/** For when there are other places to show. */
export const frameAnew = () => (isFramed = false);

/** Takes the view that the address has, or else leaves it to the next `frame`. */
export function followAddress() {
  const [zoom, lat, lon] = (address().map ?? "").split("/").map(Number);
  frameAnew();
  if (Math.abs(lat) <= 90 && [zoom, lon].every(Number.isFinite)) return jumpTo({ lat, lon, zoom });
  amend({ map: null });
  ownMove(() => map.stop());
}

/** Unless the user has chosen a view, shows the places: once, and again when too many are out of sight. */
export function frame(places) {
  if (address().map || !places.length) return;
  if (!isFramed || inView(places).length < LEAST_IN_VIEW * places.length) jumpTo(viewOf(places));
  isFramed = true;
}

map.on("movestart moveend", ({ type }) => {
  if (isOwnMove) return;
  amend({ map: viewText(presentView()) });
  if (type === "moveend") map.fire("steered");
});

new ResizeObserver(() => ownMove(() => map.invalidateSize())).observe($("canvas"));
$("zoom-in").onclick = () => map.zoomIn();
$("zoom-out").onclick = () => map.zoomOut();
