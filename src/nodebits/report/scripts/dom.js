// Builds elements. Users' text only ever becomes a text node, so it is never read as markup.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[NoInfer<Tag>]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[NoInfer<Tag>]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * Text with a direction of its own, which neither changes nor follows that of its surroundings.
 * @param {string} text
 */
export function userText(text) {
  return element("bdi", {}, text);
}

/**
 * @param {(Node | string)[][]} groups
 * @param {string} separator
 */
export function joined(groups, separator) {
  return groups.flatMap((group, place) => (place ? [separator, ...group] : group));
}

/**
 * @param {number} count
 * @param {string} [one]
 * @param {string} [many]
 */
export function counted(count, one = "", many = `${one}s`) {
  const number = count.toLocaleString("en-US");
  return one ? `${number} ${count === 1 ? one : many}` : number;
}
