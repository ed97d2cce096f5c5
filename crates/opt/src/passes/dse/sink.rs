//! Moves a write that is dead on some paths down to the edges that start the others.
//!
//! No path gains a write, and nothing that the write passes can tell.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Op, Position, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::future::Future;
use super::piece::Piece;
use crate::analysis::descent::Descent;
use crate::body::Body;
use crate::legality::{merge, placement};

type Edges = SmallVec<[(Block, Block); 4]>;

#[derive(Default)]
pub(super) struct Sinker {
    descents: FxHashMap<Block, Descent>,
    /// Later writes first.
    plans: Vec<(Value, Edges)>,
}

/// The edges below a write on which it is needed, and how often it runs for nothing.
#[derive(Clone, Default)]
struct Cut {
    needed: Edges,
    wasted: f64,
}

pub(super) fn is_fork(body: &Body<'_>, block: Block) -> bool {
    body.successors(block).len() > 1 && matches!(body.op(body.terminator(block)), Op::Br | Op::Switch)
}

impl Cut {
    /// The cut with the edges from `fork` added, unless it would then have more than `most`.
    fn below(mut self, body: &mut Body<'_>, future: &mut Future, fork: Block, piece: Piece, most: usize) -> Option<Self> {
        let mut targets: SmallVec<[Block; 4]> = body.successors(fork).into();
        targets.sort_unstable();
        targets.dedup();
        for target in targets {
            if future.is_dead_on_edge(body, fork, target, piece) {
                self.wasted += body.frequency().of_edge(fork, target);
            } else if self.needed.len() < most && body.dominators.rpo_index(fork) < body.dominators.rpo_index(target) {
                self.needed.push((fork, target));
            } else {
                return None;
            }
        }
        Some(self)
    }
}

impl Sinker {
    /// Decides whether a write, whose block is a [fork](is_fork), will move. Returns whether it will.
    pub fn consider(&mut self, body: &mut Body<'_>, future: &mut Future, write: Value, piece: Piece) -> bool {
        let (home, most) = (body.block_of(write), placement::most_copies(body));
        let Some(mut cut) = Cut::default().below(body, future, home, piece, most) else { return false };
        let (mut best, mut next) = (cut.clone(), 0);
        while let Some(&(_, fork)) = cut.needed.get(next) {
            let mut rest = cut.clone();
            rest.needed.remove(next);
            let is_open = body.predecessors(fork).len() == 1 && is_fork(body, fork);
            let is_open = is_open && future.crosses(body, fork, piece) && self.passes(body, fork, write);
            match is_open.then(|| rest.below(body, future, fork, piece, most)).flatten() {
                Some(lower) => cut = lower,
                None => next += 1,
            }
            if cut.wasted > best.wasted {
                best = cut.clone();
            }
        }
        let moves = best.wasted > 0.0
            && placement::pays_to_sink(body, write, best.wasted, &best.needed)
            && self.passes(body, home, write);
        self.plans.extend(moves.then_some((write, best.needed)));
        moves
    }

    fn passes(&mut self, body: &mut Body<'_>, block: Block, write: Value) -> bool {
        let descent = self.descents.entry(block).or_insert_with(|| Descent::new(body, block));
        descent.is_cheap(body, write) && descent.is_clear(body, write)
    }

    pub fn apply(self, body: &mut Body<'_>) {
        let mut landings = FxHashMap::default();
        for (write, edges) in self.plans {
            if !body.permit("partly dead writes sunk", write) {
                return;
            }
            merge::cross_declarations(body, write);
            for (from, to) in edges {
                let landing = *landings.entry((from, to)).or_insert_with(|| match body.predecessors(to) {
                    [_] => to,
                    _ => body.split_predecessors(to, &[from]),
                });
                let first = body.insertion_point(landing).expect("branches enter no pad");
                body.insert_copy(Position::Before(first), write);
            }
            body.erase(write);
        }
    }
}
