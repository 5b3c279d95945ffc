// Where each node lies on the map. Some were laid out in advance, and the rest go beside those.

import { least } from "page/distance.js";

/** @import { Nodes } from "page/held.js" */
/** @typedef {{x: number, y: number}} Point from 0 to 1 */

const ANCHORS = 4;
const SAME_CLUSTER = 0.05; // a mean over anchors that lie farther apart could land among strangers
const SPREAD = 0.006;
const GOLDEN_ANGLE = 2.39996;

export class Placer {
  /**
   * @param {Nodes} nodes
   * @param {Integers} rows the nodes that were laid out
   * @param {Float32Array} coordinates their x and y in turn
   */
  constructor(nodes, rows, coordinates) {
    this.nodes = nodes;
    this.rows = [...rows];
    this.points = this.rows.map((_, at) => ({ x: coordinates[2 * at], y: coordinates[2 * at + 1] }));
    this.known = new Map(this.rows.map((row, at) => [row, this.points[at]]));
  }

  /**
   * @param {number} row
   * @returns {Point}
   */
  place(row) {
    const point = this.known.get(row) ?? this.#besideNearest(row);
    this.known.set(row, point);
    return point;
  }

  /** @param {number} row */
  #besideNearest(row) {
    const nearest = least(this.rows.length, ANCHORS, (at) => this.nodes.distance(row, this.rows[at]));
    const anchors = nearest.map((hit) => this.points[hit.row]);
    const near = anchors.filter(
      ({ x, y }) => Math.hypot(x - anchors[0].x, y - anchors[0].y) < SAME_CLUSTER,
    );
    const mean = (/** @type {"x" | "y"} */ axis) =>
      near.reduce((sum, point) => sum + point[axis], 0) / near.length;
    // Nodes with the same anchors fan out, so that each can be clicked.
    const angle = row * GOLDEN_ANGLE;
    return { x: mean("x") + SPREAD * Math.cos(angle), y: mean("y") + SPREAD * Math.sin(angle) };
  }
}
