// The lists beside the map: a search's matches, and the chosen node's results.

import { addressOf } from "page/address.js";
import { byId, counted, element, joined, userText } from "page/dom.js";
import { styleOf, swatch } from "page/legend.js";

/** @import { Nodes } from "page/held.js" */
/** @import { Explainer } from "page/why.js" */

const MOST_LISTED = 100;
const DISTANCE_TITLES = {
  hamming: "bits that differ",
  "inner product": "minus the inner product",
  cosine: "1 − cosine",
};

export class Panel {
  /**
   * @param {Nodes} nodes
   * @param {Explainer} explainer
   * @param {View} view
   * @param {Uint8Array} passes the nodes that the view's filters let through
   */
  constructor(nodes, explainer, view, passes) {
    this.nodes = nodes;
    this.explainer = explainer;
    this.view = view;
    this.passes = passes;
    this.isFiltered = view.kinds.length + view.labels.length > 0;
  }

  /**
   * @param {string} status
   * @param {number[]} rows
   */
  showMatches(status, rows) {
    byId("status").textContent = status;
    byId("matches").replaceChildren(...rows.map((row) => this.#item(row)));
    byId("matches").scrollTop = 0;
  }

  /**
   * @param {number} row -1 for none
   * @returns {number[]} the rows of its main results
   */
  showNode(row) {
    byId("node").hidden = row < 0;
    if (row < 0) return [];
    const { nodes } = this;
    byId("chosen").replaceChildren(swatch(styleOf(nodes, row)), userText(nodes.title(row)));
    const links = nodes.links.isPresent ? [[counted(nodes.links.size(row), "link")]] : [];
    byId("details").replaceChildren(...joined([...this.#details(row), ...links], " · "));
    const similar = this.#showSimilar(row);
    this.#showLinks(row);
    return nodes.about.isForLinks ? this.#showRecommended(row) : similar;
  }

  /** @param {number} query */
  #showSimilar(query) {
    const { nodes } = this;
    if (nodes.blank[query]) {
      fill("similar", "Nothing is known of this node: it has neither links nor attributes.", []);
      return [];
    }
    const hits = nodes.neighbours(query, this.passes, this.isFiltered);
    const items = hits.map(({ row, distance }) => {
      const shown = nodes.about.metric === "cosine" ? distance.toFixed(4) : String(distance);
      return this.#item(row, element("span", { className: "distance" }, shown), this.#why(query, row));
    });
    fill("similar", this.#caption(hits, DISTANCE_TITLES[nodes.about.metric]), items);
    return hits.map((hit) => hit.row);
  }

  /** @param {number} query */
  #showRecommended(query) {
    // Filters call for a new search, except that the code of a node with no links may say nothing.
    const isStored = !this.isFiltered || !this.nodes.links.size(query);
    const stored = [...this.nodes.recommended.of(query)].filter((row) => isStored && this.passes[row]);
    const rows = stored.length ? stored : this.nodes.unlinked(query, this.passes).map((hit) => hit.row);
    const items = rows.map((row) => this.#item(row, this.#why(query, row)));
    fill("recommended", this.#caption(rows, stored.length ? "best first" : "by the codes alone"), items);
    return rows;
  }

  /** @param {number} query */
  #showLinks(query) {
    if (!this.nodes.links.isPresent) return;
    const all = this.nodes.links.of(query).filter((row) => this.passes[row]);
    const rows = this.nodes.bestConnected(all, MOST_LISTED);
    const some = `the ${rows.length} best connected of ${counted(all.length)}`;
    const caption = this.#caption(rows, rows.length < all.length ? some : "best connected first");
    fill("linked", caption, rows.map((row) => this.#item(row)));
  }

  /**
   * @param {unknown[]} results
   * @param {string} usual
   */
  #caption(results, usual) {
    return `${results.length ? usual : "none"}${this.isFiltered ? ", within the filters" : ""}`;
  }

  /**
   * @param {number} query
   * @param {number} row
   */
  #why(query, row) {
    return element("p", { className: "why" }, ...this.explainer.sentence(query, row));
  }

  /**
   * A node's id, kind and labels, less what its title says already.
   * @param {number} row
   */
  #details(row) {
    const { ids, kinds, labels, about } = this.nodes;
    const kind = about.kinds[kinds[row]];
    const id = this.nodes.title(row) === ids[row] ? [] : [["id\u00a0", userText(ids[row])]];
    const texts = [
      ...(kind && !ids[row].startsWith(`${kind}:`) ? [kind] : []),
      ...[...labels.of(row)].map((label) => about.labels[label]),
    ];
    return [...id, ...texts.map((text) => [userText(text)])];
  }

  /**
   * @param {number} row
   * @param {Node[]} more
   */
  #item(row, ...more) {
    const href = addressOf({ ...this.view, node: this.nodes.ids[row], search: "" });
    const link = element("a", { href }, userText(this.nodes.title(row)));
    const details = element("small", {}, ...joined(this.#details(row), " · "));
    const name = element("span", { className: "name" }, link, " ", details);
    return element("li", {}, swatch(styleOf(this.nodes, row)), name, ...more);
  }
}

/**
 * @param {string} id
 * @param {string} caption
 * @param {Node[]} items
 */
function fill(id, caption, items) {
  byId(id).hidden = false;
  byId(id).querySelector("h3 small")?.replaceChildren(caption);
  byId(id).querySelector("ol")?.replaceChildren(...items);
  byId(id).querySelector("ol")?.scrollTo(0, 0);
}
