// All plots of one asset or recording, on one time axis.

import { el } from "twin/dom.js";
import { PlotData } from "twin/plot-data.js";
import { scoreCard } from "twin/score-plot.js";
import { FORCE_MODES, OUTPUT_MODES, signalCards } from "twin/signal-plots.js";
import { spectrumCard } from "twin/spectrum-plot.js";

/** `beside` holds the cards for the right of the score and of the spectrum. */
export function createBoard(view, beside, signal, onSeek) {
  const scene = { window: [0, 1], alarms: [], playhead: undefined, onSeek };
  const channels = view.channels.map((_, i) => i);
  const groups = [
    ["Measured against predicted", channels.slice(0, view.outputs), OUTPUT_MODES],
    ["Deviatoric force", channels.slice(view.outputs), FORCE_MODES],
  ];
  const score = scoreCard(scene, signal);
  const spectrum = spectrumCard(scene, signal);
  const signals = groups
    .filter(([, group]) => group.length)
    .map(([title, group, modes]) => signalCards(title, view, group, modes, scene, signal));
  const parts = [score, ...signals, spectrum];
  return {
    node: el(
      "div.board",
      score.node,
      beside[0],
      signals.flatMap((each) => each.nodes),
      spectrum.node,
      beside[1],
    ),
    /** Show the last `seconds` of a view, or all of it if it is shorter. */
    show(latest, alarms, seconds = Infinity) {
      const data = new PlotData(latest);
      const end = data.times.at(-1) ?? 1;
      const start = latest.starts_s[data.points[0]] ?? 0;
      Object.assign(scene, { window: [Math.max(start, end - seconds), end], alarms });
      parts.forEach((part) => part.show(data));
      return data;
    },
    seek(time) {
      scene.playhead = time;
      parts.forEach((part) => part.seek());
    },
  };
}
