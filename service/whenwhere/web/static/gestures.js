// Dragging, pinching, the wheel and the keys.

const CLICK_SLOP_PX = 5;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOM_KEYS = { "+": 1, "=": 1, "-": -1 };

export function followGestures(canvas, map) {
  const { camera } = map;
  const pointers = new Map();
  let travelled = 0;

  const shifted = (right, down) => camera.toWorld(camera.width / 2 + right, camera.height / 2 + down);
  const spread = () => {
    const [a, b] = pointers.values();
    return Math.hypot(a[0] - b[0], a[1] - b[1]) || 1;
  };

  canvas.onpointerdown = (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    travelled = pointers.size ? Infinity : 0;
    pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
  };

  canvas.onpointermove = ({ pointerId, offsetX, offsetY }) => {
    const last = pointers.get(pointerId);
    if (!last) return map.hover([offsetX, offsetY]);
    const [right, down] = [offsetX - last[0], offsetY - last[1]];
    const before = pointers.size === 2 && spread();
    pointers.set(pointerId, [offsetX, offsetY]);
    travelled += Math.hypot(right, down);
    if (travelled <= CLICK_SLOP_PX) return;
    map.steer(shifted(-right / pointers.size, -down / pointers.size));
    if (before) {
      const [a, b] = pointers.values();
      map.steer(camera.zoomed(Math.log2(spread() / before), (a[0] + b[0]) / 2, (a[1] + b[1]) / 2));
    }
  };

  canvas.onpointerup = canvas.onpointercancel = ({ pointerId }) => pointers.delete(pointerId);
  canvas.onpointerleave = () => map.hover(null);
  canvas.onclick = ({ offsetX, offsetY }) => travelled <= CLICK_SLOP_PX && map.markAt([offsetX, offsetY])?.open?.();
  canvas.ondblclick = ({ offsetX, offsetY }) => map.visit(camera.zoomed(1, offsetX, offsetY));

  canvas.onwheel = (event) => {
    event.preventDefault();
    // A pinch on a trackpad arrives as small wheel steps with Ctrl held.
    const levels = -event.deltaY * (event.deltaMode ? 0.15 : event.ctrlKey ? 0.015 : 0.004);
    map.steer(camera.zoomed(levels, event.offsetX, event.offsetY));
  };

  canvas.onkeydown = (event) => {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || !(key in ARROWS || key in ZOOM_KEYS)) return;
    event.preventDefault();
    map.visit(key in ARROWS ? shifted(...ARROWS[key].map((step) => 120 * step)) : camera.zoomed(ZOOM_KEYS[key]));
  };
}
