// The map. Plotly draws and pans the points. Rings and names are HTML above it, so that choosing a
// node redraws no point, and names keep their direction and are never read as Plotly's markup.

import { byId, element } from "page/dom.js";
import { least } from "page/distance.js";
import { styleOf } from "page/legend.js";

/** @import { Nodes } from "page/held.js" */
/** @import { Placer, Point } from "page/placing.js" */

const WHOLE = { x: 0.5, y: 0.5, span: 1.1 };
const SMALLEST_SPAN = WHOLE.span / 64;
const REACH = 16; // pixels from a point within which a click means that point
const MANY_POINTS = 600;
const DOT_ALPHA = "c0"; // in the colour, since an opacity makes the browser draw each dot apart
const NARROW_MAP = 450; // pixels

export class NodeMap {
  /** The middle of what is in view, and its width and height. */
  #frame = { ...WHOLE };
  /** @type {number[]} */
  #drawn = [];
  /** @type {number[]} the chosen node, and then its results */
  #marked = [];
  #plot = /** @type {PlotElement} */ (byId("plot"));

  /**
   * @param {Nodes} nodes
   * @param {Placer} placer
   * @param {(row: number) => void} onChoose
   */
  constructor(nodes, placer, onChoose) {
    this.nodes = nodes;
    this.placer = placer;
    this.#plot.addEventListener("click", (event) => {
      const row = this.#rowAt(event);
      if (row !== undefined) onChoose(row);
    });
    this.#plot.addEventListener("pointermove", (event) => this.#hover(this.#rowAt(event)));
    this.#plot.addEventListener("pointerleave", () => this.#hover(undefined));
    byId("zoom-in").onclick = () => this.#zoom(1 / 2);
    byId("zoom-out").onclick = () => this.#zoom(2);
    byId("zoom-whole").onclick = () => this.#moveTo(WHOLE);
  }

  /** @param {Uint8Array} passes */
  draw(passes) {
    const isFirst = !this.#plot.on;
    this.#drawn = this.placer.rows.filter((row) => passes[row]);
    const axis = { visible: false };
    const layout = {
      margin: { l: 0, r: 0, t: 0, b: 0 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      xaxis: { ...axis, range: this.#range("x") },
      yaxis: { ...axis, range: this.#range("y") },
      dragmode: "pan",
      hovermode: false,
      showlegend: false,
    };
    const config = { responsive: true, displayModeBar: false, doubleClick: false, showTips: false };
    Plotly.react(this.#plot, this.#traces(), layout, config);
    for (const event of isFirst ? ["plotly_relayouting", "plotly_relayout"] : []) {
      this.#plot.on(event, (changes) => this.#follow(changes));
    }
  }

  /** @param {number[]} rows the chosen node and then its results, or none */
  mark(rows) {
    this.#marked = rows;
    this.#hover(undefined);
    const point = rows.length ? this.placer.place(rows[0]) : this.#frame;
    const { x, y } = this.#inFrame(point);
    if (Math.min(x, y, 1 - x, 1 - y) < 0.02) this.#moveTo({ ...this.#frame, ...point });
    else this.#drawMarks();
  }

  /** One trace for each style, with the rarest on top. */
  #traces() {
    /** @type {Map<string, {x: number[], y: number[], mode: string, marker: object}>} */
    const traces = new Map();
    const isCrowded = this.placer.rows.length > MANY_POINTS;
    const size = (isCrowded ? 5 : 9) * (this.#plot.clientWidth < NARROW_MAP ? 0.7 : 1);
    for (const row of this.#drawn) {
      const { colour, symbol } = styleOf(this.nodes, row);
      const marker = { color: colour + DOT_ALPHA, symbol, size };
      const trace = traces.get(colour + symbol) ?? { x: [], y: [], mode: "markers", marker };
      traces.set(colour + symbol, trace);
      const { x, y } = this.placer.place(row);
      trace.x.push(x);
      trace.y.push(y);
    }
    return [...traces.values()].sort((first, second) => second.x.length - first.x.length);
  }

  /** @param {"x" | "y"} axis */
  #range(axis) {
    return [this.#frame[axis] - this.#frame.span / 2, this.#frame[axis] + this.#frame.span / 2];
  }

  /**
   * @param {Point} point
   * @returns {Point} shares of the map's width and height, from its top left
   */
  #inFrame({ x, y }) {
    const frame = this.#frame;
    return { x: 0.5 + (x - frame.x) / frame.span, y: 0.5 - (y - frame.y) / frame.span };
  }

  /** @param {number} factor */
  #zoom(factor) {
    const span = Math.max(this.#frame.span * factor, SMALLEST_SPAN);
    const { x, y } = this.#marked.length ? this.placer.place(this.#marked[0]) : this.#frame;
    this.#moveTo(span >= WHOLE.span ? WHOLE : { x, y, span });
  }

  /** @param {typeof WHOLE} frame */
  #moveTo(frame) {
    this.#frame = { ...frame };
    this.#drawMarks();
    const ranges = () => ({ "xaxis.range": this.#range("x"), "yaxis.range": this.#range("y") });
    // Moving every point is slow, so the results are painted first.
    requestAnimationFrame(() => setTimeout(() => Plotly.relayout(this.#plot, ranges())));
  }

  /** @param {Record<string, number>} changes what dragging did to Plotly's axes */
  #follow(changes) {
    for (const axis of /** @type {const} */ (["x", "y"])) {
      const middle = (changes[`${axis}axis.range[0]`] + changes[`${axis}axis.range[1]`]) / 2;
      if (!Number.isNaN(middle)) this.#frame[axis] = middle;
    }
    this.#hover(undefined);
    this.#drawMarks();
  }

  /**
   * @param {MouseEvent} event
   * @returns {number | undefined}
   */
  #rowAt({ clientX, clientY }) {
    const { left, top, width, height } = this.#plot.getBoundingClientRect();
    const rows = [...this.#marked, ...this.#drawn];
    const [nearest] = least(rows.length, 1, (at) => {
      const { x, y } = this.#inFrame(this.placer.place(rows[at]));
      const pixels = Math.hypot(left + x * width - clientX, top + y * height - clientY);
      return pixels <= REACH ? pixels : Infinity;
    });
    return nearest && rows[nearest.row];
  }

  /** @param {number | undefined} row */
  #hover(row) {
    this.#plot.classList.toggle("pointing", row !== undefined);
    const isNew = row !== undefined && row !== this.#marked[0];
    byId("hovered").replaceChildren(...(isNew ? [this.#pin(row, "ring"), this.#tag(row)] : []));
  }

  #drawMarks() {
    const [chosen, ...results] = this.#marked;
    const marks = results.map((row) => this.#pin(row, "ring"));
    if (chosen !== undefined) marks.push(this.#pin(chosen, "ring chosen"), this.#tag(chosen));
    byId("marks").replaceChildren(...marks);
  }

  /**
   * @param {number} row
   * @param {string} className
   */
  #pin(row, className) {
    const { x, y } = this.#inFrame(this.placer.place(row));
    const pin = element("span", { className });
    pin.style.cssText = `--x: ${100 * x}%; --y: ${100 * y}%; --own: ${styleOf(this.nodes, row).colour}`;
    return pin;
  }

  /**
   * A node's name, on the side of it that has more room.
   * @param {number} row
   */
  #tag(row) {
    const { x, y } = this.#inFrame(this.placer.place(row));
    const tag = this.#pin(row, `tag ${x < 0.5 ? "rightwards" : "leftwards"} ${y < 0.2 ? "below" : ""}`);
    tag.dir = "auto";
    tag.append(this.nodes.title(row));
    return tag;
  }
}
