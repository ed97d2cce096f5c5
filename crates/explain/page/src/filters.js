// Narrows the list. The filters are kept in the address, as in `#12?file=a.c`, so that Back and a reload restore them.
/* global html, byId, shortPlace */
/* exported entriesOf, admitted, readAddress, addressOf, linkTo, filterControls, NO_FILTERS */

/** @type {Facet[]} */
const FACETS = ["category", "cause", "file", "function", "reason"];
/** @type {Filters} */
const NO_FILTERS = { search: "", fixable: "", category: "", cause: "", file: "", function: "", reason: "" };
/** A shorter search term is in nearly every name, so it must start a word. */
const SHORTEST_INFIX = 3;

/**
 * @param {Data} data
 * @returns {Entry[]}
 */
function entriesOf({ findings, causes }) {
  const causeOf = new Map(causes.flatMap((cause, index) => cause.findings.map((own) => [own, String(index + 1)])));
  return findings.map((finding, index) => {
    const { category, reason, marks } = finding;
    const cause = causeOf.get(index) ?? "";
    const facets = { category, cause, file: marks[0].file, function: finding.function, reason };
    const names = [...finding.names, finding.function, finding.outermost].join("\n").toLowerCase();
    return { rank: index + 1, finding, facets, names };
  });
}

/**
 * A term is looked for in the names of the value, the blocker and the function, and at the start of the file's name.
 * With a slash, it is a part of the path.
 * @param {string} term In lower case.
 * @returns {(entry: Entry) => boolean}
 */
function searchFor(term) {
  const literal = term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const inNames = new RegExp(term.length < SHORTEST_INFIX ? `(?<![\\p{L}\\p{N}])${literal}` : literal, "u");
  // `a.c:3` is not `a.c:30`.
  const end = /:\d+$/.test(term) ? "$" : "";
  const inPlace = new RegExp(term.includes("/") ? literal + end : `^${literal}${end}`, "u");
  return ({ names, finding: { marks } }) => {
    const place = term.includes("/") ? `${marks[0].file}:${marks[0].line}` : shortPlace(marks[0]);
    return inNames.test(names) || inPlace.test(place.toLowerCase());
  };
}

/**
 * @param {Entry[]} entries
 * @param {Filters} filters
 */
function admitted(entries, filters) {
  const searches = filters.search.toLowerCase().split(/\s+/).filter(Boolean).map(searchFor);
  const facets = FACETS.filter((facet) => filters[facet]);
  return entries.filter(
    (entry) =>
      (!filters.fixable || entry.finding.fixes.length > 0) &&
      facets.every((facet) => filters[facet] === entry.facets[facet]) &&
      searches.every((matches) => matches(entry)),
  );
}

/** The screen that the address names, which is a rank, `summary` or nothing, and its filters. */
function readAddress() {
  const [screen, ...query] = location.hash.slice(1).split("?");
  const given = new URLSearchParams(query.join("?"));
  const filters = { ...NO_FILTERS };
  for (const name of /** @type {(keyof Filters)[]} */ (Object.keys(filters))) filters[name] = given.get(name) ?? "";
  return { screen, filters };
}

/**
 * @param {string | number} screen
 * @param {Partial<Filters>} filters
 */
function addressOf(screen, filters) {
  const query = new URLSearchParams(Object.entries(filters).filter(([, value]) => value)).toString();
  return query ? `#${screen}?${query}` : `#${screen}`;
}

/**
 * A link to a finding, with the filters as they are.
 * @param {number} rank
 */
function linkTo(rank) {
  return addressOf(rank, readAddress().filters);
}

/**
 * The controls in the page's header.
 * @param {Data} data
 * @param {Entry[]} entries
 */
function filterControls(data, entries) {
  const [search, fixable] = ["search", "fixable"].map((id) => byId(id, HTMLInputElement));
  const menus = FACETS.map((facet) => ({ facet, menu: byId(facet, HTMLSelectElement) }));
  for (const { facet, menu } of menus) {
    // A menu that cannot narrow the list is only in the way.
    const values = new Set(entries.map((entry) => entry.facets[facet]));
    menu.hidden = (facet === "category" || facet === "cause") && values.size < 2;
  }

  /**
   * @param {Facet} facet
   * @param {string} value
   */
  function labelOf(facet, value) {
    if (facet === "cause") return data.causes[Number(value) - 1]?.title.replaceAll("`", "") ?? value;
    const part = facet === "category" && data.summary?.parts.find(({ category }) => category === value);
    return part ? part.label : value;
  }

  /**
   * Lists the choices that give something beside the other filters, each with how much.
   * @param {Facet} facet
   * @param {HTMLSelectElement} menu
   * @param {Filters} filters
   */
  function fillMenu(facet, menu, filters) {
    const counts = new Map([[filters[facet], 0]]);
    for (const { facets } of admitted(entries, { ...filters, [facet]: "" })) {
      counts.set(facets[facet], (counts.get(facets[facet]) ?? 0) + 1);
    }
    const values = [...counts.keys()].filter(Boolean);
    values.sort(facet === "cause" ? (a, b) => Number(a) - Number(b) : undefined);
    const options = values.map((value) => html("option", { value }, `${labelOf(facet, value)} (${counts.get(value)})`));
    menu.replaceChildren(menu.options[0], ...options);
    menu.value = filters[facet];
    menu.classList.toggle("applied", filters[facet] !== "");
  }

  return {
    /** @returns {Filters} */
    read() {
      const filters = { ...NO_FILTERS, search: search.value, fixable: fixable.checked ? "1" : "" };
      for (const { facet, menu } of menus) filters[facet] = menu.value;
      return filters;
    },

    /** @param {Filters} filters */
    show(filters) {
      // Setting the same text would move the caret.
      if (search.value !== filters.search) search.value = filters.search;
      fixable.checked = filters.fixable !== "";
      for (const { facet, menu } of menus) fillMenu(facet, menu, filters);
      byId("clear", HTMLElement).setAttribute("aria-disabled", String(!Object.values(filters).some(Boolean)));
    },
  };
}
