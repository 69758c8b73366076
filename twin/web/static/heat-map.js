// One of a twin's pictures: its rows along the horizontal axis, its columns upwards.

import { RISING, SIGNED, colourBar, shade } from "twin/colours.js";
import { el, setText } from "twin/dom.js";
import { number } from "twin/format.js";
import { unpack } from "twin/plot-data.js";
import { COLOURS, createPlot, line } from "twin/plot.js";

const [STEPS, MISSING] = [127, -128];
const HEIGHT = 260;
const MARGINS = { across: 76, up: 56 };

/** Cells meet halfway between their ticks. */
function edges(ticks) {
  if (ticks.length < 2) return [ticks[0] - 0.5, ticks[0] + 0.5];
  const inner = ticks.slice(1).map((tick, i) => (ticks[i] + tick) / 2);
  return [2 * ticks[0] - inner[0], ...inner, 2 * ticks.at(-1) - inner.at(-1)];
}

/** The end of the colour scale: a round number, so that it seldom moves. */
function scaleEnd({ peak, unit }) {
  if (unit === "%") return 100;
  const decade = 10 ** Math.floor(Math.log10(peak || 1));
  return decade * [1, 1.5, 2, 3, 5, 7.5, 10].find((step) => step * decade >= 0.999999 * peak);
}

function axis({ name, unit }) {
  return {
    label: unit ? `${name} (${unit})` : name,
    labelFont: `12px ${getComputedStyle(document.body).fontFamily}`,
    labelSize: 20,
    incrs: undefined,
    grid: { show: false },
    values: (_, ticks) => ticks.map((tick) => number(tick)),
  };
}

function drawSensors(plot, sensors) {
  const { ctx, bbox } = plot;
  const pixel = devicePixelRatio;
  ctx.font = `${11 * pixel}px ${getComputedStyle(document.body).fontFamily}`;
  Object.assign(ctx, { fillStyle: COLOURS.measured, strokeStyle: "#fff", lineWidth: 3 * pixel });
  Object.assign(ctx, { lineJoin: "round", textAlign: "center", textBaseline: "middle" });
  const taken = [];
  for (const [name, row, column] of sensors) {
    const [x, y] = [plot.valToPos(row, "x", true), plot.valToPos(column, "y", true)];
    ctx.beginPath();
    ctx.arc(x, y, 3 * pixel, 0, 2 * Math.PI);
    ctx.stroke();
    ctx.fill();
    // A name goes above its mark, else below it, else nowhere.
    const half = ctx.measureText(name).width / 2;
    const centre = Math.min(Math.max(x, bbox.left + half), bbox.left + bbox.width - half);
    const isFree = (height) =>
      height > bbox.top &&
      taken.every(
        ([at, up, room]) => Math.abs(at - centre) > room + half || Math.abs(up - height) > 11 * pixel,
      );
    const height = [y - 11 * pixel, y + 12 * pixel].find(isFree);
    if (height === undefined) continue;
    taken.push([centre, height, half + 2 * pixel]);
    ctx.strokeText(name, centre, height);
    ctx.fillText(name, centre, height);
  }
}

/** `layout` is a view's `pictures`, as reel.py writes it. */
export function heatMap(layout, signal) {
  const { rows, columns, signed, unit } = layout;
  const [xs, ys] = [edges(rows.ticks), edges(columns.ticks)];
  const [across, up] = [xs, ys].map((each) => [Math.min(...each), Math.max(...each)]);
  const stops = signed ? SIGNED : RISING;
  let shot, cells, end;

  function valueAt(row, column) {
    const steps = cells[row * columns.ticks.length + column];
    return steps === MISSING ? NaN : (steps / STEPS) * shot.peak;
  }

  function draw(plot) {
    if (!shot) return;
    const { ctx } = plot;
    const [left, top] = Object.entries({ x: xs, y: ys }).map(([scale, each]) =>
      each.map((edge) => Math.round(plot.valToPos(edge, scale, true))),
    );
    ctx.save();
    columns.ticks.forEach((_, column) => {
      const strip = ctx.createLinearGradient(left[0], 0, left.at(-1), 0);
      rows.ticks.forEach((tick, row) => {
        const share = valueAt(row, column) / end;
        const colour = Number.isNaN(share)
          ? "#b8c0cc"
          : `rgb(${shade(stops, signed ? (1 + share) / 2 : share)})`;
        // A field runs smoothly between its stations, however far apart; a map's cells have edges.
        for (const at of signed ? [tick] : [xs[row], xs[row + 1]])
          strip.addColorStop((at - xs[0]) / (xs.at(-1) - xs[0]), colour);
      });
      ctx.fillStyle = strip;
      ctx.fillRect(left[0], top[column], left.at(-1) - left[0], top[column + 1] - top[column]);
    });
    drawSensors(plot, layout.sensors);
    ctx.restore();
  }

  function describe(plot) {
    const within = (each, value) => each.findIndex((edge, i) => (edge - value) * (each[i + 1] - value) <= 0);
    const row = within(xs, plot.posToVal(plot.cursor.left, "x"));
    const column = within(ys, plot.posToVal(plot.cursor.top, "y"));
    if (row < 0 || column < 0) return "";
    const where = (each, i) => `${number(each.ticks[i], 4)} ${each.unit}`;
    return `${where(rows, row)}, ${where(columns, column)} · ${number(valueAt(row, column), 2)} ${unit}`;
  }

  const options = {
    height: HEIGHT,
    series: [line("transparent")],
    x: { range: () => across },
    y: { range: () => up },
    xAxis: { ...axis(rows), space: 50 },
    yAxis: { ...axis(columns), size: 42 },
    draw: [draw],
    describe,
  };
  const { node, plot } = createPlot(options, signal);
  if (rows.unit === columns.unit) {
    const aspect = (across[1] - across[0]) / (up[1] - up[0]);
    node.style.maxWidth = `${MARGINS.across + (HEIGHT - MARGINS.up) * aspect}px`;
  }
  const [lowest, highest, place] = [el("b"), el("b"), el("p.place")];
  return {
    nodes: [node, el("div.legend", lowest, colourBar(stops), highest), place],
    show(latest, wanted) {
      if (wanted.time_s === shot?.time_s && scaleEnd(latest) === end) return;
      [shot, cells, end] = [wanted, unpack(wanted.cells, Int8Array), scaleEnd(latest)];
      setText(lowest, signed ? number(-end) : "0");
      setText(highest, `${number(end)} ${unit}`);
      setText(place, shot.place);
      plot.setData([across, up]);
    },
  };
}
