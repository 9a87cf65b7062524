// Elements are built, never parsed from strings, so users' text stays text.

const HANDLERS = ["onclick", "onpointerenter", "onpointerleave"];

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

/** Changes the elements that are there, so that a refresh keeps the focus and a click under way. */
export function fill(parent, ...children) {
  const fresh = [...el("div", ...children).childNodes];
  fresh.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (node instanceof Element) patch(old, node);
    else if (old.data !== node.data) old.data = node.data;
  });
  while (parent.childNodes.length > fresh.length) parent.lastChild.remove();
}

function patch(old, fresh) {
  // Whether details are `open` is the user's choice.
  for (const name of old.getAttributeNames())
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    // The security policy refuses a style that is set as an attribute.
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = fresh[name];
  fill(old, [...fresh.childNodes]);
}

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
