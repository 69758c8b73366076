// A back-test's figures, its alarms and its synthetic changes, at the top of a report.

import { card, el, range, tile } from "twin/dom.js";
import { badge, duration, number } from "twin/format.js";

const percent = (share) => (share === null ? "–" : `${number(100 * share, 3)} %`);

function tiles({ hours, alarms, no_verdict_share, coverage }) {
  const damaged = alarms.some((alarm) => alarm.kind === "damage");
  return el(
    "div.tiles",
    tile("History", duration(3600 * hours)),
    tile("Alarms it would have sent", alarms.length, damaged ? "bad" : alarms.length ? "warn" : "plain"),
    tile("Time with no verdict", percent(no_verdict_share)),
    tile("Inside the 95 % intervals", percent(coverage)),
  );
}

function alarmRow({ kind, t, cleared, file, message }) {
  const until = cleared === null ? "never cleared" : `cleared at ${number(cleared)} s`;
  return el(
    "tr",
    el("td", badge(kind)),
    el("td.number", `at ${number(t)} s`),
    el("td.quiet", until),
    el("td.wide", file && el("span.quiet", `${file}: `), message),
  );
}

function injectedRows(injected) {
  const times = injected.map((row) => row.delay ?? row.within);
  const [least, most] = [Math.min(...times) / 2, Math.max(...times) * 1.1];
  const share = (seconds) => Math.log(seconds / least) / Math.log(most / least);
  return injected.map(({ change, size, delay, within, trials }, i) =>
    el(
      "tr",
      el("td.name", change === injected[i - 1]?.change ? "" : change),
      el("td.number", percent(size)),
      delay === null
        ? el("td.quiet", `missed within ${duration(within)}`)
        : el("td", `seen after ${duration(delay)}`),
      el("td.wide", range(0, delay === null ? NaN : share(delay), share(delay ?? within))),
      el("td.number.quiet", `${trials} ${trials === 1 ? "place" : "places"}`),
    ),
  );
}

export function backtestCards(result) {
  const { alarms, injected, notes } = result;
  const method = el("span.quiet", "added to this history; median delays, on a logarithmic scale");
  return [
    tiles(result),
    notes.length && el("section.card.notice", notes.map((note) => el("p", note))),
    alarms.length && card("Alarms", null, el("div.scroll.recordings", el("table", alarms.map(alarmRow)))),
    injected.length && card("Synthetic changes", method, el("div.scroll", el("table", injectedRows(injected)))),
  ].filter(Boolean);
}
