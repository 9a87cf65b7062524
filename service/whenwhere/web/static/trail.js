// Where check-ins have been since the page opened, without whose they were. With no tiles, this draws the city.

import { clamp } from "./camera.js";
import { colour } from "./dom.js";
import { disc } from "./pen.js";

const KEPT = 6000;

export class Trail {
  positions = [];

  add(positions) {
    this.positions = [...this.positions, ...positions.map(({ x, y }) => ({ x, y }))].slice(-KEPT);
  }

  draw(pen, camera) {
    const fill = colour("check-in");
    // One glow for each few pixels, however many check-ins it holds.
    const spots = new Map();
    for (const position of this.positions) {
      const at = camera.toScreen(position);
      if (at[0] < -40 || at[1] < -40 || at[0] > camera.width + 40 || at[1] > camera.height + 40) continue;
      const key = `${Math.round((position.x * camera.worldPx) / 4)} ${Math.round((position.y * camera.worldPx) / 4)}`;
      spots.set(key, { at, visits: 1 + (spots.get(key)?.visits ?? 0) });
    }
    const scale = clamp(camera.zoom / 13, 0.4, 1.2);
    for (const { at, visits } of spots.values()) {
      disc(pen, at, scale * Math.min(7 + 3 * Math.sqrt(visits), 32), fill, 0.026);
      disc(pen, at, 1.2, fill, Math.min(0.3 + 0.03 * visits, 0.6));
    }
  }
}
