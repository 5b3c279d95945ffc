// Reads the arrays that report/page_file.py compressed into the page.

/** @type {Record<string, (buffer: ArrayBuffer) => unknown>} */
const READERS = {
  json: (buffer) => JSON.parse(new TextDecoder().decode(buffer)),
  int8: (buffer) => new Int8Array(buffer),
  uint8: (buffer) => new Uint8Array(buffer),
  uint16: (buffer) => new Uint16Array(buffer),
  int32: (buffer) => new Int32Array(buffer),
  float32: (buffer) => new Float32Array(buffer),
};

/** @param {Element} piece */
function bytesOf(piece) {
  const text = atob(piece.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  return bytes;
}

/** @param {HTMLElement} part */
async function read(part) {
  const compressed = new Blob([...part.children].map(bytesOf)).stream();
  const plain = new Response(compressed.pipeThrough(new DecompressionStream("deflate")));
  part.remove();
  return [part.dataset.name, READERS[part.dataset.type ?? ""](await plain.arrayBuffer())];
}

/** @returns {Promise<Record<string, any>>} every array and JSON value, by name */
export async function unpack() {
  const parts = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("#parts > *"));
  return Object.fromEntries(await Promise.all([...parts].map(read)));
}

/** A list of numbers for each node. */
export class Lists {
  /**
   * @param {Record<string, any>} parts
   * @param {string} name lists that the page lacks are all empty
   */
  constructor(parts, name) {
    /** @type {Integers | undefined} */
    const lengths = parts[`${name}Lengths`];
    this.isPresent = lengths !== undefined;
    /** @type {Integers} */
    this.items = parts[name] ?? new Int32Array();
    this.starts = new Int32Array(parts.about.count + 1);
    lengths?.forEach((length, row) => (this.starts[row + 1] = this.starts[row] + length));
  }

  /** @param {number} row */
  of(row) {
    return this.items.subarray(this.starts[row], this.starts[row + 1]);
  }

  /** @param {number} row */
  size(row) {
    return this.starts[row + 1] - this.starts[row];
  }
}
