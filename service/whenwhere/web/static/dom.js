// Elements are built, never parsed from strings, so users' text stays text.

export const $ = (id) => document.getElementById(id);

/** `el("a.chip", { href }, "text")`. Children that are false, null or undefined are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { style = {}, ...properties } = children.shift();
    Object.assign(node, properties);
    for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

/** Replaces only what differs, so that a refresh keeps focus, selection and a click under way. */
export function fill(parent, ...children) {
  const fresh = [...el("div", ...children).childNodes];
  fresh.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (!old.isEqualNode(node)) old.replaceWith(node);
  });
  while (parent.childNodes.length > fresh.length) parent.lastChild.remove();
}

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
