// Shows the lines around a finding's marks.
/* global html, button, prose, counted, linkTo */
/* exported showSource, goTo */

/** How many lines are shown on each side of a mark, until more are asked for. */
const CONTEXT = 3;
const WIDE_CONTEXT = 40;

const KEYWORDS =
  "break case class const continue default do else enum fn for goto if impl in let loop match mut pub restrict return " +
  "sizeof static struct switch template typedef union unsafe while";
const TOKEN = new RegExp(
  String.raw`(\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*(?:[*/]|\s|$).*)|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])')|\b(?:${KEYWORDS.replaceAll(" ", "|")})\b`,
  "g",
);

/**
 * A line, with its tokens coloured and its marks underlined.
 * @param {string} text
 * @param {Mark[]} marks
 */
function coloured(text, marks) {
  const spans = marks.flatMap(({ span, role }) =>
    span ? [{ start: span[0], end: span[1], tag: "mark", kind: `${role}` }] : [],
  );
  for (const token of text.matchAll(TOKEN)) {
    const kind = token[1] ? "comment" : token[2] ? "string" : "keyword";
    spans.push({ start: token.index, end: token.index + token[0].length, tag: "span", kind });
  }
  const cuts = [...new Set([0, text.length, ...spans.flatMap(({ start, end }) => [start, end])])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const [part, span] = [text.slice(cuts[index], end), spans.find((span) => span.start < end && end <= span.end)];
    return span ? html(span.tag, { class: span.kind }, part) : part;
  });
}

/**
 * Brings the line of a mark of the finding on show into view.
 * @param {number} mark
 */
function goTo(mark) {
  const line = document.getElementById(`mark-${mark}`);
  line?.scrollIntoView({ block: "center" });
  line?.focus({ preventScroll: true });
}

/**
 * The line under a mark, which leads from the access to the blocker and from the others to the access.
 * @param {Mark[]} marks
 * @param {number} index
 * @param {string} text
 */
function labelLine(marks, index, text) {
  const { span, role, label } = marks[index];
  const words = html("span", { class: "label" }, "↑ ", ...prose(label));
  const target = index ? 0 : marks.findIndex((mark) => mark.role === "blocker");
  if (target >= 0 && role !== "fix") words.append(button(`Go to the ${marks[target].role}`, () => goTo(target)));
  const indent = html("span", { class: "indent" }, text.slice(0, span?.[0] ?? 0));
  const cells = [html("span", {}), html("span", {}), html("span", {}, indent, words)];
  return html("div", { class: `line ${role}`, id: `mark-${index}`, tabindex: -1 }, ...cells);
}

/**
 * The marks of a finding that are in one file.
 * @param {string} file
 * @param {Record<number, string | undefined>} lines
 * @param {Mark[]} marks All of the finding's.
 * @param {(line: number) => number | undefined} otherAt The rank of another finding on a line.
 */
function showSource(file, lines, marks, otherAt) {
  const own = marks.filter((mark) => mark.file === file && lines[mark.line] !== undefined);
  const listing = html("div", { class: "source" });

  /** @param {number} context */
  function list(context) {
    const numbers = new Set();
    for (const { line } of own) {
      for (let near = line; near >= line - context && lines[near] !== undefined; near--) numbers.add(near);
      for (let near = line; near <= line + context && lines[near] !== undefined; near++) numbers.add(near);
    }
    listing.replaceChildren();
    [...numbers]
      .sort((a, b) => a - b)
      .forEach((number, index, all) => {
        const [text, here, other] = [lines[number] ?? "", own.filter((mark) => mark.line === number), otherAt(number)];
        const gap = index && number - all[index - 1] - 1;
        if (gap) listing.append(html("div", { class: "more" }, `⋮ ${counted(gap, "line")}`));
        const link = other
          ? html("a", { class: "other", href: linkTo(other), title: `Finding ${other}` }, "●")
          : html("span", {});
        const cells = [
          html("span", { class: "number" }, String(number)),
          link,
          html("span", {}, ...coloured(text, here)),
        ];
        listing.append(html("div", { class: `line ${here[0]?.role ?? ""}` }, ...cells));
        listing.append(...here.map((mark) => labelLine(marks, marks.indexOf(mark), text)));
      });
  }

  list(CONTEXT);
  let isExpanded = false;
  const more = button("More lines", () => {
    isExpanded = !isExpanded;
    list(isExpanded ? WIDE_CONTEXT : CONTEXT);
    more.textContent = isExpanded ? "Fewer lines" : "More lines";
  });
  const caption = html("figcaption", {}, html("code", {}, file), own.length ? more : "The source could not be read");
  return html("figure", {}, caption, own.length ? html("div", { class: "scroller" }, listing) : "");
}
