// Joins the parts. Every action changes the address, and the page then shows what that says.

import { addressOf, currentView } from "page/address.js";
import { drawCharts } from "page/bars.js";
import { byId, counted } from "page/dom.js";
import { Nodes } from "page/held.js";
import { drawFilters, tickFilters } from "page/legend.js";
import { NodeMap } from "page/map.js";
import { Matcher } from "page/matches.js";
import { Panel } from "page/panel.js";
import { Placer } from "page/placing.js";
import { unpack } from "page/unpack.js";
import { Explainer } from "page/why.js";

const SUGGESTIONS = 10;

const parts = await unpack();
const nodes = new Nodes(parts);
const [matcher, explainer] = [new Matcher(nodes), new Explainer(nodes, parts)];
const map = new NodeMap(nodes, new Placer(nodes, parts.mapRows, parts.mapPoints), choose);
const input = /** @type {HTMLInputElement} */ (byId("search"));
const pageTitle = document.title;
/** @type {{key: string, passes: Uint8Array}} */
let filter = { key: "", passes: new Uint8Array() };

/** @param {View} view */
function applyFilters(view) {
  const key = JSON.stringify([view.kinds, view.labels]);
  if (key === filter.key) return;
  filter = { key, passes: nodes.passing(view) };
  tickFilters(view);
  map.draw(filter.passes);
}

/**
 * @param {View} view
 * @returns {{row: number, status: string, matches: number[]}} the row is -1 if no node is shown
 */
function lookUp({ node, search, kinds, labels }) {
  if (node !== null) {
    const row = nodes.ids.indexOf(node);
    return { row, status: row < 0 ? "No node in this page has that id." : "", matches: [] };
  }
  if (!search.trim()) {
    const rows = [...filter.passes.keys()].filter((row) => filter.passes[row]);
    const status = rows.length ? "Search, click the map, or start here:" : "No node passes the filters.";
    return { row: -1, status, matches: nodes.bestConnected(rows, SUGGESTIONS) };
  }
  const { rows, total, exact } = matcher.find(search, filter.passes);
  const within = kinds.length + labels.length ? " within the filters" : "";
  const shown = rows.length < total ? `The best ${rows.length} of ` : "";
  const found = total ? shown + counted(total, "match", "matches") : "No node matches";
  return { row: exact, status: `${found}${within}.`, matches: exact >= 0 && total === 1 ? [] : rows };
}

function render() {
  const view = currentView();
  applyFilters(view);
  if (input.value !== view.search) input.value = view.search;
  const { row, status, matches } = lookUp(view);
  const panel = new Panel(nodes, explainer, view, filter.passes);
  panel.showMatches(status, matches);
  const results = panel.showNode(row);
  map.mark(row < 0 ? [] : [row, ...results]);
  byId("explorer").classList.toggle("has-node", row >= 0);
  document.title = row < 0 ? pageTitle : `${nodes.title(row)} · ${pageTitle}`;
}

/** Put the map and the top of the results in sight, and the keyboard's focus on the results. */
function reveal() {
  if (byId("node").hidden) return;
  byId("chosen").focus({ preventScroll: true });
  const { top } = byId("chosen").getBoundingClientRect();
  if (top < 0 || top > 0.6 * innerHeight) byId("explorer").scrollIntoView();
}

/**
 * @param {Partial<View>} changes
 * @param {boolean} [isNewStep] whether the back button undoes just this
 */
function change(changes, isNewStep = true) {
  const address = addressOf({ ...currentView(), ...changes });
  if (address === location.hash) return;
  history[isNewStep ? "pushState" : "replaceState"](null, "", address);
  render();
}

/** @param {number} row */
function choose(row) {
  change({ node: nodes.ids[row], search: "" });
  reveal();
}

/** @param {KeyboardEvent} event Arrows move between the box and its matches, and Enter opens one. */
function moveAmongMatches(event) {
  if (event.isComposing) return;
  const stops = [input, ...byId("matches").querySelectorAll("a")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    stops[stops.findIndex((stop) => stop === event.target) + step]?.focus();
  } else if (event.key === "Enter" && event.target === input && input.value.trim()) {
    stops[1]?.click();
  }
}

input.oninput = () => {
  change({ node: null, search: input.value }, !currentView().search);
  // On a phone the verdict fills the top of the screen, and the keyboard the bottom.
  if (input.getBoundingClientRect().top > 0.35 * innerHeight) byId("explorer").scrollIntoView();
};
byId("finder").onkeydown = moveAmongMatches;
addEventListener("hashchange", () => {
  render();
  reveal();
});
history.scrollRestoration = "manual";
drawFilters(nodes, change);
input.disabled = false;
render();
reveal();
drawCharts(parts.charts);
byId("explorer").ariaBusy = "false";
