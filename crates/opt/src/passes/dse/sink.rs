//! Partial dead store elimination: moves a write that is dead on some paths down to the edges that start the others.
//!
//! ```text
//!   store i32 0, ptr %p                  br i1 %c, label %again, label %keep
//!   br i1 %c, label %again, ...        again:
//! again:                         =>      store i32 1, ptr %p
//!   store i32 1, ptr %p                keep:
//! keep:                                  store i32 0, ptr %p
//! ```
//!
//! No path gains a write, and nothing that the write passes can tell. Costs one liveness query for each edge of each
//! branch that is tried.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Op, Position, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::liveness::ByteLiveness;
use super::piece::WrittenBytes;
use crate::body::Body;
use crate::cost::{copies, placement};
use crate::legality::merge;
use crate::legality::store_sinking::{BlockAccesses, SinkRefusal};

/// How many branches a write may pass. Its operands need registers all the way.
const MOST_FORKS: usize = 4;
/// Each target of a branch costs a query for each write, and nearly all must be dead for the write to move.
const MOST_TARGETS: usize = 16;

type Edges = SmallVec<[(Block, Block); 4]>;

#[derive(Default)]
pub(super) struct Sinker {
    blocks: FxHashMap<Block, BlockAccesses>,
    /// By block, how many of the writes that leave it hold a register.
    held: FxHashMap<Block, i32>,
    /// Later writes first.
    plans: Vec<Plan>,
}

struct Plan {
    write: Value,
    /// A copy of the write goes on each.
    edges: Edges,
}

/// The edges below a write on which it is needed, and how often it runs for nothing.
#[derive(Clone, Default)]
struct Cut {
    needed: Edges,
    wasted: f64,
}

fn is_fork(body: &Body<'_>, block: Block) -> bool {
    (2..=MOST_TARGETS).contains(&body.successors(block).len())
        && matches!(body.op(body.terminator(block)), Op::Br | Op::Switch)
}

impl Cut {
    /// The cut with the edges from `fork` added. None if the write would need too many copies, or one on a back edge.
    fn below(
        mut self,
        body: &mut Body<'_>,
        liveness: &mut ByteLiveness,
        fork: Block,
        piece: WrittenBytes,
    ) -> Option<Self> {
        let mut targets: SmallVec<[Block; 4]> = body.successors(fork).into();
        targets.sort_unstable();
        targets.dedup();
        for target in targets {
            let is_forward = body.dominators().rpo_index(fork) < body.dominators().rpo_index(target);
            if liveness.is_dead_on_edge(body, fork, target, piece) {
                self.wasted += body.frequency().of_edge(fork, target);
            } else if is_forward && self.needed.len() < placement::most_copies(body) {
                self.needed.push((fork, target));
            } else {
                return None;
            }
        }
        Some(self)
    }
}

impl Sinker {
    /// Decides whether a plain store, copy or `memset`, which `liveness` has just found live, will move.
    #[inline]
    pub fn consider(&mut self, body: &mut Body<'_>, liveness: &mut ByteLiveness, write: Value, piece: WrittenBytes) {
        let block = body.block_of(write);
        let is_read_at_once = |reader| body.block_of(reader) == block && body.comes_before(write, reader);
        if !is_fork(body, block) || body.alias().returns_twice() || liveness.reader.is_some_and(is_read_at_once) {
            return;
        }
        if !body.budget.is_spent()
            && let Some(edges) = self.profitable_edges(body, liveness, write, piece)
            && self.check_block(body, block, write).is_ok()
        {
            *self.held.entry(block).or_default() += i32::from(!body.op(written_value(body, write)).is_constant());
            self.plans.push(Plan { write, edges });
        }
    }

    /// Where the write should go, if it can leave its block.
    fn profitable_edges(
        &mut self,
        body: &mut Body<'_>,
        liveness: &mut ByteLiveness,
        write: Value,
        piece: WrittenBytes,
    ) -> Option<Edges> {
        let block = body.block_of(write);
        let held = self.held.get(&block).copied().unwrap_or(0);
        if !placement::has_register_for(body, written_value(body, write), held)
            || self.accesses(body, block).passes_call(body, write)
        {
            return None;
        }
        let first = Cut::default().below(body, liveness, block, piece)?;
        let best = self.best_cut(body, liveness, write, piece, first);
        let moves =
            piece.span(body).map_or(copies::MOVES_OF_A_CALL, |span| copies::moves(span.end.abs_diff(span.start)));
        let pays = best.wasted > 0.0 && placement::pays_to_sink(body, block, moves as f64, best.wasted, &best.needed);
        pays.then_some(best.needed)
    }

    /// Pushes a cut down through the branches that its edges lead to, and returns the one that spares most.
    fn best_cut(
        &mut self,
        body: &mut Body<'_>,
        liveness: &mut ByteLiveness,
        write: Value,
        piece: WrittenBytes,
        mut cut: Cut,
    ) -> Cut {
        let mut best = cut.clone();
        let mut forks: SmallVec<[Block; MOST_FORKS]> = smallvec![body.block_of(write)];
        // The write is known to be able to pass the forks before this one. The caller checks the first.
        let mut first_unchecked = 1;
        // The edges before this one lead to no branch that the cut can pass.
        let mut next_edge = 0;
        while forks.len() < MOST_FORKS
            && let Some(&(_, fork)) = cut.needed.get(next_edge)
        {
            let is_open = body.predecessors(fork).len() == 1
                && is_fork(body, fork)
                && !self.accesses(body, fork).passes_call(body, write);
            let mut others = cut.clone();
            others.needed.remove(next_edge);
            let lower = if is_open { others.below(body, liveness, fork, piece) } else { None };
            let Some(lower) = lower else {
                next_edge += 1;
                continue;
            };
            cut = lower;
            forks.push(fork);
            if cut.wasted > best.wasted {
                if forks[first_unchecked..].iter().any(|&fork| self.check_block(body, fork, write).is_err()) {
                    break;
                }
                best = cut.clone();
                first_unchecked = forks.len();
            }
        }
        best
    }

    fn check_block(&mut self, body: &mut Body<'_>, block: Block, write: Value) -> Result<(), SinkRefusal> {
        self.accesses(body, block).check_sinking(body, write)
    }

    fn accesses(&mut self, body: &Body<'_>, block: Block) -> &mut BlockAccesses {
        self.blocks.entry(block).or_insert_with(|| BlockAccesses::new(body, block))
    }

    pub fn apply(self, body: &mut Body<'_>) {
        let mut edge_blocks = FxHashMap::default();
        for Plan { write, edges } in self.plans {
            if !body.permit("partly dead writes sunk", write) {
                return;
            }
            merge::cross_declarations(body, write);
            for (from, to) in edges {
                let block = *edge_blocks.entry((from, to)).or_insert_with(|| match body.predecessors(to) {
                    [_] => to,
                    _ => body.split_predecessors(to, &[from]),
                });
                let first = body.insertion_point(block).expect("branches enter no pad");
                body.insert_copy(Position::Before(first), write);
            }
            body.erase(write);
        }
    }
}

/// The value of a store, the source of a copy or the byte of a `memset`.
fn written_value(body: &Body<'_>, write: Value) -> Value {
    body.operand(write, usize::from(body.op(write) != Op::Store))
}
