// All plots of one asset or recording, on one time axis.

import { el } from "twin/dom.js";
import { pictureCards } from "twin/picture.js";
import { PlotData } from "twin/plot-data.js";
import { scoreCard } from "twin/score-plot.js";
import { FORCE_MODES, OUTPUT_MODES, STRESS_MODES, signalCards } from "twin/signal-plots.js";
import { spectrumCard } from "twin/spectrum-plot.js";
import { trendCards } from "twin/trends.js";

/** What a board is built for. A view of another shape needs a new one. */
export function boardShape({ channels, judges, spectra, measured, pictures }) {
  return JSON.stringify([channels, judges, spectra, measured, pictures?.title]);
}

/** `beside` holds the cards for the right of the score and of the spectrum. With no spectrum, the second stays.
 * Any others go beneath the score. */
export function createBoard(view, beside, signal, onSeek) {
  const scene = { window: [0, 1], alarms: [], playhead: undefined, onSeek };
  const channels = view.channels.map((_, i) => i);
  // Without verdicts, sensors are only for show, and need not be there at all.
  const outputs = view.judges || view.measured ? channels.slice(0, view.outputs) : [];
  const measured = ["Measured against predicted", outputs, OUTPUT_MODES];
  const derived = channels.slice(view.outputs);
  const groups =
    view.channels[derived[0]]?.unit === "MPa"
      ? [["Hot-spot stress", derived, STRESS_MODES], measured]
      : [measured, ["Deviatoric force", derived, FORCE_MODES]];
  const pictures = view.pictures && pictureCards(view, scene, signal);
  const score = view.judges && scoreCard(scene, signal);
  const spectrum = view.spectra && spectrumCard(scene, signal);
  const signals = groups
    .filter(([, group]) => group.length)
    .map(([title, group, modes]) => signalCards(title, view, group, modes, scene, signal));
  const trends = view.trends?.series.length > 0 && trendCards(scene, null, signal);
  const parts = [pictures, score, ...signals, spectrum].filter(Boolean);
  return {
    node: el(
      "div.board",
      pictures?.node,
      score && [score.node, beside[0]],
      trends ? trends.nodes : beside.slice(2),
      signals.flatMap((each) => each.nodes),
      spectrum ? [spectrum.node, beside[1]] : el("div.across", beside[1]),
    ),
    /** Show the last `seconds` of a view, or all of it if it is shorter. */
    show(latest, alarms, seconds = Infinity) {
      const data = new PlotData(latest);
      const end = data.times.at(-1) ?? 1;
      const start = latest.starts_s[data.points[0]] ?? 0;
      Object.assign(scene, { window: [Math.max(start, end - seconds), end], alarms });
      parts.forEach((part) => part.show(data));
      if (trends) trends.show(latest.trends);
      return data;
    },
    seek(time) {
      scene.playhead = time;
      parts.forEach((part) => part.seek());
      if (trends) trends.seek();
    },
  };
}
