// Places the blocks of a graph in layers, and routes its edges between them.
/* exported layOut */

const GAP = { across: 22, down: 34, lane: 10, margin: 16 };
const SWEEPS = 6;

/** @typedef {Box & { layer: number, above: Cell[], below: Cell[] }} Cell A block, or an edge's way through a layer. */

/**
 * @param {{ width: number, height: number }[]} sizes The blocks, in reverse post-order.
 * @param {[number, number][]} edges Sorted by source.
 * @returns {{ boxes: Box[], routes: string[], width: number, height: number }}
 */
function layOut(sizes, edges) {
  /** @type {Cell[]} */
  const boxes = sizes.map((size) => ({ ...size, x: 0, y: 0, layer: 0, above: [], below: [] }));
  for (const [from, to] of edges) {
    if (from < to) boxes[to].layer = Math.max(boxes[to].layer, boxes[from].layer + 1);
  }
  /** @type {Cell[][]} */
  const layers = [];
  for (const box of boxes) (layers[box.layer] ??= []).push(box);

  const lanes = edges.map(([from, to]) => addLane(layers, boxes[from], boxes[to], from >= to));
  for (let sweep = 0; sweep <= SWEEPS; sweep++) {
    const isDown = sweep % 2 === 0;
    for (const layer of isDown ? layers : [...layers].reverse()) align(layer, isDown ? "above" : "below");
  }

  const cells = layers.flat();
  const left = cells.reduce((least, cell) => Math.min(least, cell.x), Infinity) - GAP.margin;
  let y = GAP.down;
  const depths = layers.map((layer) => {
    const depth = Math.max(...layer.map((cell) => cell.height));
    for (const cell of layer) Object.assign(cell, { x: cell.x - left, y });
    y += depth + GAP.down;
    return depth;
  });
  const routes = edges.map(([from, to], index) => route(boxes[from], boxes[to], lanes[index], depths, from >= to));
  const right = cells.reduce((most, cell) => Math.max(most, cell.x + cell.width), 0);
  return { boxes, routes, width: right + GAP.margin, height: y };
}

/**
 * Keeps room for an edge in each layer that it passes, from the top down. A back edge passes its own ends too.
 * @param {Cell[][]} layers
 * @param {Cell} from
 * @param {Cell} to
 * @param {boolean} isBack
 */
function addLane(layers, from, to, isBack) {
  const [top, bottom] = from.layer <= to.layer ? [from, to] : [to, from];
  const [first, last] = isBack ? [top.layer, bottom.layer] : [top.layer + 1, bottom.layer - 1];
  /** @type {Cell[]} */
  const lane = [];
  for (let layer = first; layer <= last; layer++) {
    const cell = { x: 0, y: 0, width: 0, height: 0, layer, above: [], below: [] };
    lane.push(cell);
    layers[layer].push(cell);
  }
  const chain = isBack ? lane : [top, ...lane, bottom];
  for (let index = 1; index < chain.length; index++) {
    chain[index].above.push(chain[index - 1]);
    chain[index - 1].below.push(chain[index]);
  }
  if (isBack) {
    lane[0].above = top.above;
    lane[lane.length - 1].below.push(bottom);
  }
  return lane;
}

/** @param {Box} box */
function centre(box) {
  return box.x + box.width / 2;
}

/**
 * Orders a layer by where its neighbours are, and moves each cell as near to them as the others let it.
 * @param {Cell[]} layer
 * @param {"above" | "below"} side
 */
function align(layer, side) {
  const wishes = layer.map((cell) => {
    const others = cell[side].length ? cell[side] : [cell];
    return { cell, wish: others.reduce((sum, other) => sum + centre(other), 0) / others.length, offset: 0 };
  });
  wishes.sort((a, b) => a.wish - b.wish);
  // Cells that would overlap form a run, which sits at the mean of their wishes.
  /** @type {{ start: number, count: number, shift: number }[]} */
  const runs = [];
  wishes.forEach((own, index) => {
    const before = wishes[index - 1];
    if (index)
      own.offset = before.offset + before.cell.width + (before.cell.width || own.cell.width ? GAP.across : GAP.lane);
    let run = { start: index, count: 1, shift: own.wish - own.cell.width / 2 - own.offset };
    for (let last = runs.at(-1); last && last.shift > run.shift; last = runs.at(-1)) {
      const count = last.count + run.count;
      run = { start: last.start, count, shift: (last.shift * last.count + run.shift * run.count) / count };
      runs.pop();
    }
    runs.push(run);
  });
  for (const { start, count, shift } of runs) {
    for (const { cell, offset } of wishes.slice(start, start + count)) cell.x = shift + offset;
  }
}

/**
 * Where on a block's top or bottom an edge that heads for `x` is attached.
 * @param {Box} box
 * @param {number} x
 */
function port(box, x) {
  const reach = box.width / 2 - 12;
  return centre(box) + reach * Math.tanh((x - centre(box)) / box.width);
}

/**
 * An edge as an SVG path. It leaves the bottom of one block and enters the top of the other.
 * @param {Cell} from
 * @param {Cell} to
 * @param {Cell[]} lane
 * @param {number[]} depths By layer.
 * @param {boolean} isBack
 */
function route(from, to, lane, depths, isBack) {
  const stops = isBack && from.layer > to.layer ? [...lane].reverse() : lane;
  const floor = (/** @type {Cell} */ cell) => cell.y + depths[cell.layer];
  let [x, y] = [port(from, centre(stops[0] ?? to)), floor(from)];
  let path = `M${x} ${from.y + from.height}V${y}`;
  const curve = (/** @type {number} */ toX, /** @type {number} */ toY, /** @type {number} */ bulge) => {
    const middle = (y + toY) / 2 + bulge;
    path += `C${x} ${middle} ${toX} ${middle} ${toX} ${toY}`;
    [x, y] = [toX, toY];
  };
  const turn = GAP.down * 0.6;
  stops.forEach((stop, index) => {
    const [enter, leave] = stops === lane && !isBack ? [stop.y, floor(stop)] : [floor(stop), stop.y];
    curve(stop.x, enter, isBack && index === 0 ? turn : 0);
    path += `V${leave}`;
    y = leave;
  });
  curve(port(to, x), to.y - 7, isBack ? -turn : 0);
  return `${path}v6`;
}
