// The live dashboard: shows the page that the address names.

import { alarmsPage } from "twin/alarms.js";
import { assetPage } from "twin/asset.js";
import { el } from "twin/dom.js";
import { fleetPage } from "twin/fleet.js";
import { replayPage } from "twin/replay.js";

const PAGES = new Map(
  Object.entries({ fleet: fleetPage, asset: assetPage, alarms: alarmsPage, replay: replayPage }),
);
const main = document.querySelector("main");
const tabs = ["Fleet", "Alarms", "Replay"].map((text) => el("a", { href: `#${text.toLowerCase()}` }, text));
document.querySelector("nav").append(...tabs);
let life;

function route() {
  const [name, query] = location.hash.slice(1).split("?");
  const tab = tabs.find((each) => each.hash === `#${name}`) ?? tabs[0];
  tabs.forEach((each) => (each.ariaCurrent = each === tab ? "page" : null));
  life?.abort();
  life = new AbortController();
  main.replaceChildren();
  scrollTo(0, 0);
  (PAGES.get(name) ?? fleetPage)(main, new URLSearchParams(query), life.signal);
}

addEventListener("hashchange", route);
route();
