// What a twin infers over a surface: now or at the playhead, at its worst, and the sensors at that moment.

import { card, drawOnChange, el, range, setText } from "twin/dom.js";
import { instant, number } from "twin/format.js";
import { heatMap } from "twin/heat-map.js";
import { legend } from "twin/plot.js";

/** The track is three intervals wide, so that every sensor's interval is its middle third. */
function readingRow({ name, unit }, [measured, , low, high]) {
  const share = measured === null || low === null ? NaN : (1 + (measured - low) / (high - low)) / 3;
  return el(
    "tr",
    el("th", { scope: "row" }, name),
    el("td.wide", low !== null && range(1 / 3, share, 2 / 3, Math.abs(share - 0.5) > 1 / 6 ? "beyond" : "")),
    el("td.number", `${number(measured, 4)} ${unit}`),
    el("td.number.quiet", `${number(low, 4)} to ${number(high, 4)}`),
  );
}

export function pictureCards(view, scene, signal) {
  let { pictures } = view;
  const [present, worst] = [0, 1].map(() =>
    heatMap({ ...pictures, sensors: view.measured ? pictures.sensors : [] }, signal),
  );
  const [presentTime, worstTime, table] = ["span.caption", "span.caption", "table.figures"].map((each) =>
    el(each),
  );
  const drawReadings = drawOnChange(table, (readings) =>
    readings.map((reading, i) => readingRow(view.channels[i], reading)),
  );
  const goTo = scene.onSeek && el("button", { onclick: () => scene.onSeek(pictures.worst.time_s) }, "Go to");

  function seek() {
    const distance = (shot) => Math.abs(shot.time_s - scene.playhead);
    const shot = pictures.shots.reduce((best, each) => (distance(best) < distance(each) ? best : each));
    present.show(pictures, shot);
    setText(presentTime, `${scene.onSeek ? "near the playhead" : "latest"}: ${instant(shot.time_s)}`);
    drawReadings(shot.readings);
  }

  const key = legend({ dot: "measured", band: "95 % interval" });
  return {
    node: el(
      "div.pictures.across",
      card(pictures.title, presentTime, present.nodes),
      card(
        scene.onSeek ? "At the worst moment" : "Worst lately",
        el("div.tools", worstTime, goTo),
        worst.nodes,
      ),
      view.measured && card("Sensors against their intervals", key, el("div.scroll.readings", table)),
    ),
    show(data) {
      ({ pictures } = data.view);
      worst.show(pictures, pictures.worst);
      setText(worstTime, instant(pictures.worst.time_s));
      seek();
    },
    seek,
  };
}
