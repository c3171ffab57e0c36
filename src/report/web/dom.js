// All text goes in as text nodes, and never as markup.

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/**
 * Replaces all that is in `parent`. Lists are flattened, and whatever is false is left out.
 * @template {HTMLElement} T
 * @param {T} parent
 * @param {Content[]} children
 */
function fill(parent, ...children) {
  /** @param {Content} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child) parent.append(child);
  };
  parent.replaceChildren();
  add(children);
  return parent;
}

/**
 * @param {string} name A tag with its classes, as in "p.faint".
 * @param {Content[]} children
 */
function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  return fill(made, children);
}

/**
 * @param {string} label
 * @param {(button: HTMLElement) => void} act
 */
function button(label, act) {
  const made = element("button", label);
  made.onclick = () => act(made);
  return made;
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string} keyOf
 */
function groupBy(items, keyOf) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key) || [];
    groups.set(key, group);
    group.push(item);
  }
  return [...groups].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
}
