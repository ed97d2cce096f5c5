// Finds the way through a function from a finding's blocker to its access.
/* exported clobberPath */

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
