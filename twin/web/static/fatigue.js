// Fatigue as tiles and tables. A `fatigue` has the fields of outputs/fatigue.py; damage is Miner's sum.

import { card, el, range, tile } from "twin/dom.js";
import { count, duration, moment, number } from "twin/format.js";

const NOTABLE_SHARE = 0.01;
const MOST_DECADES = 6;
const STATES = { flying: "not landed yet", "cut-short": "data ends in flight" };

export const damage = (value) => (!value ? "0" : value < 0.01 ? value.toExponential(1) : number(value, 2));
const interval = ({ low, high }) => `${damage(low)} to ${damage(high)}`;
export const damageWithInterval = (fatigue) => `${damage(fatigue.damage)} (${interval(fatigue)})`;
const percent = (share) => (share > 0 && share < 0.001 ? "< 0.1 %" : `${(100 * share).toFixed(1)} %`);
const megapascals = (pascals) => `${number(pascals / 1e6, 3)} MPa`;
const shareTone = (share) => (share >= NOTABLE_SHARE ? "warn" : "plain");

const flyingHours = (hours) =>
  hours >= 1e6 ? "over 1,000,000 h" : `${count(Number(hours.toPrecision(2)))} h`;

export function fatigueTiles(fatigue) {
  const { flights, hours, high, outside_share: outside, missing_share: missing } = fatigue;
  const worn = high >= 1 ? "bad" : "plain";
  return el(
    "div.tiles.wide-tiles",
    tile("Fatigue damage", `${damage(fatigue.damage)} of 1`, worn, `95 %: ${interval(fatigue)}`),
    high > 0 &&
      tile("Life at this usage", flyingHours(hours / high), "plain", "of a sound part; the low end"),
    tile("Flown", duration(3600 * hours), "plain", `${count(flights)} flight${flights === 1 ? "" : "s"}`),
    tile("Peak stress", megapascals(fatigue.peak_stress_pa), "plain", "at the hot spot"),
    tile("Outside the envelope", percent(outside), shareTone(outside), "of the time: extrapolated"),
    tile("Missing data", percent(missing), shareTone(missing), "of the time: no cycles counted"),
  );
}

/** Rows are [name, fatigue]. The intervals share a logarithmic axis of whole decades. */
function table(head, rows, counted) {
  const worn = rows.map(([, each]) => each).filter((each) => each.high > 0);
  const last = Math.ceil(Math.log10(Math.max(...worn.map((each) => each.high))));
  const lowest = Math.floor(Math.log10(Math.min(...worn.map((each) => each.low))));
  const first = Math.min(Math.max(lowest, last - MOST_DECADES), last - 1);
  const place = (value) => (Math.log10(value) - first) / (last - first);
  const axis = worn.length > 0 && [`1e${first}`, "logarithmic", `1e${last}`].map((text) => el("span", text));
  const numbers = (...texts) => texts.map((text) => text && el("th.number", text));
  const heads = el(
    "tr",
    el("th", head),
    numbers("Fatigue damage", "95 % interval"),
    el("th", el("div.ends", axis)),
    numbers(counted && "Flights", "Flown", "Peak stress", "Outside", "Missing"),
  );
  const body = rows.map(([name, each]) =>
    el(
      "tr",
      el("th", { scope: "row" }, name),
      el("td.number", el("b", damage(each.damage))),
      el("td.number.quiet", interval(each)),
      el("td.wide", each.high > 0 && range(place(each.low), place(each.damage), place(each.high))),
      counted && el("td.number", count(each.flights)),
      el("td.number", duration(3600 * each.hours)),
      el("td.number", megapascals(each.peak_stress_pa)),
      [each.outside_share, each.missing_share].map((share) =>
        el(`td.number.${shareTone(share)}`, percent(share)),
      ),
    ),
  );
  return el("div.scroll", el("table.figures", el("thead", heads), el("tbody", body)));
}

/** Of `{name, href, fatigue}`, the highest median first. */
export function ranking(airframes) {
  const rows = airframes
    .toSorted((a, b) => b.fatigue.damage - a.fatigue.damage)
    .map(({ name, href, fatigue }) => [href ? el("a", { href }, name) : name, fatigue]);
  return table("Airframe", rows, true);
}

/** With `onSeek`, a flight's start is a button that goes there. */
export function flightsCard(title, flights, onSeek) {
  const rows = flights.map((flight) => {
    const text = moment(flight.start_s);
    const start = onSeek ? el("button", { onclick: () => onSeek(flight.start_s) }, text) : text;
    return [[start, " ", flight.state in STATES && el("span.tag", STATES[flight.state])], flight];
  });
  return card(title, null, table("Start", rows, false));
}
