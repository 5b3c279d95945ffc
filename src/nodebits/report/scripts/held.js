// The nodes that the page holds, and the answers of search/searcher.py for them.

import { distanceFor, least } from "page/distance.js";
import { Lists } from "page/unpack.js";

export class Nodes {
  /** @param {Record<string, any>} parts as report/page_contents.py names them */
  constructor(parts) {
    /** @type {About} */
    this.about = parts.about;
    this.count = this.about.count;
    /** @type {string[]} */
    this.ids = parts.ids;
    /** @type {(string | null)[]} */
    this.names = parts.names ?? [];
    /** @type {Integers} places in `about.kinds` */
    this.kinds = parts.kinds ?? new Uint8Array(this.count);
    /** @type {Uint8Array} 1 for a node with neither edges nor attributes */
    this.blank = parts.blank ?? new Uint8Array(this.count);
    /** @type {Uint8Array} */
    this.penalties = parts.penalties ?? new Uint8Array(this.count);
    this.labels = new Lists(parts, "labels");
    this.links = new Lists(parts, "links");
    this.outgoing = parts.outgoing ? new Lists(parts, "outgoing") : this.links;
    this.recommended = new Lists(parts, "recommended");
    /** @type {number[][]} for each kind, those that it is recommended */
    this.partners = parts.partners ?? [];
    this.distance = distanceFor(this.about, parts.codes);
  }

  /** @param {number} row */
  title(row) {
    return this.names[row] || this.ids[row];
  }

  /**
   * @param {View} view
   * @returns {Uint8Array} 1 for each node that has one of the view's kinds and one of its labels
   */
  passing({ kinds, labels }) {
    const passes = new Uint8Array(this.count).fill(1);
    if (!kinds.length && !labels.length) return passes;
    const wantsKind = this.about.kinds.map((kind) => kinds.includes(kind));
    const wantsLabel = this.about.labels.map((label) => labels.includes(label));
    const { starts, items } = this.labels;
    for (let row = 0; row < this.count; row++) {
      let hasLabel = !labels.length;
      for (let at = starts[row]; at < starts[row + 1]; at++) hasLabel ||= wantsLabel[items[at]];
      passes[row] = Number(hasLabel && (!kinds.length || wantsKind[this.kinds[row]]));
    }
    return passes;
  }

  /**
   * @param {number} query
   * @param {Uint8Array} passes
   * @param {boolean} anyKind or else only the node's own
   */
  neighbours(query, passes, anyKind) {
    const { kinds, blank, distance } = this;
    return least(this.count, this.about.most.results, (row) => {
      const isAllowed = passes[row] && !blank[row] && (anyKind || kinds[row] === kinds[query]);
      return isAllowed && row !== query ? distance(query, row) : Infinity;
    });
  }

  /**
   * New links by the codes alone: of the kinds that the node's own links to, or else of any other.
   * @param {number} query
   * @param {Uint8Array} passes
   */
  unlinked(query, passes) {
    const { kinds, blank, distance, penalties } = this;
    const allowed = passes.slice();
    for (const row of [query, ...this.outgoing.of(query)]) allowed[row] = 0;
    const nearest = (/** @type {(kind: number) => boolean} */ isWanted) =>
      least(this.count, this.about.most.results, (row) => {
        const isAllowed = allowed[row] && !blank[row] && isWanted(kinds[row]);
        return isAllowed ? distance(query, row) + penalties[row] : Infinity;
      });
    const usual = nearest((kind) => this.partners[kinds[query]].includes(kind));
    return usual.length ? usual : nearest((kind) => kind !== kinds[query]);
  }

  /**
   * @param {ArrayLike<number>} rows
   * @param {number} most
   */
  bestConnected(rows, most) {
    const best = least(rows.length, most, (place) => -this.links.size(rows[place]));
    return best.map((hit) => rows[hit.row]);
  }
}
