// Run a recording, or an alarm's saved telemetry, through an asset's twin. Nothing live is changed.

import { request } from "twin/api.js";
import { el } from "twin/dom.js";
import { createPlayer } from "twin/player.js";

export async function replayPage(main, parameters, signal) {
  const place = el("div", el("p.card.empty", "Choose a recording to see what an asset's twin makes of it."));
  const asset = el("select", { ariaLabel: "Asset", onchange: upload });
  const file = el("input", { type: "file", ariaLabel: "Recording", onchange: upload });
  main.append(
    el("div.title", el("h1", "Replay"), el("div.tools", el("span.quiet", "Twin of"), asset, file)),
    place,
  );
  let life;
  signal.addEventListener("abort", () => life?.abort());

  async function show(title, path, query, body) {
    life?.abort();
    const { signal } = (life = new AbortController());
    place.replaceChildren(el("p.card.empty", "Replaying…", el("progress")));
    try {
      const playback = await request(path, query, { method: "POST", body, signal });
      place.replaceChildren(createPlayer({ ...playback, file: title }, signal));
    } catch (error) {
      if (!signal.aborted) place.replaceChildren(el("p.card.empty.error", error.message));
    }
  }

  function upload() {
    const [chosen] = file.files;
    if (chosen) show(chosen.name, "replay/upload", { asset: asset.value, name: chosen.name }, chosen);
  }

  const id = parameters.get("alarm");
  if (id) show(`Telemetry of alarm ${id}`, "replay/alarm", { id });
  try {
    file.disabled = true;
    const { assets } = await request("fleet", {}, { signal });
    asset.append(
      ...assets
        .map(({ name }) => name)
        .sort()
        .map((name) => el("option", { value: name }, name)),
    );
    if (parameters.has("asset")) asset.value = parameters.get("asset");
    file.disabled = false;
  } catch (error) {
    place.replaceChildren(el("p.card.empty.error", error.message));
  }
}
