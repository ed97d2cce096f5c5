// Draws a function's control flow and MemorySSA, with the way from the blocker to the access marked.
/* global html, svg, button, counted, layOut, clobberPath, makeViewport */
/* exported drawFunction */

const ROW = 16;
const LETTER = 6.65;
const LONGEST_TEXT = 34;
/** A function with more blocks starts with just those near the path. */
const SMALL_FUNCTION = 12;
/** Beyond this, the whole function is too tangled to read. */
const LARGEST_WHOLE = 300;
/** How many neighbours one step adds. All those of a large `switch` would bury the path. */
const REVEALED_AT_ONCE = 6;
/** Of a block with more accesses, only those near a marked one are listed. */
const SHORT_BLOCK = 6;

/** @param {string} text */
function shortened(text) {
  const letters = [...text];
  return letters.length > LONGEST_TEXT ? `${letters.slice(0, LONGEST_TEXT - 1).join("")}…` : text;
}

/**
 * The lines of a block's box.
 * @param {Access[]} accesses
 * @param {Map<Access, Role>} roles
 */
function listing(accesses, roles) {
  const isKept = (/** @type {number} */ row) =>
    accesses.length <= SHORT_BLOCK ||
    row === 0 ||
    row === accesses.length - 1 ||
    accesses.slice(Math.max(row - 1, 0), row + 2).some((near) => roles.has(near));
  const width = Math.max(
    0,
    ...accesses.map(([, ssa, action], row) => (action && isKept(row) ? shortened(ssa).length : 0)),
  );
  /** @type {{ text: string, access?: Access }[]} */
  const lines = [];
  let skipped = 0;
  accesses.forEach((access, row) => {
    if (!isKept(row)) return void skipped++;
    if (skipped) lines.push({ text: `⋮ ${skipped} more` });
    skipped = 0;
    const [, ssa, action] = access;
    lines.push({ text: action ? `${shortened(ssa).padEnd(width)}  ${shortened(action)}` : shortened(ssa), access });
  });
  return lines;
}

/**
 * @param {Block[]} blocks
 * @param {Finding} finding
 * @param {(number | null)[]} marked The instructions of the access, the blocker and the related access.
 */
function drawFunction(blocks, finding, marked) {
  /** @type {Map<Access, Role>} */
  const roles = new Map();
  const [access, blocker, related] = /** @type {Role[]} */ (["access", "blocker", "related"]).map((role, index) => {
    const isIt = (/** @type {Access} */ [inst]) => inst !== null && inst === marked[index];
    const block = blocks.findIndex(([, , accesses]) => accesses.some(isIt));
    if (block < 0) return [];
    const row = blocks[block][2].findIndex(isIt);
    if (!roles.has(blocks[block][2][row])) roles.set(blocks[block][2][row], role);
    return [{ block, row }];
  });
  // What is repeated by a loop is its own predecessor.
  const stops =
    finding.kind === "overwritten-store"
      ? [access, blocker, related]
      : [related.length ? related : access, blocker, access];
  const path = clobberPath(blocks, stops.flat());

  const neighbours = blocks.map(([, successors]) => [...successors]);
  blocks.forEach(([, successors], block) => successors.forEach((next) => neighbours[next].push(block)));
  const atFirst = blocks.length <= SMALL_FUNCTION ? [...blocks.keys()] : [...path.blocks];
  let shown = new Set(atFirst);
  /** @type {Set<number>[]} What was shown before each step. */
  let steps = [];
  /** @type {Map<number, Box>} Where each block is in the picture. */
  let placed = new Map();
  const hiddenBeside = (/** @type {number} */ block) =>
    [...new Set(neighbours[block])].filter((near) => !shown.has(near));
  const home = access[0]?.block ?? atFirst[0] ?? 0;

  const view = makeViewport(`Control flow of ${finding.outermost}`, reset);
  const extent = html("span", { class: "faint", role: "status" });
  const whole = button("Show all", () => reveal([...blocks.keys()], home));
  const back = button("Undo", () => redraw(steps.pop() ?? shown, home));

  /**
   * Draws other blocks, and leaves one where it is on the screen.
   * @param {Set<number>} next
   * @param {number} kept
   */
  function redraw(next, kept) {
    const before = placed.get(kept);
    shown = next;
    extent.textContent = `${shown.size} of ${counted(blocks.length, "block")}`;
    // A disabled button would drop the keyboard's focus.
    whole.setAttribute("aria-disabled", String(shown.size === blocks.length));
    back.setAttribute("aria-disabled", String(steps.length === 0));
    view.replace(picture(), before, placed.get(kept));
  }

  /**
   * @param {number[]} more
   * @param {number} kept
   */
  function reveal(more, kept) {
    if (more.every((block) => shown.has(block))) return;
    steps.push(shown);
    redraw(new Set([...shown, ...more]), kept);
  }

  /** @param {number} block */
  function expand(block) {
    reveal(hiddenBeside(block).slice(0, REVEALED_AT_ONCE), block);
    const group = view.element.querySelector(`[data-block="${block}"]`);
    const target = group?.querySelector(".reveal") ?? group;
    if (target instanceof SVGElement) target.focus({ preventScroll: true });
  }

  function reset() {
    steps = [];
    redraw(new Set(atFirst), home);
    view.centreOn(placed.get(home));
  }

  function picture() {
    const order = [...shown].sort((a, b) => a - b);
    const places = new Map(order.map((block, place) => [block, place]));
    /** @type {[number, number][]} */
    const edges = [];
    order.forEach((block, from) => {
      for (const to of blocks[block][1].map((next) => places.get(next))) if (to !== undefined) edges.push([from, to]);
    });
    const listings = order.map((block) => listing(blocks[block][2], roles));
    const sizes = listings.map((lines, place) => {
      const letters = lines.map(({ text, access }) => text.length + (access?.[3] ? String(access[3]).length + 3 : 0));
      const widest = Math.max(shortened(blocks[order[place]][0]).length + 7, ...letters);
      return { width: widest * LETTER + 16, height: (lines.length + 1) * ROW + 8 };
    });
    const { boxes, routes, width, height } = layOut(sizes, edges);
    placed = new Map(order.map((block, place) => [block, boxes[place]]));
    const arrow = (/** @type {string} */ id) => {
      const shape = {
        id,
        markerUnits: "userSpaceOnUse",
        markerWidth: 8,
        markerHeight: 8,
        refX: 7,
        refY: 4,
        orient: "auto",
      };
      return svg("marker", shape, svg("path", { d: "M0 0L8 4L0 8z" }));
    };
    const lines = edges.map(([from, to], index) => {
      const isOnPath = path.edges.has(`${order[from]} ${order[to]}`);
      return svg("path", { class: `edge${from >= to ? " back" : ""}${isOnPath ? " on-path" : ""}`, d: routes[index] });
    });
    // The path may share a trunk with other edges, and must not be painted over.
    lines.sort((a, b) => Number(a.classList.contains("on-path")) - Number(b.classList.contains("on-path")));
    const nodes = order.map((block, place) => node(block, boxes[place], listings[place]));
    const shapes = [arrow("arrow"), arrow("arrow-on-path"), ...lines, ...nodes];
    return { image: svg("svg", { viewBox: `0 0 ${width} ${height}` }, ...shapes), width, height };
  }

  /**
   * @param {number} block
   * @param {Box} box
   * @param {ReturnType<typeof listing>} lines
   */
  function node(block, { x, y, width, height }, lines) {
    const right = { x: width - 8, "text-anchor": "end" };
    const group = svg(
      "g",
      { transform: `translate(${x} ${y})`, "data-block": block, tabindex: -1 },
      svg("rect", { class: path.blocks.has(block) ? "box on-path" : "box", width, height, rx: 4 }),
      svg("text", { class: "name", x: 8, y: ROW }, shortened(blocks[block][0])),
    );
    const hidden = hiddenBeside(block);
    if (hidden.length) {
      const label = `Show ${Math.min(hidden.length, REVEALED_AT_ONCE)} of ${counted(hidden.length, "hidden neighbour")}`;
      const text = `+${hidden.length}`;
      const size = text.length * LETTER + 10;
      const more = svg(
        "g",
        { class: "reveal", role: "button", tabindex: 0, "aria-label": label },
        svg("title", {}, label),
        svg("rect", { x: width - size - 3, y: 3, width: size, height: ROW, rx: 8 }),
        svg("text", { ...right, y: ROW - 1 }, text),
      );
      more.addEventListener("click", () => expand(block));
      more.addEventListener("keydown", (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        expand(block);
      });
      group.append(more);
    }
    lines.forEach(({ text, access }, index) => {
      const [role, baseline] = [access && roles.get(access), (index + 2) * ROW];
      const row = svg("g", role ? { class: `marked ${role}` } : {});
      if (role) row.append(svg("rect", { x: 1, y: baseline - 12, width: width - 2, height: ROW }));
      row.append(
        svg("text", { class: !access ? "aside" : path.accesses.has(access) ? "on-path" : "", x: 8, y: baseline }, text),
      );
      if (access) row.append(svg("title", {}, `${access[1]}  ${access[2]}`));
      if (access?.[3]) row.append(svg("text", { class: "aside", ...right, y: baseline }, `:${access[3]}`));
      group.append(row);
    });
    return group;
  }

  redraw(shown, home);
  // A picture that cannot grow needs no more room than it has.
  const isWhole = shown.size === blocks.length;
  if (isWhole) view.shrinkToPicture();
  requestAnimationFrame(() => view.centreOn(placed.get(home)));
  const legend = [...roles.values()].map((role) => html("span", { class: `tag ${role}` }, role));
  const growth = isWhole ? [] : blocks.length > LARGEST_WHOLE ? [back] : [whole, back];
  return html(
    "figure",
    {},
    html("figcaption", {}, html("code", {}, finding.outermost), ...legend, extent),
    html("div", { class: "tools" }, ...view.controls, ...growth),
    view.element,
  );
}
