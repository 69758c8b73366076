// Colour scales. Each darkens steadily away from zero, so it also reads without hue.

import { el } from "twin/dom.js";

export const RISING = [
  [241, 245, 250],
  [214, 226, 243],
  [253, 205, 120],
  [240, 110, 50],
  [190, 24, 60],
  [80, 10, 60],
];
// Blue against orange stays distinct under every common colour blindness.
export const SIGNED = [
  [10, 48, 110],
  [42, 116, 190],
  [150, 195, 228],
  [247, 247, 245],
  [250, 190, 115],
  [214, 104, 20],
  [112, 42, 6],
];

/** Red, green and blue at a share of the way along a scale. */
export function shade(stops, share) {
  const position = Math.min(Math.max(share, 0), 0.999) * (stops.length - 1);
  const [from, to] = stops.slice(Math.floor(position));
  return from.map((value, i) => value + (to[i] - value) * (position % 1));
}

export function colourBar(stops) {
  const bar = el("i.scale");
  bar.style.background = `linear-gradient(90deg, ${stops.map((stop) => `rgb(${stop})`)})`;
  return bar;
}
