// The page's state lives in its address, so that it can be shared and the back button works.

/** @returns {View} */
export function currentView() {
  const fields = new URLSearchParams(location.hash.slice(1));
  return {
    node: fields.get("node"),
    search: fields.get("search") ?? "",
    kinds: fields.getAll("kind"),
    labels: fields.getAll("label"),
  };
}

/** @param {View} view */
export function addressOf({ node, search, kinds, labels }) {
  const fields = new URLSearchParams();
  if (node !== null) fields.set("node", node);
  if (search) fields.set("search", search);
  for (const kind of kinds) fields.append("kind", kind);
  for (const label of labels) fields.append("label", label);
  return `#${fields}`;
}
