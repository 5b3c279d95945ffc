// What two nodes share, by the rules and in the words of search/reasons.py.

import { least } from "page/distance.js";
import { counted, joined, userText } from "page/dom.js";
import { Lists } from "page/unpack.js";

/** @import { Nodes } from "page/held.js" */

/**
 * @param {Integers} ascending
 * @param {number} value
 */
function contains(ascending, value) {
  let [low, high] = [0, ascending.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (ascending[middle] < value) low = middle + 1;
    else high = middle;
  }
  return ascending[low] === value;
}

/**
 * @param {Lists} lists each in ascending order
 * @param {number} first
 * @param {number} second
 */
function inBoth(lists, first, second) {
  const [short, long] = lists.size(first) <= lists.size(second) ? [first, second] : [second, first];
  const others = lists.of(long);
  return lists.of(short).filter((item) => contains(others, item));
}

export class Explainer {
  /**
   * @param {Nodes} nodes
   * @param {Record<string, any>} parts
   */
  constructor(nodes, parts) {
    this.nodes = nodes;
    this.lists = { words: new Lists(parts, "words"), values: new Lists(parts, "values") };
    /** @type {{words: string[], values: string[]}} from the rarest to the commonest */
    this.texts = { words: parts.wordsTexts ?? [], values: parts.valuesTexts ?? [] };
  }

  /**
   * @param {number} first
   * @param {number} second
   * @returns {(Node | string)[]} a sentence, or nothing if the page holds no edges
   */
  sentence(first, second) {
    if (!this.nodes.links.isPresent) return [];
    const clauses = this.nodes.about.steps ? this.#linkClauses(first, second) : [];
    const words = this.#shared("words", first, second);
    if (words.length) clauses.push(["words: ", ...joined(words, ", ")]);
    clauses.push(...this.#shared("values", first, second));
    return clauses.length ? joined(clauses, "; ") : ["no single reason stands out"];
  }

  /**
   * @param {"words" | "values"} traits
   * @param {number} first
   * @param {number} second
   */
  #shared(traits, first, second) {
    const rarest = inBoth(this.lists[traits], first, second).slice(0, this.nodes.about.most[traits]);
    return [...rarest].map((trait) => [userText(this.texts[traits][trait])]);
  }

  /**
   * @param {number} first
   * @param {number} second
   * @returns {(Node | string)[][]}
   */
  #linkClauses(first, second) {
    const { links, about } = this.nodes;
    const clauses = contains(links.of(first), second) ? [["linked to each other"]] : [];
    const shared = inBoth(links, first, second);
    if (shared.length) {
      const rest = shared.length - about.most.links;
      const named = this.#best(shared, (row) => 1 / links.size(row));
      return [...clauses, ["both linked to ", ...named, rest > 0 ? ` and ${counted(rest)} more` : ""]];
    }
    if (clauses.length || about.steps < 2) return clauses;
    const bridges = this.#best(
      links.of(first).subarray(0, about.most.bridges),
      (row) => inBoth(links, row, second).length / Math.sqrt(links.size(row)),
    );
    if (bridges.length) return [["through ", ...bridges]];
    const point = this.#meetingPoint(first, second);
    return point < 0 ? [] : [["both near '", userText(this.nodes.title(point)), "'"]];
  }

  /**
   * @param {number} first
   * @param {number} second
   * @returns {number} the row where short walks from the two meet most, or -1
   */
  #meetingPoint(first, second) {
    const theirs = this.#visits(second);
    let [point, best] = [-1, 0];
    for (const [row, own] of this.#visits(first)) {
      const degree = this.nodes.links.size(row);
      if (row === first || row === second || 2 * degree > this.nodes.count) continue;
      const score = (own * (theirs.get(row) ?? 0)) / degree;
      if (score > best) [point, best] = [row, score];
    }
    return point;
  }

  /**
   * How often a random walk is expected to be at each node.
   * @param {number} start
   */
  #visits(start) {
    const { links, about } = this.nodes;
    const visits = new Map([[start, 0]]);
    let [chances, walked] = [new Map([[start, 1]]), 0];
    for (let step = 0; step < about.steps; step++) {
      const following = new Map([[start, 0]]);
      for (const [row, chance] of chances) {
        const degree = links.size(row);
        if (!chance || walked + degree > about.most.walked) continue;
        walked += degree;
        for (const end of links.of(row)) following.set(end, (following.get(end) ?? 0) + chance / degree);
      }
      for (const [row, chance] of following) visits.set(row, (visits.get(row) ?? 0) + chance);
      chances = following;
    }
    return visits;
  }

  /**
   * The quoted titles of the few rows with the highest score above 0.
   * @param {Integers} rows
   * @param {(row: number) => number} score
   */
  #best(rows, score) {
    const best = least(rows.length, this.nodes.about.most.links, (at) => -score(rows[at]) || Infinity);
    return joined(
      best.map((hit) => ["'", userText(this.nodes.title(rows[hit.row])), "'"]),
      ", ",
    );
  }
}
