// Finds nodes by id or name, ignoring case and accents.

import { least } from "page/distance.js";

/** @import { Nodes } from "page/held.js" */

const MOST_MATCHES = 50;
/** @type {Record<string, string>} letters that Unicode does not split into a base and an accent */
const PLAIN = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ", "’": "'" };
const WORD_CHARACTER = /[\p{L}\p{N}]/u;
const [EXACT_ID, EXACT, ONE_OF_ITS_NAMES, WORD, WORD_START, INSIDE, SCATTERED] = [0, 1, 2, 3, 4, 5, 6];

/** @param {string} text */
function folded(text) {
  if (/^[ -~]*$/.test(text)) return text.toLowerCase();
  const bare = text.normalize("NFKD").toLowerCase().replace(/\p{Mn}/gu, "");
  return bare.replace(/[ßæœøłđıς’]/g, (letter) => PLAIN[letter]);
}

/**
 * How well a text matches: lower is better, and Infinity is no match.
 * @param {string} text
 * @param {string} wanted
 * @param {string[]} words those of `wanted`
 */
function grade(text, wanted, words) {
  if (!text.includes(words[0])) return Infinity;
  if (text === wanted) return EXACT;
  let best = words.every((word) => text.includes(word)) ? SCATTERED : Infinity;
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + 1)) {
    const [before, after] = [text.slice(0, at), text.slice(at + wanted.length)];
    if (WORD_CHARACTER.test(before.slice(-1))) best = Math.min(best, INSIDE);
    else if (WORD_CHARACTER.test(after.slice(0, 1))) best = Math.min(best, WORD_START);
    else if (/(^|, |:)$/.test(before) && /^($|,| \()/.test(after)) return ONE_OF_ITS_NAMES;
    else best = Math.min(best, WORD);
  }
  return best;
}

export class Matcher {
  /** @param {Nodes} nodes */
  constructor(nodes) {
    this.nodes = nodes;
    this.ids = nodes.ids.map(folded);
    this.names = nodes.names.map((name) => folded(name ?? ""));
  }

  /**
   * The best matches, of which equals come in order of their number of links.
   * @param {string} typed
   * @param {Uint8Array} passes
   * @returns {{rows: number[], total: number, exact: number}} `exact` is a row, or -1
   */
  find(typed, passes) {
    const words = folded(typed).trim().split(/\s+/);
    const wanted = words.join(" ");
    const { nodes, ids, names } = this;
    let total = 0;
    const best = least(wanted ? nodes.count : 0, MOST_MATCHES, (row) => {
      if (!passes[row]) return Infinity;
      let own = Math.min(grade(ids[row], wanted, words), grade(names[row] ?? "", wanted, words));
      if (own === Infinity) return own;
      if (nodes.ids[row] === typed.trim()) own = EXACT_ID;
      total++;
      return own + 1 / (nodes.links.size(row) + 2);
    });
    const [first, second] = best.map((hit) => Math.floor(hit.distance));
    const isExact = first <= EXACT && first !== second;
    return { rows: best.map((hit) => hit.row), total, exact: isExact ? best[0].row : -1 };
  }
}
