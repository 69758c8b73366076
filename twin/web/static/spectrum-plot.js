// The STFT map: where in time and frequency the residual differs from the baseline's.

import { RISING, colourBar, shade } from "twin/colours.js";
import { card, el } from "twin/dom.js";
import { moment, number } from "twin/format.js";
import { createPlot, line } from "twin/plot.js";

const DARKEST = 10; // -log10 p

/** One column of pixels for each point that has a spectrum, reaching back over the judged points before it. */
function paint(data) {
  const bands = data.view.bands_hz.map((_, band) => data.evidence(band));
  const scores = data.scores();
  const image = new ImageData(data.times.length || 1, bands.length || 1);
  const sources = [];
  for (let point = data.times.length - 1, source = null; point >= 0; point--) {
    if (bands.some((band) => band[point] !== null)) source = point;
    else if (scores[point] === null) source = null;
    sources[point] = source;
    bands.forEach((band, row) => {
      const offset = 4 * ((bands.length - 1 - row) * image.width + point);
      if (band[source] != null) image.data.set([...shade(RISING, band[source] / DARKEST), 255], offset);
    });
  }
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return { canvas, bands, sources };
}

export function spectrumCard(scene, signal) {
  let data, map;
  const limits = () => {
    const centres = data?.view.bands_hz ?? [];
    const half = centres.length > 1 ? (centres.at(-1) - centres[0]) / (centres.length - 1) / 2 : 0;
    return half
      ? [Math.max(0, centres[0] - half), centres.at(-1) + half]
      : [0, (data?.view.rate_hz ?? 2) / 2];
  };

  function draw(plot) {
    if (!data) return;
    const { ctx, bbox } = plot;
    const x = (time) => Math.max(bbox.left, Math.round(plot.valToPos(time, "x", true)));
    ctx.save();
    ctx.imageSmoothingEnabled = false;
    let left = x(data.view.starts_s[data.points[0]]);
    data.times.forEach((time, point) => {
      if (map.sources[point] === map.sources[point + 1]) return;
      const right = x(time);
      ctx.drawImage(
        map.canvas,
        point,
        0,
        1,
        map.canvas.height,
        left,
        bbox.top,
        Math.max(right - left, right > bbox.left),
        bbox.height,
      );
      left = right;
    });
    ctx.restore();
  }

  function describe(plot, point) {
    const values = map.bands.map((band) => band[map.sources[point]] ?? -1);
    const band = values.indexOf(Math.max(0, ...values));
    const smallest =
      band < 0
        ? "no test"
        : `smallest p ${number(10 ** -values[band], 2)} at ${number(data.view.bands_hz[band], 3)} Hz`;
    return `${moment(data.times[point])} · ${smallest}`;
  }

  const yAxis = { values: (_, ticks) => ticks.map((tick) => `${number(tick)} Hz`) };
  const options = {
    height: 170,
    series: [line("transparent")],
    y: { range: limits },
    yAxis,
    draw: [draw],
    describe,
  };
  const { node, plot } = createPlot(options, signal, scene);
  return {
    node: card(
      "Residual spectrum against the baseline",
      el("div.legend", "p = 1", colourBar(RISING), `1e-${DARKEST}`),
      node,
    ),
    show(latest) {
      data = latest;
      map = paint(data);
      plot.setData([data.times, data.times.map(() => 0)]);
    },
    seek: () => plot.redraw(false),
  };
}
