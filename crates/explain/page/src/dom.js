// Builds elements. Strings only ever become text nodes, so nothing from the program is read as markup.
/* exported html, svg, button, prose, counted, percent, byId, shortPlace */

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

/**
 * A share, no more exactly than an estimate deserves.
 * @param {number} share
 */
function percent(share) {
  return share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
}

/** @param {Mark} mark */
function shortPlace({ file, line }) {
  return `${file.slice(file.lastIndexOf("/") + 1)}:${line}`;
}

/**
 * @template {HTMLElement} E
 * @param {string} id
 * @param {new () => E} kind
 */
function byId(id, kind) {
  const element = document.getElementById(id);
  if (element instanceof kind) return element;
  throw new Error(`the page has no #${id}`);
}
