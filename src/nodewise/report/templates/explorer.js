"use strict";
// Users' text reaches the page through text nodes only.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("nodes").textContent);
const starts = [0];
data.drawn.forEach((count, node) => starts.push(starts[node] + count));
// Here a node is a place in `data`. The rest of the page knows it by its row in the node table.
const placeOf = (row) => (data.rows ? data.rows.indexOf(row) : row);
const rowOf = (node) => (data.rows ? data.rows[node] : node);
const nameOf = (node) => data.name?.[node] || data.id[node];
const word = (column, node) => data.words[data[column][node]];
const labelOf = (node) => word("known", node) ?? word("prediction", node);
const narrow = matchMedia("(max-width: 599px)");

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS(byId("map").namespaceURI, tag), attributes, children);
const text = (content, kind = "") => html("bdi", { class: kind }, content);
const named = (node) =>
  data.name?.[node] ? [text(nameOf(node)), " ", text(data.id[node], "soft id")] : [text(nameOf(node))];
const button = (node, ...more) =>
  html("button", { type: "button", class: "node", "data-node": rowOf(node) }, ...named(node), ...more);

function signed(effect) {
  const size = Math.abs(effect) * (data.explained ? 100 : 1);
  const digits = data.explained ? size.toFixed(size < 1 ? 2 : 1) : +size.toPrecision(3);
  return (effect < 0 ? "−" : "+") + digits;
}

function linksOf(node) {
  const effects = data.effects[node];
  const links = Array.from({ length: data.drawn[node] ?? 0 }, (_, k) => {
    const at = starts[node] + k;
    const attention = data.attention ? `${(data.width[at] / 10).toFixed(1)}%` : "";
    const effect = effects ? signed(effects[k]) : "";
    const size = effects ? effects[k] : data.width[at];
    return { other: data.neighbor[at], side: data.side?.[at], size, attention, effect };
  });
  return links.sort((a, b) => Math.abs(b.size) - Math.abs(a.size));
}

function mark(node, x, y, scale) {
  const ring = word("known", node) === null ? [] : [svg("circle", { class: "known", cx: x, cy: y, r: 4.6 * scale })];
  return [...ring, svg("use", { href: `#m${data.mark[node]}`, transform: `translate(${x} ${y}) scale(${scale})` })];
}

function clipped(content, room) {
  let shown = "";
  for (const letter of content) {
    room -= letter.codePointAt(0) > 0x2e7f ? 2 : 1; // CJK is twice as wide
    if (room < 0) return shown + "…";
    shown += letter;
  }
  return shown;
}

function draw(node, links) {
  const largest = Math.max(...links.map((link) => Math.abs(link.size))) || 1;
  const lines = [], ends = [];
  // Two arcs of neighbours, filled by turns from the top, leave each name a line of its own.
  links.forEach((link, k) => {
    const right = k % 2 ? -1 : 1, rows = (links.length + (right > 0)) >> 1;
    const dy = ((k >> 1) - (rows - 1) / 2) * Math.min(70, 290 / rows);
    const x = 240 + right * Math.sqrt(1 - (dy / 165) ** 2) * 96, y = 150 + dy;
    const width = 0.7 + (7 * Math.abs(link.size)) / largest;
    lines.push(svg("line", { x1: 240, y1: 150, x2: x, y2: y, "stroke-width": width, class: link.size < 0 ? "against" : "" }));
    const at = { x: x + right * 14, "text-anchor": right > 0 ? "start" : "end" };
    const room = (226 - Math.abs(x - 240)) / (narrow.matches ? 8.8 : 6.8) - 1;
    const detail = [["in", "out"][link.side], link.effect || link.attention, labelOf(link.other)];
    ends.push(svg("g", { class: "end", "data-node": rowOf(link.other) },
      svg("title", {}, `${nameOf(link.other)}: ${labelOf(link.other)}`),
      ...mark(link.other, x, y, 2.2),
      svg("text", { ...at, y: y - 2 }, clipped(nameOf(link.other), room)),
      svg("text", { ...at, y: y + 11, class: "value" }, clipped(detail.filter(Boolean).join(" · "), room + 2))));
  });
  byId("drawing").replaceChildren(...lines, ...ends, ...mark(node, 240, 150, 4));
}

function caption(node, links) {
  if (node >= data.drawn.length) return ["This node is outside the sample, so its links are not in the report."];
  if (!links.length) return ["This node has no links."];
  const degree = data.degree[node];
  const some = degree > links.length ? `${links.length} of ${degree.toLocaleString("en")} links. ` : "";
  const end = " A ring marks a known label.";
  if (data.effects[node]) {
    const what = data.explained ? ["the points by which the probability of ", text(word("explained", node))] : ["how far the value"];
    return [some, "Widths are measured effects: ", ...what, " falls without the link. Dashed links pull the other way.", end];
  }
  const how = data.attention ? "Widths are attention: the node's share of weight on each neighbour. "
    : "Widths are estimated from the neighbours' answers and degrees; dashed links pull the other way. ";
  return [some, how, html("code", {}, "nodewise explain"), " measures each link's effect.", end];
}

function tabulate(links) {
  const columns = {
    Neighbour: (link) => button(link.other),
    Direction: (link) => ["in", "out"][link.side],
    Known: (link) => word("known", link.other),
    Predicted: (link) => word("prediction", link.other),
    Attention: (link) => link.attention,
    Effect: (link) => link.effect,
  };
  const used = Object.keys(columns).filter((title) => links.some(columns[title]));
  const rows = links.map((link) => html("tr", {}, ...used.map((title) => html("td", {}, text(columns[title](link) ?? "")))));
  byId("neighbors").replaceChildren(html("tr", {}, ...used.map((title) => html("th", {}, title))), ...rows);
  byId("table").hidden = !links.length;
}

function show(node) {
  const links = linksOf(node), known = word("known", node);
  byId("chosen").replaceChildren(
    html("b", {}, ...named(node)), html("br", {}),
    ...(known === null ? ["Predicted "] : ["Known as ", html("b", {}, text(known)), ", predicted "]),
    html("b", {}, text(word("prediction", node))),
    data.confidence ? ` with ${data.confidence[node] > 99 ? "over 99" : data.confidence[node]}% confidence.` : ".");
  byId("widths").replaceChildren(...caption(node, links));
  byId("matches").replaceChildren();
  draw(node, links);
  tabulate(links);
  const point = byId("points").querySelector(`[data-node="${rowOf(node)}"]`);
  const place = point ? { cx: point.x.baseVal.value, cy: point.y.baseVal.value } : {};
  fill(byId("ring"), { ...place, visibility: point ? "visible" : "hidden" }, []);
}

const folded = (content) => content.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
let index;
function search(query) {
  index ??= data.drawn.map((_, node) => [data.id[node], nameOf(node)].map(folded));
  const wanted = folded(query), ranks = [[], [], [], []];
  index.forEach((texts, node) => {
    const tests = [(t) => t === wanted, (t) => t.startsWith(wanted), (t) => t.includes(wanted)];
    const rank = tests.findIndex((test) => texts.some(test));
    if (rank >= 0) ranks[data.id[node] === query ? 0 : rank + 1].push(node);
  });
  return ranks.flat();
}

byId("search").addEventListener("input", (event) => {
  const query = event.target.value.trim(), found = query ? search(query) : [];
  if (found.length) show(found[0]);
  const others = found.slice(1, 6).map((node) => button(node, " ", text(labelOf(node), "soft")));
  const note = !query || found.length === 1 ? "" : found.length ? `${found.length.toLocaleString("en")} matches; the best is drawn below.` : "No node matches.";
  byId("matches").replaceChildren(...others, ...(note ? [html("p", { class: "soft" }, note)] : []));
});
byId("search").addEventListener("keydown", (event) => {
  if (event.key === "Enter") byId("matches").replaceChildren();
});

function nearestPoint(event) {
  const click = new DOMPoint(event.clientX, event.clientY).matrixTransform(byId("map").getScreenCTM().inverse());
  const distance = (point) => Math.hypot(point.x.baseVal.value - click.x, point.y.baseVal.value - click.y);
  return [...byId("points").children].reduce((a, b) => (distance(b) < distance(a) ? b : a));
}
document.addEventListener("click", (event) => {
  const target = event.target.closest("#map") ? nearestPoint(event) : event.target.closest("[data-node]");
  if (!target) return;
  show(placeOf(Number(target.dataset.node)));
  byId("chosen").parentElement.scrollIntoView({ block: "nearest" });
});
show(data.first);
