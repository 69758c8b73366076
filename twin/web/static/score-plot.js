// The health score against its threshold: linear up to 1 and logarithmic beyond, where damage takes it.

import { card } from "twin/dom.js";
import { moment, score } from "twin/format.js";
import { COLOURS, createPlot, drawLevel, legend, line } from "twin/plot.js";

function ticks(plot, axis, low, high) {
  if (high < 3) return [0, 0.5, 1, 2].filter((tick) => tick <= high);
  const decades = Array.from({ length: Math.floor(Math.log10(high)) + 1 }, (_, power) => 10 ** power);
  return [0, ...decades, ...(high < 100 ? [3, 30] : [])].filter((tick) => tick <= high).sort((a, b) => a - b);
}

export function scorePlot(scene, signal) {
  const options = {
    height: 170,
    series: [{ ...line(COLOURS.measured, 1.5), fill: "#111c2e0d" }],
    y: { distr: 4, asinh: 0.5, range: (plot, low, high) => [0, Math.max(1.5, 1.4 * high)] },
    yAxis: { splits: ticks, filter: (plot, splits) => splits },
    draw: [(plot) => drawLevel(plot, 1)],
    describe: ({ data }, i) =>
      `${moment(data[0][i])} · ${data[1][i] === null ? "no verdict" : score(data[1][i])}`,
  };
  return createPlot(options, signal, scene);
}

export function scoreCard(scene, signal) {
  const { node, plot } = scorePlot(scene, signal);
  return {
    node: card("Health score", legend({ measured: "score", threshold: "alarm threshold" }), node),
    show: (data) => plot.setData([data.times, data.scores()]),
    seek: () => plot.redraw(false),
  };
}
