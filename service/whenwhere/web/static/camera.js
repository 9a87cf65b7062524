// What the map shows. Positions are Web Mercator, with the world from 0 to 1 both ways.

export const TILE_PX = 256;
const MAX_ZOOM = 19;
const MAX_FIT_ZOOM = 15.5;
const MAX_LAT = 85.05;
const EQUATOR_M = 40_075_017;
const RADIANS = Math.PI / 180;

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function project({ lat, lon }) {
  const y = Math.asinh(Math.tan(clamp(lat, -MAX_LAT, MAX_LAT) * RADIANS));
  return { x: (lon + 180) / 360, y: (1 - y / Math.PI) / 2 };
}

export const latitude = (y) => Math.atan(Math.sinh(Math.PI * (1 - 2 * y))) / RADIANS;

/** The shorter way round the globe. */
export const eastward = (from, to) => to - from - Math.round(to - from);

export const metresAcross = (y) => EQUATOR_M * Math.cos(latitude(y) * RADIANS);

export class Camera {
  x = 0.5;
  y = 0.42;
  zoom = 0;
  width = 1;
  height = 1;

  get worldPx() {
    return TILE_PX * 2 ** this.zoom;
  }

  get minZoom() {
    return Math.log2(this.width / TILE_PX);
  }

  set({ x = this.x, y = this.y, zoom = this.zoom }) {
    this.zoom = clamp(zoom, this.minZoom, MAX_ZOOM);
    const margin = Math.min(this.height / 2 / this.worldPx, 0.5);
    this.x = x - Math.floor(x);
    this.y = clamp(y, margin, 1 - margin);
  }

  toScreen({ x, y }) {
    const { worldPx } = this;
    return [this.width / 2 + eastward(this.x, x) * worldPx, this.height / 2 + (y - this.y) * worldPx];
  }

  toWorld(left, top) {
    return { x: this.x + (left - this.width / 2) / this.worldPx, y: this.y + (top - this.height / 2) / this.worldPx };
  }

  /** The view after zooming by `levels` with the given pixel held still. */
  zoomed(levels, left = this.width / 2, top = this.height / 2) {
    const zoom = clamp(this.zoom + levels, this.minZoom, MAX_ZOOM);
    const held = this.toWorld(left, top);
    const shrink = 2 ** (this.zoom - zoom);
    return { zoom, x: held.x + (this.x - held.x) * shrink, y: held.y + (this.y - held.y) * shrink };
  }

  /** The view that holds the positions, but for a share at each edge: one traveller must not shrink a city to a dot. */
  fitting(positions, trim = 0) {
    const sum = (part) => positions.reduce((total, { x }) => total + part(2 * Math.PI * x), 0);
    const middle = Math.atan2(sum(Math.sin), sum(Math.cos)) / (2 * Math.PI);
    const [west, east] = range(
      positions.map(({ x }) => middle + eastward(middle, x)),
      trim,
    );
    const [north, south] = range(
      positions.map(({ y }) => y),
      trim,
    );
    const worldPx = 0.74 * Math.min(this.width / (east - west), this.height / (south - north));
    const zoom = clamp(Math.log2(worldPx / TILE_PX), this.minZoom, MAX_FIT_ZOOM);
    return { x: (west + east) / 2, y: (north + south) / 2, zoom };
  }
}

function range(values, trim) {
  const sorted = Float64Array.from(values).sort();
  const skipped = Math.floor(trim * sorted.length);
  return [sorted[skipped], sorted.at(-1 - skipped)];
}
