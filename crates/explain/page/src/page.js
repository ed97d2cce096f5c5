// The ranked list and the screen beside it. Both follow the address, and everything else only changes that.
/* global html, byId, prose, counted, shortPlace, describeFinding, describeSummary, costOf */
/* global entriesOf, admitted, readAddress, addressOf, linkTo, filterControls, NO_FILTERS */

const ROW_HEIGHT = 74;
const SUMMARY = "summary";

/** @type {Data} */
const data = JSON.parse(byId("data", HTMLScriptElement).text);
const entries = entriesOf(data);
const controls = filterControls(data, entries);
const [list, rows, detail, overview] = ["list", "rows", "detail", "overview"].map((id) => byId(id, HTMLElement));
const search = byId("search", HTMLInputElement);

/** @type {Map<string, number[]>} */
const ranksByPlace = new Map();
for (const { finding, rank } of entries) {
  const place = `${finding.marks[0].file}:${finding.marks[0].line}`;
  ranksByPlace.set(place, [...(ranksByPlace.get(place) ?? []), rank]);
}

let matching = entries;
/** @type {Entry | undefined} */
let chosen;
/** @type {string | undefined} */
let appliedFilters;

/**
 * @param {Entry} entry
 * @param {number} position
 */
function listRow(entry, position) {
  const { rank, finding } = entry;
  const share = finding.cycles / (entries[0].finding.cycles || 1);
  const style = `top: ${position * ROW_HEIGHT}px; height: ${ROW_HEIGHT}px`;
  return html(
    "a",
    {
      class: "row",
      id: `row-${rank}`,
      href: linkTo(rank),
      role: "option",
      tabindex: -1,
      "aria-selected": String(entry === chosen),
      "aria-posinset": position + 1,
      "aria-setsize": matching.length,
      style,
    },
    html("span", { class: "rank" }, String(rank)),
    html("span", { class: "wide" }, ...prose(finding.message)),
    html("span", { class: "faint" }, `${finding.function} · ${shortPlace(finding.marks[0])}`),
    finding.fixes.length ? html("span", { class: "tag fix" }, "fix") : html("span", {}),
    html("span", { class: "bar", style: `width: ${Math.max(share * 100, 1)}%` }),
    html("span", { class: "weight" }, costOf(finding)),
  );
}

/** Only the rows in view exist, so the length of the list costs nothing. */
function showRows() {
  const first = Math.max(Math.floor(list.scrollTop / ROW_HEIGHT) - 3, 0);
  const inView = matching.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 7);
  rows.replaceChildren(...inView.map((entry, index) => listRow(entry, first + index)));
}

/** @param {Filters} filters */
function showList(filters) {
  const key = addressOf("", filters);
  if (key === appliedFilters) return;
  appliedFilters = key;
  matching = admitted(entries, filters);
  controls.show(filters);
  const part = matching.length < entries.length ? `${matching.length.toLocaleString("en")} of ` : "";
  const order = data.summary ? "share of time" : data.measured ? "cycles in the run" : "cycles a call";
  byId("count", HTMLElement).textContent = `${part}${counted(entries.length, "finding")}, by ${order}`;
  byId("empty", HTMLElement).hidden = matching.length > 0 || entries.length === 0;
  rows.style.height = `${matching.length * ROW_HEIGHT}px`;
  overview.setAttribute("href", addressOf(SUMMARY, filters));
}

/** @param {string} screen */
function contentsOf(screen) {
  if (chosen) {
    const { rank } = chosen;
    return describeFinding(data, chosen, (file, line) =>
      ranksByPlace.get(`${file}:${line}`)?.find((other) => other !== rank),
    );
  }
  if (screen === SUMMARY) return describeSummary(data, entries);
  if (screen === "") return [html("p", { class: "faint" }, "No access looks avoidable.")];
  return [notice(`This report has no finding ${screen}. It has ${counted(entries.length, "finding")}.`)];
}

/** @param {string} text */
function notice(text) {
  return html("p", { class: "notice", role: "alert" }, text);
}

/** @param {string} screen */
function entryNamed(screen) {
  return /^\d+$/.test(screen) ? entries[Number(screen) - 1] : undefined;
}

/** @param {Entry | undefined} entry */
function isHidden(entry) {
  // While nothing matches, as halfway through a word, the finding on show stays.
  return entry !== undefined && matching.length > 0 && !matching.includes(entry);
}

function followAddress() {
  const address = readAddress();
  showList(address.filters);
  const screen = address.screen || (data.summary ? SUMMARY : String((matching[0] ?? entries[0])?.rank ?? ""));
  chosen = entryNamed(screen);
  const notices = [];
  if (isHidden(chosen)) {
    history.replaceState(null, "", addressOf(screen, NO_FILTERS));
    showList(NO_FILTERS);
    notices.push(notice(`The filters hid finding ${screen}, so they were cleared.`));
  }
  detail.replaceChildren(...notices, ...contentsOf(screen));
  detail.scrollTop = 0;
  const top = chosen ? matching.indexOf(chosen) * ROW_HEIGHT : 0;
  if (top >= 0) list.scrollTop = Math.min(Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight), top);
  list.setAttribute("aria-activedescendant", chosen ? `row-${chosen.rank}` : "");
  overview.setAttribute("aria-current", String(screen === SUMMARY));
  showRows();
  // The link that was followed may have gone with the old screen.
  if (document.activeElement === document.body) list.focus({ preventScroll: true });
}

/**
 * Small steps replace the address, so that Back is not spent on each letter and arrow key.
 * @param {string} address
 */
function step(address) {
  history.replaceState(null, "", address);
  followAddress();
}

/** @param {Filters} filters */
function applyFilters(filters) {
  showList(filters);
  const first = matching[0] ?? chosen;
  step(addressOf((!chosen || isHidden(chosen) ? first : chosen)?.rank ?? readAddress().screen, filters));
}

/**
 * The arrow keys move through the list from wherever they have no other use.
 * @param {KeyboardEvent} event
 */
function handleKey(event) {
  const target = event.target instanceof Element ? event.target : document.body;
  if (event.ctrlKey || event.metaKey || event.altKey || target instanceof HTMLSelectElement) return;
  if (event.key === "/" && target !== search) {
    event.preventDefault();
    return search.focus();
  }
  if (detail.contains(target)) return;
  const position = chosen ? matching.indexOf(chosen) : -1;
  const ends = target === search ? {} : { Home: 0, End: matching.length - 1 };
  /** @type {Record<string, number | undefined>} */
  const moves = { ArrowDown: position + 1, ArrowUp: position - 1, ...ends };
  const next = moves[event.key];
  if (next === undefined) return;
  event.preventDefault();
  if (matching[next]) step(linkTo(matching[next].rank));
}

overview.hidden = !data.summary && data.causes.length === 0;
byId("notes", HTMLElement).append(...data.notes.map((note) => html("li", {}, ...prose(note))));

const form = byId("filters", HTMLFormElement);
form.addEventListener("input", () => applyFilters(controls.read()));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  list.focus();
});
byId("clear", HTMLElement).addEventListener("click", () => applyFilters(NO_FILTERS));
document.addEventListener("keydown", handleKey);
list.addEventListener("click", () => list.focus({ preventScroll: true }));
list.addEventListener("scroll", showRows);
addEventListener("resize", showRows);
addEventListener("hashchange", followAddress);
followAddress();
