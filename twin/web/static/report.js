// A report: the fit's summary and a player for each recording, from the data inside the page.

import { card, el } from "twin/dom.js";
import { badge, duration, score } from "twin/format.js";
import { createPlayer } from "twin/player.js";

const { title, summary, recordings } = JSON.parse(document.querySelector("#data").textContent);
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
    el("td.number", `highest score ${score(recording.score)}`),
  ),
);

document.title = `${title} · twin`;
document
  .querySelector("main")
  .append(
    el("div.title", el("h1", title), el("span.quiet", "report")),
    card("The twin", null, el("pre", summary.join("\n"))),
    rows.length > 1 ? card("Recordings", null, el("div.scroll.recordings", el("table", rows))) : "",
    place,
  );
if (recordings.length)
  show(
    Math.max(
      0,
      recordings.findIndex((recording) => recording.alarms.length),
    ),
  );
