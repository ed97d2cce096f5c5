// Draws a function's control flow and MemorySSA, with the way from the blocker to the access marked.
/* global html, svg, button, counted, layOut */
/* exported drawFunction */

const ROW = 16;
const LETTER = 6.65;
const LONGEST_TEXT = 34;
/** A function with more blocks starts with just those near the path. */
const SMALL_FUNCTION = 12;
/** Beyond this, the whole function is too tangled to read. */
const LARGEST_WHOLE = 300;
/** Of a block with more accesses, only those near a marked one are listed. */
const SHORT_BLOCK = 6;

/** @typedef {{ block: number, row: number }} Place */

/**
 * The blocks of a shortest way from one access to another, with both ends. Empty if there is none.
 * @param {Block[]} blocks
 * @param {Place} from
 * @param {Place} to
 */
function wayBetween(blocks, from, to) {
  if (from.block === to.block && from.row < to.row) return [from.block];
  /** @type {Map<number, number>} */
  const before = new Map();
  const queue = [from.block];
  for (const block of queue) {
    for (const next of blocks[block][1].filter((next) => !before.has(next))) {
      before.set(next, block);
      queue.push(next);
    }
  }
  const way = [to.block];
  for (let block = before.get(to.block); block !== undefined; block = before.get(block)) {
    way.push(block);
    if (block === from.block) return way.reverse();
  }
  return [];
}

/**
 * The blocks, edges and accesses that lie between a finding's instructions.
 * @param {Block[]} blocks
 * @param {Place[]} stops In the order in which they run.
 */
function clobberPath(blocks, stops) {
  const path = { blocks: new Set(stops.map((stop) => stop.block)), edges: new Set(), accesses: new Set() };
  stops.slice(1).forEach((to, leg) => {
    const way = wayBetween(blocks, stops[leg], to);
    way.forEach((block, step) => {
      path.blocks.add(block);
      if (step) path.edges.add(`${way[step - 1]} ${block}`);
      const passed = blocks[block][2].slice(step ? 0 : stops[leg].row, step === way.length - 1 ? to.row : undefined);
      for (const access of passed) if (!access[1].startsWith("MemoryUse")) path.accesses.add(access);
    });
  });
  return path;
}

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
  const shown = new Set(blocks.length <= SMALL_FUNCTION ? blocks.keys() : path.blocks);
  const hiddenBeside = (/** @type {number} */ block) =>
    [...new Set(neighbours[block])].filter((near) => !shown.has(near));

  const scroller = html("div", { class: "scroller drawing" });
  const extent = html("span", { class: "faint" });
  const whole = button("Show all", () => reveal([...blocks.keys()]));

  /** @param {number[]} more */
  function reveal(more) {
    for (const block of more) shown.add(block);
    extent.textContent = `${shown.size} of ${counted(blocks.length, "block")}`;
    whole.hidden = shown.size === blocks.length || blocks.length > LARGEST_WHOLE;
    scroller.replaceChildren(picture());
    requestAnimationFrame(() => {
      const [own, frame] = [scroller.querySelector(".access") ?? scroller, scroller].map((part) =>
        part.getBoundingClientRect(),
      );
      scroller.scrollBy(
        (own.left + own.right - frame.left - frame.right) / 2,
        (own.top + own.bottom - frame.top - frame.bottom) / 2,
      );
    });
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
      const widest = Math.max(shortened(blocks[order[place]][0]).length + 6, ...letters);
      return { width: widest * LETTER + 16, height: (lines.length + 1) * ROW + 8 };
    });
    const { boxes, routes, width, height } = layOut(sizes, edges);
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
    const nodes = order.map((block, place) => node(block, boxes[place], listings[place]));
    return svg("svg", { width, height }, arrow("arrow"), arrow("arrow-on-path"), ...lines, ...nodes);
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
      { transform: `translate(${x} ${y})` },
      svg("rect", { class: path.blocks.has(block) ? "box on-path" : "box", width, height, rx: 4 }),
      svg("text", { class: "name", x: 8, y: ROW }, shortened(blocks[block][0])),
    );
    const hidden = hiddenBeside(block);
    if (hidden.length) {
      const title = svg("title", {}, `Show ${counted(hidden.length, "neighbouring block")}`);
      const more = svg("text", { class: "reveal", ...right, y: ROW }, `+${hidden.length}`, title);
      more.addEventListener("click", () => reveal(hidden));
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

  reveal([]);
  const legend = [...roles.values()].map((role) => html("span", { class: `tag ${role}` }, role));
  return html(
    "figure",
    {},
    html("figcaption", {}, html("code", {}, finding.symbol), ...legend, extent, whole),
    scroller,
  );
}
