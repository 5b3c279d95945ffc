// The distances of codes/codecs.py, and an exact search by them.

/** @typedef {(first: number, second: number) => number} Distance between the codes in two rows */

/** @param {number} word */
function countBits(word) {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/**
 * @param {About} about
 * @param {Int32Array | Int8Array | Float32Array} codes words of bits, levels or unit vectors
 * @returns {Distance}
 */
export function distanceFor({ metric, count }, codes) {
  const width = codes.length / count;
  /** @type {Distance} */
  const hamming = (first, second) => {
    let bits = 0;
    for (let a = first * width, b = second * width, stop = a + width; a < stop; a++, b++) {
      bits += countBits(codes[a] ^ codes[b]);
    }
    return bits;
  };
  /** @type {Distance} */
  const product = (first, second) => {
    let sum = 0;
    for (let a = first * width, b = second * width, stop = a + width; a < stop; a++, b++) {
      sum += codes[a] * codes[b];
    }
    return sum;
  };
  if (metric === "hamming") return hamming;
  if (metric === "inner product") return (first, second) => 0 - product(first, second);
  return (first, second) => Math.max(1 - Math.fround(product(first, second)), 0);
}

/**
 * The `most` items of least distance, in order. Ties go to the earlier item.
 * @param {number} count items are numbered from 0
 * @param {number} most
 * @param {(row: number) => number} distanceTo Infinity leaves an item out
 * @returns {Hit[]}
 */
export function least(count, most, distanceTo) {
  /** @type {Hit[]} */
  const best = [];
  let bound = Infinity;
  for (let row = 0; row < count; row++) {
    const distance = distanceTo(row);
    if (distance >= bound) continue;
    let place = best.length;
    while (place > 0 && best[place - 1].distance > distance) place--;
    best.splice(place, 0, { row, distance });
    if (best.length > most) best.pop();
    if (best.length === most) bound = best[most - 1].distance;
  }
  return best;
}
