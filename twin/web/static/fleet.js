// Every asset, worst first. Only the rows in sight are updated, so a large fleet scrolls smoothly.

import { poll, request } from "twin/api.js";
import { card, choice, drawOnChange, el, link, setText, tile } from "twin/dom.js";
import { ranking } from "twin/fatigue.js";
import { ago, badge, count, score, tone, without } from "twin/format.js";

const TREND_POINTS = 30;
const FIRST_SCREEN_ROWS = 30;
const RANKED = 10;

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** The threshold is at half height, and any score fits. */
function trendPath(trend) {
  const x = (i) => 5 * (TREND_POINTS - trend.length + i) + 2;
  const step = (value, i) =>
    `${(trend[i - 1] ?? null) === null ? "M" : "L"}${x(i)} ${(1 + 24 / (1 + value)).toFixed(1)}h0`;
  return trend.map((value, i) => (value === null ? "" : step(value, i))).join("");
}

function createRow(name) {
  const node = el("a.row", { href: link("asset", { name }) }, el("span.name", name));
  let cells;
  function build() {
    const [status, value, heard, problem] = ["span", "b.number", "span.quiet", "span.quiet.problem"].map(
      (each) => el(each),
    );
    const trend = svg("path", { class: "trend" });
    node.append(
      status,
      value,
      svg("svg", { viewBox: "0 0 150 26" }, svg("path", { class: "limit", d: "M0 13h150" }), trend),
      heard,
      problem,
    );
    const drawStatus = drawOnChange(status, ([kind, severity]) => [
      badge(kind),
      ...(severity === "critical" ? [el("span.tag.critical", "critical")] : []),
    ]);
    return { drawStatus, value, heard, problem, trend };
  }
  const row = { node, inSight: false, asset: null };
  row.draw = () => {
    const { asset } = row;
    cells ??= build();
    node.className = `row ${tone(asset.status)}`;
    cells.drawStatus([asset.status, asset.severity]);
    setText(cells.value, score(asset.score));
    setText(cells.heard, ago(asset.quiet_s));
    const sensors = asset.faulty_channels.length > 0 && without(asset.faulty_channels, asset.score !== null);
    setText(cells.problem, [sensors, asset.problem].filter(Boolean).join("; "));
    cells.trend.setAttribute("d", trendPath(asset.trend));
  };
  return row;
}

function summary(byStatus) {
  const number = (shade) =>
    Object.entries(byStatus).reduce((sum, [status, n]) => sum + (!shade || tone(status) === shade ? n : 0), 0);
  const counts = { Damage: "bad", "Other alarms": "warn", "No verdict": "idle", Healthy: "good" };
  return [
    ["Assets", number(), "plain"],
    ...Object.entries(counts).map(([text, shade]) => [text, number(shade), shade]),
  ];
}

/** Hidden while no asset counts fatigue. */
function rankingCard() {
  let [airframes, shown] = [[], RANKED];
  const table = el("div");
  const drawTable = drawOnChange(table, (rows) => [ranking(rows)]);
  const limit = choice([`Top ${RANKED}`, "All"], (i) => ((shown = i ? Infinity : RANKED), draw()));
  const node = Object.assign(card("Fatigue, the most worn first", limit, table), { hidden: true });
  function draw(assets = airframes) {
    airframes = assets.filter((asset) => asset.fatigue);
    airframes.sort((a, b) => b.fatigue.damage - a.fatigue.damage || a.name.localeCompare(b.name));
    node.hidden = !airframes.length;
    limit.hidden = airframes.length <= RANKED;
    drawTable(
      airframes
        .slice(0, shown)
        .map(({ name, fatigue }) => ({ name, fatigue, href: link("asset", { name }) })),
    );
  }
  return { node, draw };
}

export function fleetPage(main, parameters, signal) {
  const rows = new Map();
  const rowOfNode = new WeakMap();
  const tiles = el("div.tiles");
  const drawTiles = drawOnChange(tiles, (all) =>
    all.map(([text, n, shade]) => tile(text, count(n), n ? shade : "plain")),
  );
  const list = el("div");
  const filter = el("input", {
    type: "search",
    placeholder: "Filter by name",
    ariaLabel: "Filter by name",
    oninput: () => (applyFilter(), refresh()),
  });
  const heads = ["Asset", "State", "Score", "Recent scores", "Last data", "Latest data problem"].map((text) =>
    el("span", text),
  );
  const title = el("div.title", el("h1", "Fleet"), el("span.quiet", "worst first"), el("div.tools", filter));
  const worn = rankingCard();
  let latest = [];
  const nobody = Object.assign(el("p.quiet", "No asset has been heard yet."), { hidden: true });
  const more = Object.assign(el("p.quiet"), { hidden: true });
  main.append(title, tiles, nobody, worn.node, el("div.card.fleet", el("div.heads", heads), list), more);

  const observer = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        const row = rowOfNode.get(target);
        row.inSight = isIntersecting;
        if (isIntersecting) row.draw();
      }
    },
    { rootMargin: "400px" },
  );
  signal.addEventListener("abort", () => observer.disconnect());

  function applyFilter() {
    const wanted = filter.value.trim().toLowerCase();
    for (const [name, { node }] of rows) node.hidden = !name.toLowerCase().includes(wanted);
    worn.draw(latest.filter(({ name }) => !rows.get(name).node.hidden));
  }

  function draw({ assets, counts, limit }) {
    latest = assets;
    nobody.hidden = Object.keys(counts).length > 0;
    more.hidden = assets.length < limit;
    setText(more, `The list ends after the worst ${count(limit)}. The filter searches all assets.`);
    drawTiles(summary(counts));
    let next = list.firstChild;
    assets.forEach((asset, position) => {
      if (!rows.has(asset.name)) {
        const row = createRow(asset.name);
        rows.set(asset.name, row);
        rowOfNode.set(row.node, row);
        observer.observe(row.node);
      }
      const row = Object.assign(rows.get(asset.name), { asset });
      if (row.node === next) next = next.nextSibling;
      else list.insertBefore(row.node, next);
      if (row.inSight || position < FIRST_SCREEN_ROWS) row.draw();
    });
    while (list.children.length > assets.length) {
      const node = list.removeChild(list.lastChild);
      observer.unobserve(node);
      rows.delete(rowOfNode.get(node).asset.name);
    }
    applyFilter();
  }

  const refresh = poll(
    async () => {
      const page = await request("fleet", { containing: filter.value }, { signal });
      draw(page);
      return page;
    },
    1000,
    signal,
  );
}
