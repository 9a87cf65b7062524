// What lies under the data: the operator's tiles while they load, and otherwise the land or, close up, a grid.

import { $, colour, fill } from "./dom.js";
import * as L from "./leaflet.js";
import { map } from "./map.js";

const LAND_ZOOM = 7;
const DOT_EVERY_PX = 4;
const GRID_PX = 64;
const PATIENCE_MS = 4000;
const RETRY_MS = 15_000;

export function addBackdrop({ tile_url: tileUrl, land }) {
  const ground = L.gridLayer({ className: "ground", maxZoom: map.getMaxZoom() });
  ground.createTile = (tile) => drawGround(tile, ground.getTileSize(), land);
  ground.addTo(map);
  if (tileUrl) addTiles(tileUrl);
}

function drawGround(tile, size, { south, step, rows }) {
  const canvas = Object.assign(document.createElement("canvas"), { width: size.x, height: size.y });
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: colour("line") });
  if (tile.z > LAND_ZOOM) {
    pen.globalAlpha = 0.35;
    for (let at = 0; at < size.x; at += GRID_PX) {
      pen.fillRect(at, 0, 1, size.y);
      pen.fillRect(0, at, size.x, 1);
    }
    return canvas;
  }
  for (let top = 0; top < size.y; top += DOT_EVERY_PX) {
    for (let left = 0; left < size.x; left += DOT_EVERY_PX) {
      const { lat, lng } = map.unproject(tile.scaleBy(size).add([left + 1, top + 1]), tile.z);
      if (rows[Math.floor((lat - south) / step)]?.[Math.floor((lng + 180) / step)] === "1")
        pen.fillRect(left, top, 2, 2);
    }
  }
  return canvas;
}

function addTiles(url) {
  // Leaflet throws on a placeholder that it does not know.
  const template = url.replace(/\{(?![xyzr]\})/g, "%7B");
  const tiles = L.tileLayer(template, { className: "streets", opacity: 0.45, maxZoom: map.getMaxZoom() });
  const [host, failed] = [new URL(url).hostname, new Map()];
  let timer;
  function show(isTiled) {
    $("map").classList.toggle("tiled", isTiled);
    $("tiles").classList.toggle("bad", !isTiled);
    fill($("tiles"), isTiled ? `Tiles: ${host}` : `Tiles from ${host} did not load`);
  }
  // A server that hangs gives no error.
  tiles.on("loading", () => {
    clearTimeout(timer);
    timer = setTimeout(() => show(false), PATIENCE_MS);
  });
  tiles.on("tileerror", ({ tile, coords }) => failed.set(tile, coords.z));
  tiles.on("tileunload", ({ tile }) => failed.delete(tile));
  tiles.on("load", () => {
    clearTimeout(timer);
    // Those of another zoom are dropped only later.
    const isWhole = ![...failed.values()].includes(Math.round(map.getZoom()));
    show(isWhole);
    if (!isWhole) timer = setTimeout(() => tiles.redraw(), RETRY_MS);
  });
  tiles.addTo(map);
}
