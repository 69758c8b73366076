// Natural frequencies, damping, regions and conditions over time, in the layout that trend_view.py writes.

import { card, drawOnChange, el, setText } from "twin/dom.js";
import { moment, number } from "twin/format.js";
import { unpack } from "twin/plot-data.js";
import { COLOURS, createPlot, drawLevel, legend, line } from "twin/plot.js";

const FIGURES = ["raw", "rawLow", "rawHigh", "corrected", "low", "high", "baseline"];
const RAW = "#d97706";
const [BREAK_STEPS, BREAK_SHARE] = [5, 1 / 25];

const key = ({ place, quantity, unit }) => JSON.stringify([place, quantity, unit]);
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const heading = ({ place, quantity, unit, mode }) =>
  `${mode ? capital(place) : place}${quantity && `: ${quantity}`}${unit && ` (${unit})`}`;
const rounded = (series, value) => number(value ?? NaN, series.quantity === "frequency" ? 5 : 3);
const percent = (value) => `${value >= 0.005 ? "+" : ""}${(Math.round(100 * value) / 100).toFixed(2)} %`;

/** Each series gets a column for each figure. A long pause gets a point of its own, which breaks the lines. */
function unpacked({ series, times_s, figures }) {
  const values = unpack(figures);
  const steps = times_s.slice(1).map((time, i) => time - times_s[i]);
  const usual = steps.toSorted((a, b) => a - b)[steps.length >> 1];
  const pause = Math.max(BREAK_STEPS * usual, BREAK_SHARE * (times_s.at(-1) - times_s[0]));
  const points = times_s.flatMap((time, row) => [
    ...(steps[row - 1] > pause ? [[time - usual, NaN]] : []),
    [time, row],
  ]);
  const column = (position, figure) =>
    points.map(([, row]) => {
      const value = values[(row * series.length + position) * FIGURES.length + figure];
      return Number.isFinite(value) ? value : null;
    });
  return {
    times: points.map(([time]) => time),
    series: series.map((each, position) => ({
      ...each,
      ...Object.fromEntries(FIGURES.map((name, figure) => [name, column(position, figure)])),
    })),
  };
}

/** A line begins with a dot, since it may be too short to see. */
function dotted(stroke, width) {
  const filter = ({ data }, i) =>
    data[i].flatMap((value, at) => (value !== null && (data[i][at - 1] ?? null) === null ? [at] : []));
  return { ...line(stroke, width), points: { show: false, filter, size: 5, width: 0, fill: stroke } };
}

function latestTable(series, at, chosen, choose) {
  const latest = (values) => values.findLast((value, i) => i <= at && value !== null) ?? null;
  const cell = (each, text) =>
    el("td.number", el("button", { ariaPressed: String(chosen.includes(key(each))), title: heading(each), onclick: () => choose(each) }, text));
  const amount = (each) => `${rounded(each, latest(each.quantity ? each.corrected : each.raw))} ${each.unit}`;
  const modes = series
    .filter((each) => each.mode && each.quantity === "frequency")
    .toSorted((a, b) => a.mode - b.mode)
    .map((each) => {
      const damping = series.find((other) => other.mode === each.mode && other !== each);
      const change = 100 * ((latest(each.corrected) ?? NaN) / latest(each.baseline) - 1);
      return el(
        "tr",
        el("th", { scope: "row" }, capital(each.place)),
        cell(each, amount(each)),
        el("td.number.quiet", Number.isFinite(change) ? percent(change) : "–"),
        damping ? cell(damping, amount(damping)) : el("td"),
      );
    });
  const row = (each) =>
    el(
      "tr",
      el("th", { scope: "row" }, [each.place, each.quantity].filter(Boolean).join(": ")),
      cell(each, amount(each)),
      el(
        "td.number.quiet",
        { colSpan: 2 },
        each.quantity && [each.low, each.high].map((ends) => rounded(each, latest(ends))).join(" to "),
      ),
    );
  const section = (rows, heads) => {
    const last = heads.length - 1;
    const cells = heads.map((text, i) => el("th.number", { colSpan: i === last ? 3 - last : 1 }, text));
    return rows.length ? [el("thead", el("tr", el("th"), cells)), el("tbody", rows)] : [];
  };
  return [
    ...section(modes, ["Frequency", "From baseline", "Damping"]),
    ...section(series.filter((each) => each.quantity && !each.mode).map(row), ["Change", "95 % interval"]),
    ...section(series.filter((each) => !each.quantity).map(row), ["Condition", ""]),
  ];
}

export function trendCards(scene, tools, signal) {
  let data = { times: [], series: [] };
  let estimate, condition;
  const edge = () => line("transparent", 0.01);
  const main = createPlot(
    {
      height: 170,
      series: [edge(), edge(), { ...line("#64748b", 1), dash: [2, 3] }, dotted(RAW, 1), dotted(COLOURS.predicted, 1.75)],
      bands: [{ series: [1, 2], fill: COLOURS.band }],
      y: {
        range(plot, low, high) {
          const ends = [low, high, ...(estimate?.limits ?? [])].filter(Number.isFinite);
          const [least, most] = ends.length ? [Math.min(...ends), Math.max(...ends)] : [0, 1];
          const margin = 0.1 * (most - least) || 0.01 * Math.abs(most) || 1;
          return [least - margin, most + margin];
        },
      },
      draw: [(plot) => estimate?.limits.forEach((limit) => drawLevel(plot, limit))],
      describe(plot, i) {
        const told = (names) => {
          const [value, low, high] = names.map((name) => rounded(estimate, estimate[name][i]));
          return `${value} ${estimate.unit} (${low} to ${high})`;
        };
        const raw = estimate.mode ? ` · raw ${told(FIGURES.slice(0, 3))}` : "";
        return `${moment(data.times[i])} · ${told(FIGURES.slice(3, 6))}${raw}`;
      },
    },
    signal,
    scene,
  );
  const beneath = createPlot(
    {
      height: 110,
      series: [dotted(COLOURS.measured, 1.25)],
      describe: (plot, i) => `${moment(data.times[i])} · ${number(condition.raw[i] ?? NaN, 4)} ${condition.unit}`,
    },
    signal,
    scene,
  );
  beneath.node.classList.add("low");
  const [title, conditionTitle, keys, table] = ["h3", "h3", "div", "table.figures"].map((each) => el(each));
  const upper = el("div", el("div.card-head", title, keys), main.node);
  const lower = el("div", conditionTitle, beneath.node);
  const drawTable = drawOnChange(table, ([at, chosen]) => latestTable(data.series, at, chosen, choose));
  const nodes = [
    card("Trends", tools, upper, lower),
    card(scene.onSeek ? "Estimates at the playhead" : "Latest estimates", el("span.caption", "corrected; click one to plot it"), el("div.scroll.estimates", table)),
  ];

  function choose(series) {
    if (series.quantity) estimate = series;
    else condition = series;
    draw();
  }

  function seek() {
    const at = data.times.findLastIndex((time) => time <= (scene.playhead ?? Infinity) + 1e-3);
    drawTable([at, [estimate, condition].filter(Boolean).map(key), data.times[at]]);
  }

  function draw() {
    const again = (before, among) => among.find((each) => before && key(each) === key(before)) ?? among[0];
    estimate = again(estimate, data.series.filter((each) => each.quantity));
    condition = again(condition, data.series.filter((each) => !each.quantity));
    [upper.hidden, lower.hidden] = [!estimate, !condition];
    if (estimate) {
      setText(title, heading(estimate));
      const { high, low, baseline, raw, corrected, mode, limits } = estimate;
      main.plot.setData([data.times, high, low, baseline, raw, corrected]);
      keys.replaceChildren(
        legend({
          predicted: "corrected",
          band: "95 %",
          ...(mode && { raw: "raw" }),
          baseline: "baseline",
          ...(limits.length && { threshold: "limit" }),
        }),
      );
    }
    if (condition) {
      setText(conditionTitle, heading(condition));
      beneath.plot.setData([data.times, condition.raw]);
    }
    seek();
  }

  return {
    nodes,
    show(trends) {
      data = unpacked(trends);
      draw();
    },
    seek: () => (main.plot.redraw(false), beneath.plot.redraw(false), seek()),
  };
}
