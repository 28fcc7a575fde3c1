// Finding nodes by id or name, as people type them.
const MATCHES_AT_A_TIME = 100;
let index = null;

// Without case, accents, quotation marks, invisible characters or repeated spaces.
function folded(content) {
  return content
    .replace(/['"`´ʼʻ‘’‚‛“”„«»′″]/g, "")
    .normalize("NFKD")
    .replace(/[\u0300-\u036f\p{Cf}]/gu, "")
    .replace(/\p{Pd}/gu, "-")
    .replace(/\s+/g, " ")
    .trim()
    .toLowerCase();
}

function indexed(node) {
  const name = nameOf(node);
  // A long name is stored cut short, and must still be found by the whole of it.
  const stem = name.endsWith("…") ? folded(name.slice(0, -1)) : "";
  return { texts: [folded(data.id[node]), folded(name)], stem };
}

// The best matches first.
function search(query) {
  index ??= data.drawn.map((_, node) => indexed(node));
  const wanted = folded(query), words = wanted.split(" ");
  const tests = [
    ({ texts }) => texts.includes(wanted),
    ({ texts, stem }) => texts.some((one) => one.startsWith(wanted)) || (stem && wanted.startsWith(stem)),
    ({ texts }) => texts.some((one) => one.includes(wanted)),
    ({ texts }) => words.every((part) => texts.some((one) => one.includes(part))),
  ];
  const exact = [], ranks = tests.map(() => []);
  index.forEach((entry, node) => {
    if (data.id[node] === query) exact.push(node);
    else if (wanted) ranks[tests.findIndex((test) => test(entry))]?.push(node);
  });
  return [...exact, ...ranks.flat()];
}

// Adds the matches from `start` on to the list, and returns the first one's button.
function listFrom(found, start) {
  const end = start + MATCHES_AT_A_TIME;
  const buttons = found.slice(start, end).map((node) => button(node, " ", text(labelOf(node), "soft answer")));
  byId("matches").append(...buttons);
  if (end < found.length) {
    const more = html("button", { type: "button", class: "node more" }, `Show more (${counted(found.length - end)} left)`);
    more.addEventListener("click", () => {
      more.remove();
      listFrom(found, end).focus();
    });
    byId("matches").append(more);
  }
  return buttons[0];
}

function clearMatches() {
  byId("matches").replaceChildren();
  byId("found").textContent = "";
}

function listMatches(found) {
  if (!found.length) byId("found").textContent = "No node matches.";
  if (found.length < 2) return;
  byId("found").textContent = `${counted(found.length)} matches, the best first.`;
  listFrom(found, 0);
}
