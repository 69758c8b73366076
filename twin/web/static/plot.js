// What all plots share: uPlot set up to follow its container, with our axes, alarm shading and playhead.

import { el } from "twin/dom.js";
import { clock, isDated, number, timeUnit, tone } from "twin/format.js";

export const COLOURS = { measured: "#111c2e", predicted: "#2f7df6", band: "#2f7df640", bad: "#dc2626" };
const SHADES = { bad: "#dc262612", warn: "#d9770618" };
const AXIS = {
  stroke: "#64748b",
  font: `11px ${getComputedStyle(document.body).fontFamily}`,
  grid: { stroke: "#eef1f6", width: 1 },
  ticks: { show: false },
};
const TIME_STEPS_S = [
  1e-5,
  1e-4,
  2e-4,
  5e-4,
  0.001,
  0.002,
  0.005,
  0.01,
  0.02,
  0.05,
  0.1,
  0.2,
  0.5,
  1,
  2,
  5,
  10,
  15,
  30,
  60,
  120,
  300,
  600,
  1800,
  ...[1, 2, 6, 12, 24, 48, 168, 720, 2160, 8760].map((hours) => hours * 3600),
];

export const line = (stroke, width = 1.25) => ({ stroke, width, points: { show: false }, pxAlign: 0 });

export function legend(entries) {
  return el(
    "div.legend",
    Object.entries(entries).map(([key, text]) => el(`span.key-${key}`, text)),
  );
}

/**
 * `scene` holds what the time plots share: window, alarms, playhead and onSeek.
 * Without it the plot is a close-up, whose x axis is seconds before its end, unless `xAxis` says otherwise.
 */
export function createPlot(
  { height, series, bands, x = {}, xAxis = {}, y = {}, yAxis = {}, draw = [], describe },
  signal,
  scene,
) {
  const tip = el("div.tip");
  const node = el("div.plot", tip);
  const options = {
    width: 400,
    height,
    padding: [10, 14, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false }, sync: scene && { key: "time" } },
    scales: { x: { time: false, ...(scene && { range: () => scene.window }), ...x }, y },
    axes: [
      { ...AXIS, size: 26, space: 80, incrs: TIME_STEPS_S, values: timeLabels, ...xAxis },
      { ...AXIS, size: 58, space: 26, values: (_, ticks) => ticks.map((tick) => number(tick, 7)), ...yAxis },
    ],
    series: [{}, ...series],
    bands,
    hooks: {
      drawClear: scene ? [(plot) => shadeAlarms(plot, scene)] : [],
      draw: scene ? [...draw, (plot) => drawMarks(plot, scene)] : draw,
      setData: [(plot) => node.classList.toggle("waiting", !plot.data[0].length)],
      setCursor: [
        (plot) => (tip.textContent = plot.cursor.idx == null ? "" : describe(plot, plot.cursor.idx)),
      ],
    },
  };
  const plot = new uPlot(options, [[], ...series.map(() => [])], node);
  plot.over.addEventListener("click", (event) => scene?.onSeek?.(plot.posToVal(event.offsetX, "x")));
  const observer = new ResizeObserver(
    () => node.clientWidth && plot.setSize({ width: node.clientWidth, height }),
  );
  observer.observe(node);
  signal.addEventListener("abort", () => (observer.disconnect(), plot.destroy()));
  return { node, plot };
}

/** A threshold or a limit. */
export function drawLevel(plot, value) {
  const { ctx, bbox } = plot;
  const y = Math.round(plot.valToPos(value, "y", true));
  ctx.save();
  Object.assign(ctx, { strokeStyle: COLOURS.bad, lineWidth: devicePixelRatio });
  ctx.setLineDash([5 * devicePixelRatio, 4 * devicePixelRatio]);
  ctx.stroke(new Path2D(`M${bbox.left} ${y + 0.5}h${bbox.width}`));
  ctx.restore();
}

function timeLabels(plot, ticks, axis, space, step) {
  const inMilliseconds = ticks.every((tick) => Math.abs(tick) < 0.5);
  const [size, unit] = inMilliseconds ? [1e-3, "ms"] : timeUnit(step);
  return ticks.map((tick) => (isDated(tick) ? clock(tick, step) : `${number(tick / size, 8)} ${unit}`));
}

/** Fill the plot's whole height between two times, at least `minimum` pixels wide. */
function fillTimes(plot, from, to, colour, minimum = 0) {
  const { left, top, width, height } = plot.bbox;
  const [start, end] = [from, to].map((time) => plot.valToPos(time, "x", true));
  if (!(end >= left && start <= left + width)) return;
  const x = Math.max(start, left);
  plot.ctx.save();
  plot.ctx.fillStyle = colour;
  plot.ctx.fillRect(x, top, Math.max(Math.min(end, left + width) - x, minimum * devicePixelRatio), height);
  plot.ctx.restore();
}

function shadeAlarms(plot, { alarms, window }) {
  for (const alarm of alarms)
    fillTimes(plot, alarm.time, alarm.cleared ?? window[1], SHADES[tone(alarm.kind)]);
}

function drawMarks(plot, { alarms, window, playhead }) {
  for (const { time, kind } of alarms)
    fillTimes(plot, time, time, kind === "damage" ? COLOURS.bad : "#d97706", 1.5);
  if (playhead === undefined) return;
  fillTimes(plot, playhead, window[1], "#ffffff70");
  fillTimes(plot, playhead, playhead, COLOURS.measured, 1.5);
}
