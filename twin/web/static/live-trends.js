// The trends that the monitor keeps on disk, for one asset.

import { download, poll, request } from "twin/api.js";
import { choice, el } from "twin/dom.js";
import { trendCards } from "twin/trends.js";

const SPANS_S = { "1 h": 3600, "1 d": 86400, "7 d": 604800, "60 d": 5184000, "4 years": 126230400 };

/** `scene.alarms` are shaded. The cards stay hidden until there is a reading. */
export function liveTrends(name, scene, signal) {
  let [seconds] = Object.values(SPANS_S);
  const spans = choice(Object.keys(SPANS_S), (i) => ((seconds = Object.values(SPANS_S)[i]), refresh()));
  const onclick = () => download("trends.csv", { name, seconds }, `${name}-trends.csv`);
  const cards = trendCards(scene, el("div.tools", spans, el("button", { onclick }, "Download CSV")), signal);
  cards.nodes.forEach((node) => (node.hidden = true));
  const refresh = poll(
    async () => {
      const page = await request("trends", { name, seconds }, { signal });
      const end = page.times_s.at(-1) ?? Date.now() / 1000;
      scene.window = [Math.min(page.times_s[0] ?? end, end - 60), end];
      if (page.has_any) cards.nodes.forEach((node) => (node.hidden = false));
      cards.show(page);
      return page;
    },
    5000,
    signal,
  );
  return cards.nodes;
}
