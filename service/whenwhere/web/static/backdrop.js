// What lies under the data: the operator's tiles, or else a grid and, from far enough out, the land.

import { TILE_PX, clamp, latitude } from "./camera.js";
import { colour } from "./dom.js";

const TILES_KEPT = 300;

export class Backdrop {
  #tiles = new Map();

  constructor({ tile_url: tileUrl, land }, onTile) {
    Object.assign(this, { tileUrl, land, onTile });
  }

  /** Returns the credit for what it drew. */
  draw(pen, camera) {
    if (this.tileUrl) {
      this.#drawTiles(pen, camera);
      return `Tiles: ${new URL(this.tileUrl).hostname}`;
    }
    const far = clamp((7.5 - camera.zoom) / 2, 0, 1);
    drawGrid(pen, camera, 1 - far);
    if (far) this.#drawLand(pen, camera, far);
    return far ? "Land from time zone borders, © OpenStreetMap contributors" : "";
  }

  #drawTiles(pen, camera) {
    const zoom = Math.max(Math.round(camera.zoom), 0);
    const across = 2 ** zoom;
    pen.globalAlpha = 0.45;
    eachCell(camera, across, (column, row, left, top, size) => {
      const url = this.tileUrl.replace("{z}", zoom).replace("{x}", column).replace("{y}", row);
      const tile = this.#tile(url);
      const [x, y] = [Math.round(left), Math.round(top)];
      if (tile.complete && tile.naturalWidth)
        pen.drawImage(tile, x, y, Math.round(left + size) - x, Math.round(top + size) - y);
    });
  }

  #tile(url) {
    if (!this.#tiles.has(url)) {
      if (this.#tiles.size >= TILES_KEPT) this.#tiles.delete(this.#tiles.keys().next().value);
      this.#tiles.set(url, Object.assign(new Image(TILE_PX, TILE_PX), { onload: this.onTile, src: url }));
    }
    return this.#tiles.get(url);
  }

  #drawLand(pen, camera, opacity) {
    const { south, step, rows } = this.land;
    const across = 2 ** Math.round(camera.zoom + 5.3);
    pen.globalAlpha = 0.2 * opacity;
    pen.fillStyle = colour("soft");
    eachCell(camera, across, (column, row, left, top, size) => {
      const cells = rows[Math.floor((latitude((row + 0.5) / across) - south) / step)];
      if (cells?.[Math.floor((360 * (column + 0.5)) / across / step)] === "1")
        pen.fillRect(left + size / 2 - 1, top + size / 2 - 1, 2, 2);
    });
  }
}

function drawGrid(pen, camera, opacity) {
  pen.fillStyle = colour("line");
  // The finer grid fades in as the coarser one grows, so zooming shows no jump.
  for (const [finer, strength] of [
    [1, 0.3],
    [2, 0.3 * (camera.zoom % 1)],
  ]) {
    pen.globalAlpha = opacity * strength;
    eachCell(camera, 2 ** (Math.floor(camera.zoom) + finer + 1), (column, row, left, top, size) => {
      pen.fillRect(Math.round(left), top, 1, size);
      pen.fillRect(left, Math.round(top), size, 1);
    });
  }
}

/** Visits the squares in view of a grid that has `across` of them round the world. */
function eachCell(camera, across, visit) {
  const from = camera.toWorld(0, 0);
  const to = camera.toWorld(camera.width, camera.height);
  const size = camera.worldPx / across;
  for (let row = Math.max(Math.floor(from.y * across), 0); row < Math.min(to.y, 1) * across; row++) {
    for (let column = Math.floor(from.x * across); column < to.x * across; column++) {
      visit((column + across) % across, row, (column - from.x * across) * size, (row - from.y * across) * size, size);
    }
  }
}
