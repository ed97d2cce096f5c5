//! Moves a write that is dead on some paths down to the edges that start the others.
//!
//! No path gains a write, and nothing that the write passes can tell.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Op, Position, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::future::Future;
use super::piece::WrittenBytes;
use super::trim;
use crate::body::Body;
use crate::cost::placement;
use crate::legality::descent::Descent;
use crate::legality::merge;

/// How many branches a write may pass. Its operands need registers all the way.
const MOST_FORKS: usize = 4;
/// Each target of a branch costs a query for each write, and nearly all must be dead for the write to move.
const MOST_TARGETS: usize = 16;
/// What a copy or a fill of unknown length is taken to cost.
const MOVES_OF_A_CALL: i64 = 8;

type Edges = SmallVec<[(Block, Block); 4]>;

#[derive(Default)]
pub(super) struct Sinker {
    descents: FxHashMap<Block, Descent>,
    /// By block, how many of the writes that leave it hold a register.
    held: FxHashMap<Block, i32>,
    /// Later writes first.
    plans: Vec<(Value, Edges)>,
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
    /// The cut with the edges from `fork` added, unless it would then have more than `most`.
    fn below(
        mut self,
        body: &mut Body<'_>,
        future: &mut Future,
        fork: Block,
        piece: WrittenBytes,
        most: usize,
    ) -> Option<Self> {
        let mut targets: SmallVec<[Block; 4]> = body.successors(fork).into();
        targets.sort_unstable();
        targets.dedup();
        for target in targets {
            if future.is_dead_on_edge(body, fork, target, piece) {
                self.wasted += body.frequency().of_edge(fork, target);
            } else if self.needed.len() < most
                && body.dominators().rpo_index(fork) < body.dominators().rpo_index(target)
            {
                self.needed.push((fork, target));
            } else {
                return None;
            }
        }
        Some(self)
    }
}

impl Sinker {
    /// Decides whether a plain store, copy or fill, which `future` has just found live, will move.
    #[inline]
    pub fn consider(&mut self, body: &mut Body<'_>, future: &mut Future, write: Value, piece: WrittenBytes) {
        let home = body.block_of(write);
        let is_read_at_once = |reader| body.block_of(reader) == home && body.comes_before(write, reader);
        let may_move =
            is_fork(body, home) && !body.alias().returns_twice() && !future.reader.is_some_and(is_read_at_once);
        if may_move && !body.budget.is_spent() {
            let plan = self.plan(body, future, write, piece);
            self.plans.extend(plan.map(|edges| (write, edges)));
        }
    }

    fn plan(&mut self, body: &mut Body<'_>, future: &mut Future, write: Value, piece: WrittenBytes) -> Option<Edges> {
        let (home, most) = (body.block_of(write), placement::most_copies(body));
        let source = body.operand(write, usize::from(body.op(write) != Op::Store));
        placement::has_register_for(body, source, self.held.get(&home).copied().unwrap_or(0)).then_some(())?;
        (!self.descent(body, home).passes_call(body, write)).then_some(())?;
        let mut cut = Cut::default().below(body, future, home, piece, most)?;
        let (mut best, mut next, mut forks) = (cut.clone(), 0, SmallVec::<[Block; MOST_FORKS]>::from_slice(&[home]));
        let mut passed = 1;
        while let Some(&(_, fork)) = cut.needed.get(next).filter(|_| forks.len() < MOST_FORKS) {
            let mut rest = cut.clone();
            rest.needed.remove(next);
            let is_open = body.predecessors(fork).len() == 1 && is_fork(body, fork);
            let is_open = is_open && !self.descent(body, fork).passes_call(body, write);
            match is_open.then(|| rest.below(body, future, fork, piece, most)).flatten() {
                Some(lower) => {
                    cut = lower;
                    forks.push(fork);
                }
                None => next += 1,
            }
            if cut.wasted > best.wasted {
                let mut new = forks[passed..].iter();
                if !new.all(|&fork| self.descent(body, fork).is_clear(body, write)) {
                    break;
                }
                (best, passed) = (cut.clone(), forks.len());
            }
        }
        let moves = piece.span(body).map_or(MOVES_OF_A_CALL, |span| trim::moves(&span)) as f64;
        (best.wasted > 0.0 && placement::pays_to_sink(body, home, moves, best.wasted, &best.needed)).then_some(())?;
        self.descent(body, home).is_clear(body, write).then_some(())?;
        *self.held.entry(home).or_default() += i32::from(!body.op(source).is_constant());
        Some(best.needed)
    }

    fn descent(&mut self, body: &Body<'_>, block: Block) -> &mut Descent {
        self.descents.entry(block).or_insert_with(|| Descent::new(body, block))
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
