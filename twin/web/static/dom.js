// Building elements. Strings become text nodes and are never parsed as HTML.

/** `el("p.note", {title: "x"}, "text", child)`; the properties are optional, empty children are skipped. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export function card(title, tools, ...body) {
  return el("section.card", el("div.card-head", el("h2", title), tools), ...body);
}

/** A row of buttons of which one is pressed; calls `choose` with its position. */
export function choice(labels, choose) {
  const press = (position) => buttons.forEach((each, i) => (each.ariaPressed = String(i === position)));
  const buttons = labels.map((label, i) => el("button", { onclick: () => (press(i), choose(i)) }, label));
  press(0);
  return el("div.choice", buttons);
}

export function tile(label, value, tone = "plain", detail = "") {
  return el(`div.tile.${tone}`, el("span", label), el("b", value), detail && el("small", detail));
}

/** An interval with a dot, all given as shares of the track's width. */
export function range(low, value, high, dotClass = "") {
  const percent = (share) => 100 * Math.min(Math.max(share, 0), 1);
  const [bar, dot] = [el("i"), el("b", { className: dotClass, hidden: Number.isNaN(value) })];
  Object.assign(bar.style, { left: `${percent(low)}%`, width: `${percent(high) - percent(low)}%` });
  dot.style.left = `${percent(value)}%`;
  return el("div.range", bar, dot);
}

export function facts(entries) {
  return Object.entries(entries).flatMap(([term, value]) => [el("dt", term), el("dd", value)]);
}

/** Returns a function that redraws `parent` only when its data has changed, so that focus survives polling. */
export function drawOnChange(parent, draw) {
  let drawn;
  return (data) => {
    const key = JSON.stringify(data);
    if (key !== drawn) parent.replaceChildren(...draw(data));
    drawn = key;
  };
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function link(page, parameters) {
  return `#${page}?${new URLSearchParams(parameters)}`;
}
