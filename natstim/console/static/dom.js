// Brings the document in line with a description of it. Elements that stay are changed in place,
// so they keep the focus, the caret and a selection. Text is only ever set as text.

const SVG = "http://www.w3.org/2000/svg";
const described = new WeakMap();

/** Describes an element. A child that is false or null holds its place, and shows nothing. */
export const h = (tag, attributes, ...children) => ({ tag, attributes, children: children.flat() });

/** Children are matched by their `key` attribute, or else by their place. */
export function patch(parent, children) {
  const existing = new Map([...parent.childNodes].map((node) => [described.get(node)?.key, node]));
  const wanted = children.map((child, place) => {
    const key = `${child?.tag} ${child?.attributes?.key ?? place}`;
    return { child, key, node: existing.get(key) ?? create(parent, child) };
  });
  const kept = new Set(wanted.map(({ node }) => node));
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const { child, key, node } of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    if (child?.tag) updateElement(node, child);
    else updateText(node, child);
    described.set(node, { key, attributes: child?.attributes });
  }
}

function create(parent, child) {
  if (!child?.tag) return document.createTextNode("");
  return document.createElementNS(child.tag === "svg" ? SVG : parent.namespaceURI, child.tag);
}

function updateText(node, child) {
  const text = child === false ? "" : String(child ?? "");
  if (node.data !== text) node.data = text;
}

function updateElement(element, { tag, attributes, children }) {
  const before = described.get(element)?.attributes ?? {};
  const { key, value, checked, ...plain } = attributes;
  for (const name of Object.keys({ ...before, ...plain })) {
    const wanted = plain[name];
    if (["key", "value", "checked"].includes(name) || wanted === before[name]) continue;
    if (name.startsWith("on")) element[name] = wanted ?? null;
    else if (wanted === false || wanted == null) element.removeAttribute(name);
    else element.setAttribute(name, wanted);
  }
  patch(element, children);
  // After the children, since a list can only take the value of one of its options.
  if (value != null && (tag === "option" || String(element.value) !== String(value)))
    element.value = value;
  if (checked != null) element.checked = checked;
  if (tag === "dialog" && !element.open) element.showModal();
}
