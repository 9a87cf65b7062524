// Shapes for the map's layers.

import { colour } from "./dom.js";

const INK = colour("night");
const FONT = `700 11px ${getComputedStyle(document.body).fontFamily}`;

export function disc(pen, [x, y], radius, fill, opacity) {
  Object.assign(pen, { fillStyle: fill, globalAlpha: opacity });
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

export function ring(pen, [x, y], radius, stroke, opacity) {
  Object.assign(pen, { strokeStyle: stroke, globalAlpha: opacity, lineWidth: 1.25 });
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.stroke();
}

export function diamond(pen, [x, y], radius, stroke) {
  Object.assign(pen, { strokeStyle: stroke, globalAlpha: 1, lineWidth: 2.5, lineJoin: "round" });
  pen.beginPath();
  for (const [right, down] of [
    [1, 0],
    [0, 1],
    [-1, 0],
    [0, -1],
  ])
    pen.lineTo(x + radius * right, y + radius * down);
  pen.closePath();
  pen.stroke();
}

/** A disc with a dark rim, which keeps it apart from those it overlaps, and perhaps a number. */
export function badge(pen, at, radius, fill, opacity, text = "") {
  disc(pen, at, radius + 1.5, INK, opacity);
  disc(pen, at, radius, fill, opacity);
  Object.assign(pen, { fillStyle: INK, font: FONT, textAlign: "center" });
  pen.fillText(text, at[0], at[1] + 4);
}
