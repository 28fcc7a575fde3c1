// Every way of opening a node ends in `reveal`, which leaves it in view and focused.
let opened = data.first; // what is on show when the search box is empty
let cameFrom = null; // the entry of a review list that the reader came from

function reveal(node) {
  opened = node;
  show(node);
  byId("return").hidden = cameFrom === null;
  bringIntoView();
  byId("chosen").focus({ preventScroll: true });
}

// The node's id goes into the address, so that Back, Forward and bookmarks work.
function openNode(node) {
  reveal(node);
  const address = new URL(location.href);
  address.hash = new URLSearchParams({ node: data.id[node] });
  if (address.href !== location.href) history.pushState(null, "", address);
}

function endSearch() {
  byId("search").value = "";
  clearMatches();
}

const addressedId = () => new URLSearchParams(location.hash.slice(1)).get("node");

function followAddress() {
  const id = addressedId();
  if (id === null && location.hash) return; // a section of the page
  endSearch();
  if (id === null) {
    opened = data.first;
    show(opened);
  } else if (data.id.includes(id)) {
    reveal(data.id.indexOf(id));
  } else {
    byId("search").value = id;
    listMatches([]);
    show(null);
    byId("search").focus();
  }
}

function nearestPoint(event) {
  const click = new DOMPoint(event.clientX, event.clientY).matrixTransform(byId("map").getScreenCTM().inverse());
  const distance = (point) => Math.hypot(point.x.baseVal.value - click.x, point.y.baseVal.value - click.y);
  return [...byId("points").children].reduce((a, b) => (distance(b) < distance(a) ? b : a));
}

function choose(element) {
  if (element.closest("#review")) cameFrom = element;
  // The matches stay, so that the next one can be tried.
  if (!element.closest("#matches")) endSearch();
  openNode(placeOf(Number(element.dataset.node)));
}

document.addEventListener("click", (event) => {
  const element = event.target.closest("#map") ? nearestPoint(event) : event.target.closest("[data-node]");
  if (element) choose(element);
});

byId("drawing").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" && event.key !== " ") return;
  event.preventDefault();
  choose(event.target.closest("[data-node]"));
});

byId("return").addEventListener("click", () => {
  cameFrom.scrollIntoView({ block: "center" });
  cameFrom.focus({ preventScroll: true });
});

// While the reader types, the best match is on show and the focus stays in the box.
byId("search").addEventListener("input", (event) => {
  const query = event.target.value.trim();
  cameFrom = null;
  byId("return").hidden = true;
  clearMatches();
  if (!query) return show(opened);
  const found = search(query);
  listMatches(found);
  show(found[0] ?? null);
  for (const id of ["chosen", "search"]) byId(id).scrollIntoView({ block: "nearest" });
});

byId("search").addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const query = event.target.value.trim();
  if (event.key === "Enter" && query) {
    const found = search(query);
    if (found.length) openNode(found[0]);
  } else if (event.key === "ArrowDown") {
    event.preventDefault();
    byId("matches").firstElementChild?.focus();
  }
});

byId("matches").addEventListener("keydown", (event) => {
  const next = {
    ArrowDown: event.target.nextElementSibling ?? event.target,
    ArrowUp: event.target.previousElementSibling ?? byId("search"),
  }[event.key];
  if (!next) return;
  event.preventDefault();
  next.focus();
});

addEventListener("hashchange", followAddress);
// On a reload the browser would scroll back to where the reader was, away from the node.
addEventListener("pagehide", () => {
  history.scrollRestoration = addressedId() === null ? "auto" : "manual";
});
show(opened);
if (location.hash) addEventListener("load", followAddress);
