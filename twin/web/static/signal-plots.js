// One channel, measured against predicted: its peaks over time beside a close-up at the full rate.

import { isOpenAt } from "twin/alarm-card.js";
import { card, choice, el, setText } from "twin/dom.js";
import { instant, moment, number } from "twin/format.js";
import { COLOURS, createPlot, legend, line } from "twin/plot.js";

const edge = () => line("transparent", 0.01);
const shared = { height: 170, bands: [{ series: [1, 2], fill: COLOURS.band }] };

// What a mode shows as the band, the prediction and the measurement.
const VALUES = ["interval", "predicted", "measured"];
const ERRORS = ["errorInterval", null, "error"];
export const OUTPUT_MODES = { Values: VALUES, Error: ERRORS };
// Sensor noise can be a hundred times the force, so the twin's estimate comes first and alone.
export const FORCE_MODES = { Estimate: ["predicted", "predicted", null], "With sensors": VALUES };
export const STRESS_MODES = { Estimate: ["interval", "predicted", null] };

/** `channels` are positions in the view's list of channels. */
export function signalCards(title, view, channels, modes, scene, signal) {
  let data;
  let channel = channels[0];
  let [mode] = Object.values(modes);
  let closeUpEnd;
  const amount = (value) => `${number(value)} ${view.channels[channel].unit}`.trim();

  const peaks = createPlot(
    {
      ...shared,
      series: [
        edge(),
        edge(),
        ...[0, 1].map(() => line(COLOURS.predicted, 1.5)),
        ...[0, 1].map(() => line(COLOURS.measured, 0.9)),
      ],
      describe: ({ data }, i) => {
        const [high, low] = mode[2] ? data.slice(5) : data.slice(3);
        return `${moment(data[0][i])} · ${number(low[i])} to ${amount(high[i])}`;
      },
    },
    signal,
    scene,
  );
  const dots = { paths: () => null, points: { show: true, size: 3, width: 0, fill: COLOURS.measured } };
  const close = createPlot(
    {
      ...shared,
      series: [edge(), edge(), line(COLOURS.predicted), dots],
      describe: ({ data }, i) =>
        mode[2]
          ? `${amount(data[4][i])} · interval ${number(data[2][i])} to ${number(data[1][i])}`
          : amount(data[3][i]),
    },
    signal,
  );
  const [closeTitle, key] = [el("span"), el("div")];

  function showCloseUp(force) {
    const { end, times, measured, predicted, low, high } = data.closeUp(scene.playhead ?? Infinity, channel);
    if (end === closeUpEnd && !force) return;
    closeUpEnd = end;
    const lessPrediction = (values) =>
      values.map((value, i) => (value === null || predicted[i] === null ? null : value - predicted[i]));
    const columns = [high, low, predicted, measured];
    const banded = mode[0] !== "predicted";
    const only = (values) => (banded || values === predicted ? values : values.map(() => null));
    close.plot.setData([times, ...columns.map(mode === ERRORS ? lessPrediction : only)]);
    key.replaceChildren(
      legend(
        mode[2]
          ? { dot: "measured", predicted: "predicted", band: "95 % interval" }
          : { predicted: "the twin's estimate", ...(banded && { band: "95 % interval" }) },
      ),
    );
    setText(closeTitle, !scene.onSeek || !end ? "Latest samples" : `Samples at ${instant(end)}`);
  }

  function show(latest) {
    data = latest;
    const nothing = data.times.map(() => null);
    const ranges = mode.flatMap((name) => (name ? data.range(name, channel) : [nothing, nothing]));
    peaks.plot.setData([data.times, ...ranges]);
    showCloseUp(true);
    markFaults();
  }

  function markFaults() {
    const time = scene.playhead ?? Infinity;
    const faulty = scene.alarms
      .filter((alarm) => alarm.kind === "sensor-fault" && isOpenAt(alarm, time))
      .flatMap((alarm) => alarm.channels);
    [...picker.children].forEach((option, i) => {
      const isFaulty = faulty.includes(view.channels[channels[i]].name);
      option.classList.toggle("faulty", isFaulty);
      setText(option, isFaulty ? `${names[i]} · faulty` : names[i]);
    });
  }

  const names = channels
    .map((i) => view.channels[i])
    .map(({ name, unit }) => (unit ? `${name} (${unit})` : name));
  const pick = (position) => ((channel = channels[position]), show(data));
  const picker =
    names.join("").length <= 48
      ? choice(names, pick)
      : el(
          "select",
          { ariaLabel: "Channel", onchange: () => pick(picker.selectedIndex) },
          names.map((name) => el("option", name)),
        );
  const switcher =
    Object.keys(modes).length > 1 &&
    choice(Object.keys(modes), (position) => ((mode = Object.values(modes)[position]), show(data)));
  return {
    nodes: [card(title, el("div.tools", picker, switcher), peaks.node), card(closeTitle, key, close.node)],
    show,
    seek: () => (peaks.plot.redraw(false), showCloseUp(false), markFaults()),
  };
}
