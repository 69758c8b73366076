// Live alarms: their buttons, and the page that lists them all.

import { alarmCard } from "twin/alarm-card.js";
import { poll, request } from "twin/api.js";
import { drawOnChange, el, link } from "twin/dom.js";
import { label } from "twin/format.js";

const PAGE = 50;

function acknowledge(alarm, done) {
  const by = el("input", {
    required: true,
    pattern: ".*\\S.*",
    maxLength: 100,
    value: localStorage.getItem("twin-operator"),
  });
  const note = el("input", { maxLength: 1000 });
  const problem = el("p.error");
  async function onsubmit(event) {
    event.preventDefault();
    localStorage.setItem("twin-operator", by.value);
    try {
      await request("acknowledge", { id: alarm.id, by: by.value, note: note.value }, { method: "POST" });
      dialog.close();
      done();
    } catch (error) {
      problem.textContent = error.message;
    }
  }
  const cancel = el("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = el(
    "form",
    { onsubmit },
    el("h2", `${label(alarm.kind)} on ${alarm.asset}`),
    el("p.quiet", "Acknowledging stops the reminders. The alarm stays open until the fault is gone."),
    el("label", "Your name", by),
    el("label", "Note (optional)", note),
    problem,
    el("div.tools", cancel, el("button.primary", "Confirm")),
  );
  const dialog = el("dialog", { onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}

export function liveAlarmCard(alarm, changed, options) {
  const actions = [
    alarm.telemetry &&
      el("a.button", { href: link("replay", { alarm: alarm.id, asset: alarm.asset }) }, "Replay"),
    alarm.state === "firing" &&
      el("button.primary", { onclick: () => acknowledge(alarm, changed) }, "Acknowledge"),
  ];
  return alarmCard(alarm, { actions, ...options });
}

export function alarmsPage(main, parameters, signal) {
  let shown = PAGE;
  const list = el("div.stack");
  const more = el("button", { hidden: true, onclick: () => ((shown += PAGE), refresh()) }, "Show more");
  const draw = drawOnChange(list, (alarms) => {
    if (!alarms.length) return [el("p.card.empty", "No alarm has been raised.")];
    return alarms.map((alarm, i) => {
      const heading = el("a.name", { href: link("asset", { name: alarm.asset }) }, alarm.asset);
      return liveAlarmCard(alarm, refresh, { heading, expanded: i < 3 && alarm.state !== "resolved" });
    });
  });
  main.append(el("div.title", el("h1", "Alarms"), el("span.quiet", "open ones first")), list, more);
  const refresh = poll(
    async () => {
      const page = await request("alarms", {}, { signal });
      draw(page.alarms.slice(0, shown));
      more.hidden = page.alarms.length <= shown;
      return page;
    },
    1000,
    signal,
  );
}
