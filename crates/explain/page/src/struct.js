// Draws a struct as the cache lines that it fills, with its hot fields, cold fields and padding.
/* global html, counted */
/* exported drawStruct */

/** A longer run of cache lines that say nothing new is shown by its first and last. */
const LONGEST_RUN = 3;
/** Fewer bytes have no room for a name. */
const NARROWEST_NAMED = 2;

/** @param {Field} field */
function fieldName(field) {
  return field.name ?? "padding";
}

/**
 * The cache line that starts at a byte of the struct.
 * @param {Layout} layout
 * @param {number} start
 */
function cacheLine({ fields, line_size: size }, start) {
  const parts = fields.flatMap((field) => {
    const bytes = Math.min(field.offset + field.size, start + size) - Math.max(field.offset, start);
    if (bytes <= 0) return [];
    const title = `${fieldName(field)}: ${counted(field.size, "byte")} at offset ${field.offset}`;
    const style = `grid-column: ${Math.max(field.offset - start, 0) + 1} / span ${bytes}`;
    return [html("span", { class: field.heat, title, style }, bytes < NARROWEST_NAMED ? "" : (field.name ?? ""))];
  });
  const style = `grid-template-columns: repeat(${size}, minmax(0, 1fr))`;
  return [html("span", { class: "offset" }, String(start)), html("div", { class: "bytes", style }, ...parts)];
}

/**
 * The numbers of the cache lines to draw: those in which a hot field starts or ends, and enough of the others.
 * @param {Layout} layout
 */
function linesToDraw({ fields, size, line_size: lineSize }) {
  const hot = fields.filter((field) => field.heat === "hot");
  const bytes = [0, size - 1, ...hot.flatMap((field) => [field.offset, field.offset + field.size - 1])];
  const needed = [...new Set(bytes.map((byte) => Math.floor(byte / lineSize)))].sort((a, b) => a - b);
  return needed.flatMap((line, index) => {
    const between = (needed[index + 1] ?? line + 1) - line - 1;
    if (between > LONGEST_RUN) return [line, line + 1, line + between];
    return Array.from({ length: between + 1 }, (_, step) => line + step);
  });
}

/**
 * The same as text, which also serves for fields that are too narrow for their names.
 * @param {Field[]} fields
 */
function fieldTable(fields) {
  const row = (/** @type {Field} */ field) =>
    html(
      "tr",
      {},
      html("td", {}, html("span", { class: `tag ${field.heat}` }, field.heat), " ", html("code", {}, field.name ?? "")),
      ...[field.offset, field.size, field.accesses].map((number) => html("td", {}, number.toLocaleString("en"))),
    );
  const heading = html("tr", {}, ...["Field", "Offset", "Bytes", "Accesses"].map((text) => html("th", {}, text)));
  return html("details", {}, html("summary", {}, "Fields"), html("table", {}, heading, ...fields.map(row)));
}

/** @param {Layout} layout */
function drawStruct(layout) {
  const rows = linesToDraw(layout).flatMap((line, index, all) => {
    const skipped = index ? line - all[index - 1] - 1 : 0;
    const gap = skipped ? [html("span", { class: "skipped" }, `⋮ ${counted(skipped, "more cache line")}`)] : [];
    return [...gap, ...cacheLine(layout, line * layout.line_size)];
  });
  const use = `${layout.used.toLocaleString("en")} of ${counted(layout.size, "byte")} are hot`;
  const hot = layout.fields.filter((field) => field.heat === "hot");
  const heats = new Set(layout.fields.map((field) => field.heat));
  const legend = /** @type {const} */ (["hot", "cold", "padding"]).filter((heat) => heats.has(heat));
  return html(
    "figure",
    { class: "struct" },
    html(
      "figcaption",
      {},
      html("code", {}, layout.name),
      ...legend.map((heat) => html("span", { class: `tag ${heat}` }, heat)),
      html("span", { class: "faint" }, use),
    ),
    html("div", { class: "lines", role: "img", "aria-label": `Each row is a cache line. ${use}` }, ...rows),
    html("p", { class: "hot-fields" }, "Hot fields: ", html("code", {}, hot.map(fieldName).join(", "))),
    fieldTable(layout.fields),
  );
}
