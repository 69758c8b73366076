// One alarm with its evidence, live or from a replay.

import { el, tile } from "twin/dom.js";
import { badge, duration, moment, number, score, tone } from "twin/format.js";

const SHOWN_SHIFTS = 3;

export const isOpenAt = (alarm, time) =>
  alarm.time <= time + 1e-5 && !(alarm.cleared !== null && alarm.cleared <= time);

function amount({ value, low, high }, unit) {
  const signed = (each) => `${each > 0 ? "+" : ""}${number(each, 3)}`;
  return [`${signed(value)} ${unit}`, `95 %: ${signed(low)} to ${signed(high)}`];
}

function diagnosisTiles({ place, shifts, trend, per_hour, since_time, time }) {
  const figure = (label, [value, detail]) => tile(label, value, "plain", detail);
  return el(
    "div.tiles.diagnosis",
    tile("Where", place),
    shifts
      .slice(0, SHOWN_SHIFTS)
      .map((shift) => figure(shift.place === place ? shift.quantity : `${shift.place}: ${shift.quantity}`, amount(shift.size, shift.unit))),
    tile("Since about", moment(since_time), "plain", `as of ${moment(time)}`),
    tile("Trend", trend, "plain", per_hour && trend !== "steady" && amount(per_hour, `${shifts[0].unit} an hour`).join(", ")),
  );
}

function evidenceRow(seen) {
  const value = seen.score ?? Infinity;
  const bar = el(value >= 1 ? "i.over" : "i");
  // The threshold is the mark at the middle; beyond it the bar approaches the end without reaching it.
  bar.style.width = `${100 - 100 / (1 + Math.max(value, 0))}%`;
  return el(
    "tr",
    el("th", { scope: "row" }, seen.test),
    el("td", el("div.meter", { title: "The mark is this test's threshold" }, bar)),
    el("td.number", value === Infinity ? "∞" : `${score(value)} ×`),
    el("td.number.quiet", duration(seen.seconds)),
    el("td", { title: seen.channels.join(", ") }, seen.channels.join(", ")),
    el("td.quiet.wide", seen.detail),
  );
}

function story(alarm) {
  const parts = [`Raised ${moment(alarm.time)}`];
  if (alarm.updated_time) parts.push(`changed ${moment(alarm.updated_time)}`);
  if (alarm.acknowledged_by)
    parts.push(`acknowledged by ${alarm.acknowledged_by} ${moment(alarm.acknowledged_at)}`);
  if (alarm.note) parts.push(`“${alarm.note}”`);
  if (alarm.silenced_until > Date.now() / 1000) parts.push(`silenced until ${moment(alarm.silenced_until)}`);
  if (alarm.cleared !== null) parts.push(`resolved ${moment(alarm.cleared)}`);
  if (alarm.resolved_by) parts.push(`new baseline by ${alarm.resolved_by}`);
  return parts.join(" · ");
}

export function alarmCard(alarm, { heading, actions = [], expanded = true }) {
  const head = el(
    "div.alarm-head",
    badge(alarm.kind),
    heading,
    alarm.kind === "sensor-fault" && alarm.channels.map((name) => el("span.tag.faulty", name)),
    alarm.severity === "critical" && el("span.tag.critical", "critical"),
    alarm.state && el("span.tag", alarm.state),
    el("span.quiet", story(alarm)),
    el("div.tools", actions),
  );
  const evidence = el(
    "details",
    { open: expanded },
    el("summary", "Evidence"),
    el("div.scroll", el("table", alarm.evidence.map(evidenceRow))),
  );
  return el(
    `article.card.alarm.${alarm.state === "resolved" ? "idle" : tone(alarm.kind)}`,
    head,
    el("p", alarm.diagnosis?.message ?? (alarm.message || alarm.channels.join(", "))),
    alarm.diagnosis && diagnosisTiles(alarm.diagnosis),
    alarm.evidence.length > 0 && evidence,
  );
}
