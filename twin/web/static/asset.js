// One live asset: its open alarms, its plots and the state of its stream.

import { liveAlarmCard } from "twin/alarms.js";
import { poll, request } from "twin/api.js";
import { boardShape, createBoard } from "twin/board.js";
import { card, choice, drawOnChange, el, facts } from "twin/dom.js";
import { fatigueTiles, flightsCard } from "twin/fatigue.js";
import { ago, badge, count, duration, number, score, without } from "twin/format.js";
import { liveTrends } from "twin/live-trends.js";
import { scorePlot } from "twin/score-plot.js";

const LONG_SPANS_S = [3600, 86400, 30 * 86400];

/** Each peak as a level over its own stretch of time, with a break where stretches had no verdict. */
function steps(starts, peaks) {
  const width = starts.length > 1 ? Math.min(...starts.slice(1).map((start, i) => start - starts[i])) : 1;
  const points = starts.flatMap((start, i) => [
    ...(start - starts[i - 1] > width ? [[start - width / 2, null]] : []),
    [start, peaks[i]],
    [start + 0.999 * width, peaks[i]],
  ]);
  return [points.map(([time]) => time), points.map(([, peak]) => peak)];
}

/** The peaks that the monitor keeps on disk, which outlast a restart. */
function longTermCard(name, signal) {
  const scene = { window: [0, 1], alarms: [] };
  const { node, plot } = scorePlot(scene, signal);
  let [seconds] = LONG_SPANS_S;
  const refresh = poll(
    async () => {
      const page = await request("scores", { name, seconds }, { signal });
      const [times, scores] = steps(page.times_s, page.scores);
      const end = times.at(-1) ?? Date.now() / 1000;
      scene.window = [Math.min(times[0] ?? end, end - 60), end];
      plot.setData([times, scores]);
      return page;
    },
    5000,
    signal,
  );
  const spans = choice(LONG_SPANS_S.map(duration), (i) => ((seconds = LONG_SPANS_S[i]), refresh()));
  return card("Score history", spans, node);
}

function streamFacts(asset) {
  return facts({
    "Last data": ago(asset.quiet_s),
    "Sample rate": `${number(asset.rate_hz, 6)} Hz`,
    "Samples seen": count(asset.samples),
    ...Object.fromEntries(
      asset.conditions.map(({ name, value, unit, age_s }) => [
        `Condition: ${name}`,
        value === null ? "no value yet, so no verdict" : `${number(value, 4)} ${unit}, ${ago(age_s)}`,
      ]),
    ),
    Gaps: `${count(asset.gaps)} (${count(asset.lost_samples)} samples)`,
    "Messages rejected": `${count(asset.rejected)} of ${count(asset.messages)}`,
    ...(asset.false_alarm_hours
      ? { "False-alarm budget": `one in ${number(asset.false_alarm_hours)} h` }
      : { "Verdicts on damage": "none: the model has no baseline of healthy data" }),
    ...(asset.backlog_samples > asset.rate_hz && {
      "Waiting to be judged": duration(asset.backlog_samples / asset.rate_hz),
    }),
    ...(asset.problem && { "Latest problem": asset.problem }),
  });
}

export function assetPage(main, parameters, signal) {
  const name = parameters.get("name") ?? "";
  const trendScene = { window: [0, 1], alarms: [] };
  let span = 0;
  let board, drawnShape, boardLife;
  const [state, tools, open, worn, place, flown, past, stream] = [
    "span.state",
    "div.tools",
    "div.stack",
    "div.stack",
    "div",
    "div.stack",
    "div.stack",
    "dl",
  ].map((each) => el(each));
  const drawState = drawOnChange(state, ([status, value, flying, sensors]) => [
    badge(status),
    value ? el("span.quiet", `score ${value}`) : "",
    sensors ? el("span.tag.faulty", sensors) : "",
    flying ? el("span.tag", "in flight") : "",
  ]);
  const drawWorn = drawOnChange(worn, (fatigue) => (fatigue ? [fatigueTiles(fatigue)] : []));
  const drawFlown = drawOnChange(flown, (flights) =>
    flights.length ? [flightsCard("Latest flights", flights)] : [],
  );
  const drawOpen = drawOnChange(open, (alarms) => alarms.map((alarm) => liveAlarmCard(alarm, refresh)));
  const drawPast = drawOnChange(past, (alarms) =>
    alarms.map((alarm) => liveAlarmCard(alarm, refresh, { expanded: false })),
  );
  const drawStream = drawOnChange(stream, streamFacts);
  main.append(el("div.title", el("h1", name), state, tools), open, worn, place, flown, past);
  signal.addEventListener("abort", () => boardLife?.abort());

  function draw({ asset, alarms, flights, view }) {
    drawState([
      asset.status,
      view.judges && score(asset.score),
      asset.flying && asset.status !== "no-data",
      asset.faulty_channels.length > 0 && without(asset.faulty_channels, asset.score !== null),
    ]);
    trendScene.alarms = alarms;
    drawWorn(asset.fatigue);
    drawFlown(flights);
    drawOpen(alarms.filter((alarm) => alarm.state !== "resolved"));
    drawPast(alarms.filter((alarm) => alarm.state === "resolved"));
    drawStream(asset);
    if (!board) tools.append(choice(view.spans_s.map(duration), (i) => ((span = i), refresh())));
    // The channels are known once data has come, and can change with a new baseline.
    const shape = boardShape(view);
    if (shape !== drawnShape) {
      drawnShape = shape;
      boardLife?.abort();
      boardLife = new AbortController();
      board = createBoard(
        view,
        [
          view.judges && longTermCard(name, boardLife.signal),
          card("Stream", null, stream),
          ...(view.judges ? liveTrends(name, trendScene, boardLife.signal) : []),
        ],
        boardLife.signal,
      );
      place.replaceChildren(board.node);
    }
    board.show(view, alarms, view.spans_s[span]);
  }

  const refresh = poll(
    async () => {
      const page = await request("asset", { name, span }, { signal });
      draw(page);
      return page;
    },
    400,
    signal,
  );
}
