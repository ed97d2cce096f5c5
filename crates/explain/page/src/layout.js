// Places the blocks of a graph in layers, and routes its edges between them.
/* exported layOut */

const GAP = { across: 22, down: 34, lane: 10, margin: 16 };
const SWEEPS = 6;
/** Further blocks go to a lower layer, so that a large `switch` grows downwards and stays about a screen wide. */
const WIDEST_LAYER = 3;
/** A block with more edges in or out has them drawn as one trunk with branches. */
const MOST_SEPARATE_EDGES = 3;

/** @typedef {Box & { layer: number, above: Cell[], below: Cell[] }} Cell A block, or an edge's way through a layer. */

/**
 * @param {{ width: number, height: number }[]} sizes The blocks, in reverse post-order.
 * @param {[number, number][]} edges Sorted by source.
 * @returns {{ boxes: Box[], routes: string[], width: number, height: number }}
 */
function layOut(sizes, edges) {
  /** @type {Cell[]} */
  const boxes = sizes.map((size) => ({ ...size, x: 0, y: 0, layer: 0, above: [], below: [] }));
  const layers = assignLayers(boxes, edges);
  const trunks = trunksOf(edges);
  const lanes = edges.map(([from, to], index) => addLane(layers, boxes[from], boxes[to], from >= to, trunks[index]));
  // Without a bound, each layer may lean the same way, and a tall graph would be as wide.
  const band = Math.max(...layers.map((layer) => layer.reduce((sum, cell) => sum + cell.width + GAP.across, 0)));
  for (let sweep = 0; sweep <= SWEEPS; sweep++) {
    const isDown = sweep % 2 === 0;
    for (const layer of isDown ? layers : [...layers].reverse()) align(layer, isDown ? "above" : "below", band);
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
 * Puts each block below its predecessors, in the first layer that has room.
 * @param {Cell[]} boxes
 * @param {[number, number][]} edges Sorted by source.
 */
function assignLayers(boxes, edges) {
  /** @type {Cell[][]} */
  const layers = [];
  let next = 0;
  boxes.forEach((box, from) => {
    while (layers[box.layer]?.length >= WIDEST_LAYER) box.layer++;
    (layers[box.layer] ??= []).push(box);
    for (; edges[next]?.[0] === from; next++) {
      const to = edges[next][1];
      if (from < to) boxes[to].layer = Math.max(boxes[to].layer, box.layer + 1);
    }
  });
  return layers;
}

/**
 * For each edge, the cells of its lane by layer. The edges of one trunk share them.
 * @param {[number, number][]} edges
 */
function trunksOf(edges) {
  const ends = edges.map(([from, to]) => (from < to ? [`from ${from}`, `to ${to}`] : [`back to ${to}`]));
  /** @type {Map<string, { count: number, cells: Cell[] }>} */
  const trunks = new Map();
  for (const end of ends.flat()) trunks.set(end, { count: (trunks.get(end)?.count ?? 0) + 1, cells: [] });
  const isTrunk = (/** @type {{ count: number } | undefined} */ trunk) => trunk && trunk.count > MOST_SEPARATE_EDGES;
  return ends.map((own) => own.map((end) => trunks.get(end)).find(isTrunk)?.cells ?? []);
}

/**
 * Keeps room for an edge in each layer that it passes, from the top down. A back edge passes its own ends too.
 * @param {Cell[][]} layers
 * @param {Cell} from
 * @param {Cell} to
 * @param {boolean} isBack
 * @param {Cell[]} trunk By layer, the cells that it shares with other edges.
 */
function addLane(layers, from, to, isBack, trunk) {
  const [top, bottom] = from.layer <= to.layer ? [from, to] : [to, from];
  const [first, last] = isBack ? [top.layer, bottom.layer] : [top.layer + 1, bottom.layer - 1];
  /** @type {Cell[]} */
  const lane = [];
  for (let layer = first; layer <= last; layer++) {
    if (!trunk[layer]) {
      trunk[layer] = { x: 0, y: 0, width: 0, height: 0, layer, above: [], below: [] };
      layers[layer].push(trunk[layer]);
    }
    lane.push(trunk[layer]);
  }
  const chain = isBack ? lane : [top, ...lane, bottom];
  for (let index = 1; index < chain.length; index++) {
    chain[index].above.push(chain[index - 1]);
    chain[index - 1].below.push(chain[index]);
  }
  if (isBack) {
    lane[0].above = [...top.above];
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
 * @param {number} band The width within which it must stay, around zero.
 */
function align(layer, side, band) {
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
  const last = wishes[wishes.length - 1];
  for (const { start, count, shift } of runs) {
    const bounded = Math.min(Math.max(shift, -band / 2), band / 2 - last.offset - last.cell.width);
    for (const { cell, offset } of wishes.slice(start, start + count)) cell.x = bounded + offset;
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
