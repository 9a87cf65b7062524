// The map: two canvases, the camera's flights, and the tooltip.
//
// A layer has `draw(pen, camera, ms)`, which returns whether it is still moving, and `marks()`, whose items have
// a position, a `radius`, `describe()` and perhaps `open()`.

import { Camera, clamp, eastward, metresAcross } from "./camera.js";
import { $, el, fill } from "./dom.js";
import { count } from "./format.js";
import { followGestures } from "./gestures.js";

const FLIGHT_MS = 550;
const REACH_PX = 6;

export const calm = matchMedia("(prefers-reduced-motion: reduce)");

export class LiveMap {
  camera = new Camera();
  backdrop = null;
  /** Whether the user has chosen the view, which then stays as they left it. */
  steered = false;
  #flight = null;
  #pointer = null;
  #frame = 0;
  #groundStale = true;

  constructor(trail, layers) {
    Object.assign(this, { trail, layers });
    followGestures($("marks"), this);
    $("zoom-in").onclick = () => this.visit(this.camera.zoomed(1));
    $("zoom-out").onclick = () => this.visit(this.camera.zoomed(-1));
    new ResizeObserver(() => this.#resize()).observe($("map"));
    this.#resize();
  }

  steer(view) {
    this.steered = true;
    this.#flight = this.#pointer = null;
    this.camera.set(view);
    this.redraw();
  }

  visit(view) {
    this.steered = true;
    this.flyTo(view);
  }

  flyTo(view) {
    const { x, y, zoom } = this.camera;
    this.#flight = { from: { x, y, zoom }, to: { x, y, zoom, ...view }, start: performance.now() };
    this.redraw();
  }

  /** Flies to `view`, unless the user has chosen another or it is nearly the present one. */
  suggest(view) {
    const { width, height, worldPx } = this.camera;
    const { x, y, zoom } = this.#flight?.to ?? this.camera;
    const off = Math.hypot(eastward(x, view.x) / width, (view.y - y) / height) * worldPx;
    if (!this.steered && (off > 0.2 || Math.abs(view.zoom - zoom) > 0.45)) this.flyTo(view);
  }

  hover(pointer) {
    this.#pointer = pointer;
    this.#showTooltip();
  }

  markAt([left, top]) {
    const distance = (mark) => {
      const [x, y] = this.camera.toScreen(mark);
      return Math.hypot(x - left, y - top);
    };
    for (const layer of this.layers.toReversed()) {
      const near = layer.marks().filter((mark) => distance(mark) < mark.radius + REACH_PX);
      if (near.length) return near.reduce((best, mark) => (distance(mark) < distance(best) ? mark : best));
    }
  }

  redraw() {
    this.#groundStale = true;
    this.#frame ||= requestAnimationFrame(() => this.#draw());
  }

  #resize() {
    const { clientWidth: width, clientHeight: height } = $("map");
    Object.assign(this.camera, { width, height }).set({});
    for (const canvas of [$("ground"), $("marks")]) {
      Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
      canvas.getContext("2d").scale(devicePixelRatio, devicePixelRatio);
    }
    this.redraw();
  }

  #draw() {
    const ms = performance.now();
    if (this.#flight) this.#fly(ms);
    if (this.#groundStale) this.#drawGround();
    const pen = this.#cleared($("marks"));
    const moving = this.layers.map((layer) => layer.draw(pen, this.camera, ms)).includes(true);
    this.#frame = moving || this.#flight ? requestAnimationFrame(() => this.#draw()) : 0;
  }

  #fly(ms) {
    const { from, to, start } = this.#flight;
    const done = calm.matches ? 1 : clamp((ms - start) / FLIGHT_MS, 0, 1);
    const eased = 1 - (1 - done) ** 3;
    const levels = to.zoom - from.zoom;
    // Panning in step with the change of scale keeps the destination in sight all the way.
    const panned = Math.abs(levels) < 1e-6 ? eased : (1 - 2 ** (-levels * eased)) / (1 - 2 ** -levels);
    const [x, y] = [from.x + eastward(from.x, to.x) * panned, from.y + (to.y - from.y) * panned];
    this.camera.set({ x, y, zoom: from.zoom + levels * eased });
    this.#groundStale = true;
    if (done === 1) this.#flight = null;
  }

  #drawGround() {
    this.#groundStale = false;
    const pen = this.#cleared($("ground"));
    fill($("source"), this.backdrop?.draw(pen, this.camera));
    this.trail.draw(pen, this.camera);
    this.#showScale();
    this.#showTooltip();
  }

  #cleared(canvas) {
    const pen = canvas.getContext("2d");
    pen.clearRect(0, 0, this.camera.width, this.camera.height);
    return pen;
  }

  #showScale() {
    const metresAPixel = metresAcross(this.camera.y) / this.camera.worldPx;
    const power = 10 ** Math.floor(Math.log10(120 * metresAPixel));
    const metres = power * [5, 2, 1].find((digit) => digit * power <= 120.01 * metresAPixel);
    $("scale").style.width = `${metres / metresAPixel}px`;
    fill($("scale"), metres < 1000 ? `${metres} m` : `${count(metres / 1000)} km`);
  }

  #showTooltip() {
    const tooltip = $("tooltip");
    const mark = this.#pointer && this.markAt(this.#pointer);
    tooltip.hidden = !mark;
    $("marks").classList.toggle("pointing", Boolean(mark?.open));
    if (!mark) return;
    const [title, detail] = mark.describe();
    fill(tooltip, el("b", title), el("span.soft", detail));
    const [x, y] = this.camera.toScreen(mark);
    const above = y - mark.radius - tooltip.offsetHeight - 8;
    tooltip.style.left = `${clamp(x - tooltip.offsetWidth / 2, 4, this.camera.width - tooltip.offsetWidth - 4)}px`;
    tooltip.style.top = `${above < 4 ? y + mark.radius + 8 : above}px`;
  }
}
