// The screen of one finding.
/* global html, button, prose, counted, percent, shortPlace, showSource, goTo, drawFunction, drawStruct, addressOf */
/* exported describeFinding, section */

/**
 * @param {Mark} mark
 * @param {number} index
 */
function placeRow(mark, index) {
  if (mark.role === "fix") return [];
  return [button(shortPlace(mark), () => goTo(index), { class: mark.role }), html("span", {}, ...prose(mark.label))];
}

/** @param {string[]} lines The advice, and then its details. */
function adviceBox(lines) {
  const line = (/** @type {string} */ text, /** @type {number} */ index) =>
    html("p", index ? { class: "faint" } : {}, ...prose(text));
  return html("div", { class: "advice fix" }, ...lines.map(line));
}

/**
 * @param {Cause} cause
 * @param {Entry} entry
 */
function causeLine(cause, { rank, facets }) {
  const total = cause.share === null ? "" : `, with ${percent(cause.share)} of the time in all`;
  const link = html("a", { href: addressOf(rank, { cause: facets.cause }) }, counted(cause.findings.length, "finding"));
  return html("p", { class: "cause" }, link, ...prose(` have one cause, ${cause.title}${total}`));
}

/**
 * @param {string} title
 * @param {Element[]} contents
 */
function section(title, contents) {
  return contents.length ? [html("h3", {}, title), ...contents] : [];
}

/**
 * @param {Data} data
 * @param {Entry} entry
 * @param {(file: string, line: number) => number | undefined} otherAt The rank of another finding on a line.
 */
function describeFinding(data, entry, otherAt) {
  const { finding } = entry;
  const { marks, drawing, layout, share } = finding;
  const source = (/** @type {string} */ file) => {
    const lines = data.sources.find(([name]) => name === file)?.[1] ?? {};
    return showSource(file, lines, marks, (line) => otherAt(file, line));
  };
  const reason = html("span", { class: "tag", title: data.reasons[finding.reason] }, finding.reason);
  const cost = share === null ? [] : [html("span", { class: "tag access" }, `${percent(share)} of the time`), " "];
  const cause = data.causes[Number(entry.facets.cause) - 1];
  const flow = drawing ? [drawFunction(data.drawings[drawing[0]].blocks, finding, drawing[1])] : [];
  return [
    html("h2", {}, ...prose(finding.message), " in ", html("code", {}, finding.function)),
    html("p", {}, ...cost, reason, " ", ...prose(finding.explanation)),
    ...finding.notes.map((note) => html("p", { class: "faint" }, ...prose(note))),
    html("div", { class: "places" }, ...marks.flatMap(placeRow)),
    ...(cause ? [causeLine(cause, entry)] : []),
    ...section("Fixes", finding.fixes.map(adviceBox)),
    ...section("Layout in cache lines", layout ? [drawStruct(layout)] : []),
    ...section("Source", [...new Set(marks.map((mark) => mark.file))].map(source)),
    ...section("Control flow and MemorySSA", flow),
  ];
}
