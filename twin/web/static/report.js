// A report: the fit's summary and a player for each recording, from the data inside the page.

import { backtestCards } from "twin/backtest.js";
import { card, el } from "twin/dom.js";
import { damageWithInterval } from "twin/fatigue.js";
import { badge, duration, score } from "twin/format.js";
import { createPlayer } from "twin/player.js";

const { title, summary, fatigue, backtest, recordings } = JSON.parse(
  document.querySelector("#data").textContent,
);
const place = el("div");
let life;

function show(position) {
  life?.abort();
  life = new AbortController();
  rows.forEach((row, i) => row.classList.toggle("chosen", i === position));
  place.replaceChildren(createPlayer(recordings[position], life.signal));
}

const rows = recordings.map((recording, i) =>
  el(
    "tr",
    el("td.wide", el("button.name", { onclick: () => show(i) }, recording.file)),
    el("td", badge(recording.verdict)),
    el("td.number", duration(recording.seconds)),
    recording.view.judges && el("td.number", `highest score ${score(recording.score)}`),
    fatigue && el("td.number", `fatigue damage ${damageWithInterval(recording.fatigue)}`),
  ),
);
const total =
  fatigue && el("span.quiet", `if one airframe flew them all: fatigue damage ${damageWithInterval(fatigue)}`);
const twin = card("The twin", null, el("pre", summary.join("\n")));
const listed =
  rows.length > 1 ? card("Recordings", total, el("div.scroll.recordings", el("table", rows))) : "";

document.title = `${title} · twin`;
document
  .querySelector("main")
  .append(
    el("div.title", el("h1", title), el("span.quiet", fatigue ? "flight report" : "report")),
    ...(backtest ? backtestCards(backtest) : []),
    ...(fatigue ? [listed, place, twin] : [twin, listed, place]),
  );
if (recordings.length)
  show(
    Math.max(
      0,
      recordings.findIndex((recording) => recording.alarms.length),
    ),
  );
