"use strict";
// The page's data, and small builders. Users' text reaches the page through text nodes only.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("nodes").textContent);

// Here a node is a place in `data`. The rest of the page knows it by its row in the node table.
const placeOf = (row) => (data.rows ? data.rows.indexOf(row) : row);
const rowOf = (node) => (data.rows ? data.rows[node] : node);
const nameOf = (node) => data.name?.[node] || data.id[node];
const word = (column, at, table = data) => data.words[table[column]?.[at]] ?? null;
const labelOf = (node) => word("known", node) ?? word("prediction", node);
const counted = (number) => number.toLocaleString("en");

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS(byId("map").namespaceURI, tag), attributes, children);
const text = (content, kind = "") => html("bdi", { class: kind }, content);
const bold = (content) => html("b", {}, text(content));

function named(node) {
  if (!data.name?.[node]) return [text(data.id[node])];
  return [text(data.name[node]), " ", text(data.id[node], "soft id")];
}

const button = (node, ...more) =>
  html("button", { type: "button", class: "node", "data-node": rowOf(node) }, ...named(node), ...more);
