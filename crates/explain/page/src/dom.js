// Builds elements. Strings only ever become text nodes, so nothing from the program is read as markup.
/* exported html, svg, button, prose, counted */

/** @typedef {Record<string, string | number>} Attributes */

/**
 * Shows the characters that would hide or reorder their neighbours.
 * @param {string} text
 */
function visible(text) {
  return text.replace(/(?!\t)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) element.append(typeof child === "string" ? visible(child) : child);
  return element;
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {string} text
 * @param {() => void} action
 * @param {Attributes} attributes
 */
function button(text, action, attributes = {}) {
  const element = html("button", attributes, text);
  element.addEventListener("click", action);
  return element;
}

/**
 * A sentence, with what it has in backquotes set as code.
 * @param {string} text
 */
function prose(text) {
  const parts = text.replace(/^[a-z]/, (letter) => letter.toUpperCase()).split(/`([^`]+)`/);
  return parts.map((part, index) => (index % 2 ? html("code", {}, part) : part));
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
