// A replayed recording with play, pause and seek, for the replay page and for reports.

import { alarmCard, isOpenAt } from "twin/alarm-card.js";
import { createBoard } from "twin/board.js";
import { card, choice, drawOnChange, el, facts, setText } from "twin/dom.js";
import { fatigueTiles, flightsCard } from "twin/fatigue.js";
import { badge, duration, instant, number, score, without } from "twin/format.js";

const LISTED_ALARMS = 100;

export function createPlayer(playback, signal) {
  const { view, alarms } = playback;
  const [now, reading, position] = ["dl", "div.reading", "span.position"].map((each) => el(each));
  const about = facts({
    Length: duration(playback.seconds),
    "Sample rate": `${number(view.rate_hz, 6)} Hz`,
    ...(view.judges
      ? { "Highest score": score(playback.score) }
      : { "Verdicts on damage": "none: the model has no baseline of healthy data" }),
    Alarms: String(alarms.length),
    "Each point is the peak of": duration(view.row_s),
  });
  const beside = [card("At the playhead", null, reading, now), card("Recording", null, el("dl", about))];
  const board = createBoard(view, beside, signal, seek);
  const data = board.show(view, alarms);
  const scores = data.scores();
  const [start, end] = [view.starts_s[0] ?? 0, view.ends_s.at(-1) ?? 0];

  let time, frame, lastMs;
  // The slowest speed plays any recording within half an hour.
  const slowest = 10 ** Math.max(0, Math.ceil(Math.log10((end - start) / 1800)));
  const factors = [slowest, 10 * slowest, 100 * slowest];
  let speed = slowest;
  const button = el("button.primary.play", { onclick: () => (frame ? pause() : play()) }, "Play");
  const slider = el("input", { type: "range", min: 0, max: end - start, step: "any", ariaLabel: "Position" });
  slider.oninput = () => seek(start + slider.valueAsNumber);
  const drawReading = drawOnChange(reading, ([status, value]) => [el("b", value), badge(status)]);
  const drawNow = drawOnChange(now, facts);

  function seek(wanted) {
    time = Math.min(Math.max(wanted, start), end);
    slider.value = time - start;
    setText(position, `${(time - start).toFixed(1)} / ${(end - start).toFixed(1)} s`);
    const value = scores[data.times.findLastIndex((each) => each <= time + 1e-5)] ?? null;
    const open = alarms.filter((alarm) => isOpenAt(alarm, time));
    const worst = open.find((alarm) => alarm.kind === "damage") ?? open[0];
    drawReading([worst?.kind ?? (value === null ? "no-verdict" : "healthy"), score(value)]);
    const faulty = open.find((alarm) => alarm.kind === "sensor-fault")?.channels;
    drawNow({
      Time: instant(time),
      "Open alarms": String(open.length),
      ...(faulty?.length && { Sensors: without(faulty, value !== null) }),
    });
    board.seek(time);
  }

  function advance(nowMs) {
    seek(time + (speed * (nowMs - (lastMs ?? nowMs))) / 1000);
    lastMs = nowMs;
    if (time < end) frame = requestAnimationFrame(advance);
    else pause();
  }

  function play() {
    if (time >= end) seek(start);
    button.textContent = "Pause";
    frame = requestAnimationFrame(advance);
  }

  function pause() {
    cancelAnimationFrame(frame);
    frame = lastMs = undefined;
    button.textContent = "Play";
  }

  signal.addEventListener("abort", pause);
  seek(end);
  const speeds = choice(
    factors.map((each) => `${each}×`),
    (i) => (speed = factors[i]),
  );
  const cards = alarms.slice(0, LISTED_ALARMS).map((alarm, i) => {
    const actions = [el("button", { onclick: () => seek(alarm.time) }, "Go to")];
    return alarmCard(alarm, { actions, expanded: i === 0 });
  });
  return el(
    "div.stack",
    el("div.title", el("h2.file", playback.file), badge(playback.verdict)),
    view.wears &&
      (playback.flights.length
        ? fatigueTiles(playback.fatigue)
        : el("p.card.notice", "No flight was found in this recording, so no fatigue was counted.")),
    playback.warnings.length > 0 &&
      el(
        "div.card.notice",
        playback.warnings.map((warning) => el("p", warning)),
      ),
    playback.flights.length > 0 && flightsCard("Flights", playback.flights, seek),
    cards[0],
    el("div.card.transport", button, slider, position, speeds),
    board.node,
    cards.slice(1),
  );
}
