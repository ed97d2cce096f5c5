// The screen that says where the time goes, and which findings and causes cost the most.
/* global html, prose, counted, percent, shortPlace, section, addressOf */
/* exported describeSummary, costOf */

/** How many findings the summary lists, and how many causes. */
const LISTED = 5;

/**
 * A share of the run's time, or without a profile, the cycles in one call.
 * @param {{ share: number | null, cycles: number }} costly
 */
function costOf({ share, cycles }) {
  const digits = cycles < 10 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 };
  return share === null ? cycles.toLocaleString("en", digits) : percent(share);
}

/**
 * One bar of the chart. A full bar is the whole run.
 * @param {Element} name
 * @param {number} share
 * @param {string} detail
 * @param {string} kind
 */
function chartBar(name, share, detail, kind) {
  const filled = html("div", { class: "fill", style: `width: ${100 * Math.min(share, 1)}%` });
  return html(
    "div",
    { class: kind },
    name,
    html("div", { class: "track" }, filled),
    html("span", { class: "amount" }, percent(share)),
    html("span", { class: "detail" }, detail),
  );
}

/**
 * @param {Part[]} parts
 * @param {Entry[]} entries
 */
function chart(parts, entries) {
  const bars = parts.map(({ category, label, share, detail }) => {
    const own = entries.filter((entry) => entry.facets.category === category);
    const name = own.length
      ? html("a", { href: addressOf(own[0].rank, { category }) }, ...prose(label))
      : html("span", {}, ...prose(label));
    return chartBar(name, share, `${detail} · ${counted(own.length, "finding")}`, "part");
  });
  const rest = Math.max(1 - parts.reduce((sum, part) => sum + part.share, 0), 0);
  return html("div", { class: "chart" }, ...bars, chartBar(html("span", {}, "Everything else"), rest, "", "part rest"));
}

/**
 * @param {Element} link
 * @param {string} cost
 * @param {string} detail
 * @param {string | null | undefined} advice
 */
function rankingItem(link, cost, detail, advice) {
  const cure = advice ? [html("p", { class: "cure" }, ...prose(advice))] : [];
  return html("li", {}, link, html("span", {}, cost), html("p", { class: "faint" }, detail), ...cure);
}

/**
 * @param {Data} data
 * @param {Entry[]} entries
 */
function describeSummary({ summary, causes, measured }, entries) {
  const cost = (/** @type {Finding | Cause} */ costly) => costOf(costly) + (costly.share === null ? " cycles" : "");
  const findings = entries.slice(0, LISTED).map(({ rank, finding }) => {
    const link = html("a", { href: addressOf(rank, {}) }, ...prose(finding.message));
    const place = `${finding.function} · ${shortPlace(finding.marks[0])}`;
    return rankingItem(link, cost(finding), place, finding.fixes[0]?.[0]);
  });
  const shared = causes.slice(0, LISTED).map((cause, index) => {
    const lead = cause.findings.includes(cause.lead) ? cause.lead : cause.findings[0];
    const link = html("a", { href: addressOf(lead + 1, { cause: String(index + 1) }) }, ...prose(cause.title));
    return rankingItem(link, cost(cause), counted(cause.findings.length, "finding"), cause.advice);
  });
  const ranking = (/** @type {Element[]} */ items) =>
    items.length ? [html("ol", { class: "ranking" }, ...items)] : [];
  const withoutSummary = measured
    ? "Costs are of the whole run. The profile is too old to tell its time, so profile again to get shares."
    : "Costs are estimates for one call of each function. With a profile, they are shares of a whole run.";
  const basis = summary ? "Shares of the profiled run's time, estimated from what it counted." : withoutSummary;
  return [
    html("h2", {}, summary ? "Where memory time goes" : "Summary"),
    html("p", { class: "faint" }, basis),
    ...(summary ? [chart(summary.parts, entries)] : []),
    ...section("Costliest findings", ranking(findings)),
    ...section("Causes that findings share", ranking(shared)),
  ];
}
