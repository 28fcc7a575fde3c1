// A node's links, as a drawing and as a table.
const narrow = matchMedia("(max-width: 599px)");
const starts = [0];
data.drawn.forEach((count, node) => starts.push(starts[node] + count));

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
    const onRight = k % 2 === 0;
    const outward = onRight ? 1 : -1;
    const rows = onRight ? Math.ceil(links.length / 2) : Math.floor(links.length / 2);
    const dy = (Math.floor(k / 2) - (rows - 1) / 2) * Math.min(70, 290 / rows);
    const x = 240 + outward * Math.sqrt(1 - (dy / 165) ** 2) * 96, y = 150 + dy;
    const width = 0.7 + (7 * Math.abs(link.size)) / largest;
    lines.push(svg("line", { x1: 240, y1: 150, x2: x, y2: y, "stroke-width": width, class: link.size < 0 ? "against" : "" }));
    const at = { x: x + outward * 14, "text-anchor": onRight ? "start" : "end" };
    const room = (226 - Math.abs(x - 240)) / (narrow.matches ? 8.8 : 6.8) - 1;
    const detail = [["in", "out"][link.side], link.effect || link.attention, labelOf(link.other)];
    ends.push(svg("g", { class: "end", role: "button", tabindex: 0, "data-node": rowOf(link.other) },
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
  const some = degree > links.length ? `${links.length} of ${counted(degree)} links. ` : "";
  const end = " A ring marks a known label.";
  if (data.effects[node]) {
    const what = data.explained
      ? ["the points by which the final model's probability of ", text(word("explained", node))]
      : ["how far the final model's value"];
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
