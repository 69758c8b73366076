// Numbers, times and states as people read them.

import { el } from "twin/dom.js";

const LABELS = {
  damage: "Damage",
  "sensor-fault": "Sensor fault",
  limit: "Limit crossed",
  "no-data": "No data",
  "outside-calibration": "Outside calibration",
  "no-verdict": "No verdict",
  healthy: "Healthy",
};

export const label = (status) => LABELS[status] ?? status;

export function tone(status) {
  return { damage: "bad", healthy: "good", "no-verdict": "idle" }[status] ?? "warn";
}

export const badge = (status) => el(`span.badge.${tone(status)}`, label(status));

/** How an asset stands while these channels are faulty. */
export const without = (channels, isJudged) =>
  `${isJudged ? "monitoring goes on" : "no verdict now"} without ${channels.join(", ")}`;

export const count = (value) => value.toLocaleString("en");

export function score(value) {
  return Number.isFinite(value) ? value.toFixed(value < 10 ? 2 : value < 100 ? 1 : 0) : "–";
}

export function number(value, digits = 6) {
  if (!Number.isFinite(value)) return "–";
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size && (size < 1e-3 || size >= 1e7) ? rounded.toExponential() : String(rounded);
}

/** The largest unit that fits, and its length in seconds. */
export function timeUnit(seconds) {
  const [unit, size] = Object.entries({ d: 86400, h: 3600, min: 60 }).find(([, size]) => seconds >= size) ?? [
    "s",
    1,
  ];
  return [size, unit];
}

export function duration(seconds) {
  const [size, unit] = timeUnit(seconds);
  return `${number(seconds / size, seconds < 1 ? 2 : 3)} ${unit}`;
}

export function ago(seconds) {
  if (seconds === null) return "never";
  return seconds < 2 ? "now" : `${duration(Math.floor(seconds))} ago`;
}

/** Times before 1973 are seconds into a recording; later ones are Unix times. */
export const isDated = (seconds) => seconds > 1e8;

export function moment(seconds) {
  if (!isDated(seconds)) return `${seconds.toFixed(2)} s`;
  return new Date(Math.round(seconds * 1000)).toLocaleString("sv-SE");
}

export const instant = (seconds) => (isDated(seconds) ? clock(seconds, 0.1) : moment(seconds));

export function clock(seconds, step = 1) {
  const text = moment(seconds);
  if (step >= 86400) return text.slice(0, 10);
  if (step >= 6 * 3600) return text.slice(5, 16);
  if (step >= 60) return text.slice(11, 16);
  return text.slice(11) + (step < 1 ? `.${Math.floor(Math.round(seconds * 1000) / 100) % 10}` : "");
}
