// The ranked list, its filters, and the finding on show. The address ends in that finding's rank.
/* global html, button, prose, counted, showSource, goTo, drawFunction */

const ROW_HEIGHT = 74;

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

/** @type {Data} */
const data = JSON.parse(byId("data", HTMLScriptElement).text);
const sources = new Map(data.sources);
const entries = data.findings.map((finding, index) => {
  const { file, line } = finding.marks[0];
  const words = [finding.message, finding.function, finding.symbol, finding.explanation, `${file}:${line}`];
  const facets = { file, function: finding.function, reason: finding.reason };
  return { rank: index + 1, finding, facets, place: `${file}:${line}`, words: words.join("\n").toLowerCase() };
});
/** @typedef {(typeof entries)[number]} Entry */

/** @type {Map<string, number[]>} */
const ranksByPlace = new Map();
for (const { place, rank } of entries) ranksByPlace.set(place, [...(ranksByPlace.get(place) ?? []), rank]);

const [list, rows, detail] = ["list", "rows", "detail"].map((id) => byId(id, HTMLElement));
const [search, fixable] = ["search", "fixable"].map((id) => byId(id, HTMLInputElement));
const menus = /** @type {const} */ (["file", "function", "reason"]).map((facet) => ({
  facet,
  menu: byId(facet, HTMLSelectElement),
}));

let matching = entries;
/** @type {Entry | undefined} */
let chosen;

/** @param {Mark} mark */
function shortPlace({ file, line }) {
  return `${file.slice(file.lastIndexOf("/") + 1)}:${line}`;
}

/**
 * @param {Entry} entry
 * @param {number} position
 */
function listRow(entry, position) {
  const { rank, finding } = entry;
  const weight = finding.weight.toLocaleString(
    "en",
    finding.weight < 10 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 },
  );
  const share = finding.weight / (entries[0].finding.weight || 1);
  const style = `top: ${position * ROW_HEIGHT}px; height: ${ROW_HEIGHT}px`;
  return html(
    "a",
    {
      class: "row",
      id: `row-${rank}`,
      href: `#${rank}`,
      role: "option",
      tabindex: -1,
      "aria-selected": String(entry === chosen),
      style,
    },
    html("span", { class: "rank" }, String(rank)),
    html("span", { class: "wide" }, ...prose(finding.message)),
    html("span", { class: "faint" }, `${finding.function} · ${shortPlace(finding.marks[0])}`),
    finding.fixes.length ? html("span", { class: "tag fix" }, "fix") : html("span", {}),
    html("span", { class: "bar", style: `width: ${Math.max(share * 100, 1)}%` }),
    html("span", { class: "weight" }, weight),
  );
}

/** Only the rows in view exist, so the length of the list costs nothing. */
function showRows() {
  const first = Math.max(Math.floor(list.scrollTop / ROW_HEIGHT) - 3, 0);
  const inView = matching.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 7);
  rows.replaceChildren(...inView.map((entry, index) => listRow(entry, first + index)));
}

/** @param {Entry} entry */
function describe({ rank, finding }) {
  const { marks, fixes, drawing } = finding;
  const place = (/** @type {Mark} */ mark, /** @type {number} */ index) => [
    button(shortPlace(mark), () => goTo(index), { class: mark.role }),
    html("span", {}, ...prose(mark.label)),
  ];
  const advice = (/** @type {string[]} */ lines) =>
    html(
      "div",
      { class: "advice fix" },
      ...lines.map((line, index) => html("p", index ? { class: "faint" } : {}, ...prose(line))),
    );
  const source = (/** @type {string} */ file) =>
    showSource(file, sources.get(file) ?? {}, marks, (line) =>
      ranksByPlace.get(`${file}:${line}`)?.find((other) => other !== rank),
    );
  const reason = html("span", { class: "tag", title: data.reasons[finding.reason] }, finding.reason);
  return [
    html("h2", {}, ...prose(finding.message), " in ", html("code", {}, finding.function)),
    html("p", {}, reason, " ", ...prose(finding.explanation)),
    ...finding.notes.map((note) => html("p", { class: "faint" }, ...prose(note))),
    html(
      "div",
      { class: "places" },
      ...marks.flatMap((mark, index) => (mark.role === "fix" ? [] : place(mark, index))),
    ),
    ...(fixes.length ? [html("h3", {}, "Checked fixes"), ...fixes.map(advice)] : []),
    html("h3", {}, "Source"),
    ...[...new Set(marks.map((mark) => mark.file))].map(source),
    ...(drawing
      ? [
          html("h3", {}, "Control flow and MemorySSA"),
          drawFunction(data.drawings[drawing[0]].blocks, finding, drawing[1]),
        ]
      : []),
  ];
}

/** @param {Entry | undefined} entry */
function choose(entry) {
  chosen = entry;
  const nothing = entries.length ? "No finding matches the filters." : "No access looks avoidable.";
  detail.replaceChildren(...(entry ? describe(entry) : [html("p", { class: "faint" }, nothing)]));
  detail.scrollTop = 0;
  const top = entry ? matching.indexOf(entry) * ROW_HEIGHT : 0;
  if (top >= 0) list.scrollTop = Math.min(Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight), top);
  list.setAttribute("aria-activedescendant", entry ? `row-${entry.rank}` : "");
  showRows();
}

/** @param {Entry | undefined} entry */
function chooseAndRecord(entry) {
  history.replaceState(null, "", `#${entry?.rank ?? ""}`);
  choose(entry);
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  const chosenMenus = menus.filter(({ menu }) => menu.selectedIndex > 0);
  matching = entries.filter(
    (entry) =>
      (!fixable.checked || entry.finding.fixes.length > 0) &&
      chosenMenus.every(({ facet, menu }) => menu.value === entry.facets[facet]) &&
      words.every((word) => entry.words.includes(word)),
  );
  const share = matching.length < entries.length ? `${matching.length.toLocaleString("en")} of ` : "";
  const order = data.measured ? "wasted runs" : "estimated runs a call";
  byId("summary", HTMLElement).textContent = `${share}${counted(entries.length, "finding")}, by ${order}`;
  rows.style.height = `${matching.length * ROW_HEIGHT}px`;
}

function followAddress() {
  choose(entries[Number(location.hash.slice(1)) - 1] ?? matching[0]);
}

for (const { facet, menu } of menus) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const { facets } of entries) counts.set(facets[facet], (counts.get(facets[facet]) ?? 0) + 1);
  for (const value of [...counts.keys()].sort())
    menu.append(html("option", { value }, `${value} (${counts.get(value)})`));
}
byId("notes", HTMLElement).append(...data.notes.map((note) => html("li", {}, ...prose(note))));

document.addEventListener("input", () => {
  filter();
  chooseAndRecord(chosen && matching.includes(chosen) ? chosen : matching[0]);
});
list.addEventListener("keydown", (event) => {
  const position = chosen ? matching.indexOf(chosen) : -1;
  const target = { ArrowDown: position + 1, ArrowUp: position - 1, Home: 0, End: matching.length - 1 }[event.key];
  if (target === undefined) return;
  event.preventDefault();
  if (matching[target]) chooseAndRecord(matching[target]);
});
list.addEventListener("click", () => list.focus());
list.addEventListener("scroll", showRows);
addEventListener("resize", showRows);
addEventListener("hashchange", followAddress);
filter();
followAddress();
