// The colours and shapes that tell labels and kinds apart, and the filters that explain them.

import { byId, counted, element, userText } from "page/dom.js";

/** @import { Nodes } from "page/held.js" */

// Each shows on both a light and a dark page. Labels are numbered from the commonest.
const COLOURS = [
  ...["#3b82d6", "#ef8a17", "#2fa866", "#e0484f", "#9567d8", "#12b3c2", "#e066b5", "#a8a81d"],
  ...["#a9714b", "#8fb8f0", "#f2c230", "#86d17a", "#f5a3a0", "#5a5fd0", "#1f7f7a", "#b5306b"],
];
const OTHER_COLOUR = "#9aa0a8";
const SHAPES = [
  { symbol: "circle", glyph: "●" },
  { symbol: "square", glyph: "■" },
  { symbol: "triangle-up", glyph: "▲" },
  { symbol: "diamond", glyph: "◆" },
  { symbol: "triangle-down", glyph: "▼" },
  { symbol: "star", glyph: "★" },
  { symbol: "cross", glyph: "✚" },
];
const MOST_FILTERS = 200;

/** @typedef {{colour: string, symbol: string, glyph: string}} Style */

/**
 * @param {number | undefined} colour
 * @param {number} shape
 * @returns {Style}
 */
function style(colour, shape) {
  return { colour: COLOURS[colour ?? -1] ?? OTHER_COLOUR, ...SHAPES[shape % SHAPES.length] };
}

/**
 * The shape shows the kind. The colour shows the rarest label, or the kind if there are no labels.
 * @param {Nodes} nodes
 * @param {number} row
 */
export function styleOf(nodes, row) {
  const kind = nodes.kinds[row];
  return style(nodes.about.labels.length ? nodes.labels.of(row).at(-1) : kind, kind);
}

/** @param {Style} shown */
export function swatch({ colour, glyph }) {
  const made = element("span", { className: "swatch", ariaHidden: "true" });
  made.dataset.glyph = glyph;
  made.style.color = colour;
  return made;
}

/**
 * @param {"kinds" | "labels"} group
 * @param {string[]} names
 * @param {Integers} members a place in `names` for each time that a node has it
 * @param {(place: number) => Style} styleAt
 */
function drawGroup(group, names, members, styleAt) {
  const counts = new Int32Array(names.length);
  if (names.length) for (const place of members) counts[place]++;
  const choices = names.slice(0, MOST_FILTERS).map((name, place) =>
    element(
      "label",
      { title: name },
      element("input", { type: "checkbox", name: group, value: name }),
      swatch(styleAt(place)),
      userText(name),
      element("small", {}, counted(counts[place])),
    ),
  );
  const rest = names.length - choices.length;
  const more = rest ? [element("small", {}, `and ${counted(rest)} rarer ones`)] : [];
  byId(group).append(element("div", {}, ...choices, ...more));
  byId(group).hidden = !names.length;
}

/**
 * @param {Nodes} nodes
 * @param {(chosen: {kinds: string[], labels: string[]}) => void} onChange
 */
export function drawFilters(nodes, onChange) {
  const { kinds, labels } = nodes.about;
  drawGroup("kinds", kinds, nodes.kinds, (kind) => style(labels.length ? undefined : kind, kind));
  drawGroup("labels", labels, nodes.labels.items, (label) => style(label, 0));
  const ticked = (/** @type {string} */ group) =>
    [...byId(group).querySelectorAll("input")].filter((box) => box.checked).map((box) => box.value);
  byId("filters").onchange = () => onChange({ kinds: ticked("kinds"), labels: ticked("labels") });
}

/** @param {View} view */
export function tickFilters(view) {
  for (const box of byId("filters").querySelectorAll("input")) {
    box.checked = (box.name === "kinds" ? view.kinds : view.labels).includes(box.value);
  }
}
