// The card of one node: its label, its answers, its links and its place on the map.

// `table` is `data` for the final model's answer, and `data.held` for the held-out one.
function answer(table, at) {
  const prediction = bold(word("prediction", at, table));
  const confidence = word("confidence", at, table), interval = word("interval", at, table);
  if (confidence) return [prediction, ` with ${confidence} confidence`];
  if (interval) return [prediction, ` (${data.intervalName} ${interval})`];
  return [prediction];
}

const entry = (kind, title, ...content) =>
  html("div", { class: kind }, html("dt", {}, text(title)), " ", html("dd", {}, ...content), " ");
const aside = (content) => html("small", { class: "soft" }, " ", content);

function facts(node) {
  const known = word("known", node), final = answer(data, node);
  if (known === null) {
    if (data.labelledOnly) final.push(aside("No promise is made for unlabelled nodes."));
    return [entry("final", `Predicted ${data.target}`, ...final)];
  }
  const label = [bold(known)], held = data.held.place.indexOf(node);
  if (data.disputed.includes(node)) label.push(" ", html("mark", {}, "disputed"));
  const entries = [entry("label", `Known ${data.target}`, ...label)];
  if (held >= 0) {
    const source = aside("From a model that was not trained on this label.");
    entries.push(entry("held", "Held-out answer", ...answer(data.held, held), source));
  }
  if (held < 0 || data.held.prediction[held] !== data.prediction[node]) {
    final.push(aside("It may have learned this label, so it is no check on it."));
  }
  return [...entries, entry("final", "Final model", ...final)];
}

function ringOnMap(node) {
  const point = node === null ? null : byId("points").querySelector(`[data-node="${rowOf(node)}"]`);
  byId("ring").setAttribute("visibility", point ? "visible" : "hidden");
  if (point) fill(byId("ring"), { cx: point.x.baseVal.value, cy: point.y.baseVal.value }, []);
}

// With null, no node is on show.
function show(node) {
  byId("node").hidden = node === null;
  ringOnMap(node);
  if (node === null) {
    for (const id of ["chosen", "drawing", "widths", "neighbors"]) byId(id).replaceChildren();
    return;
  }
  const links = linksOf(node);
  byId("chosen").replaceChildren(html("h3", {}, ...named(node)), " ", html("dl", {}, ...facts(node)));
  byId("widths").replaceChildren(...caption(node, links));
  draw(node, links);
  tabulate(links);
}

function bringIntoView() {
  // The whole card if it fits, and its head in any case.
  for (const id of ["node", "chosen"]) byId(id).scrollIntoView({ block: "nearest" });
}
