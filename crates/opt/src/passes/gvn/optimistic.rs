//! Finds the phis of a loop that are constant or equal to each other, by assuming so until it is refuted.
//!
//! Edges count as never taken until shown otherwise. Only phis are replaced: the next sweep does the rest.

use std::ops::Range;

use memopt_cfg::{Block, Graph};
use memopt_ir::{Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::body::Body;
use crate::legality::{control, merge};
use crate::passes::numbering::Expression;
use crate::rewrite::dead::Leftovers;
use crate::rewrite::fold::fold;

const MOST_ITERATIONS: usize = 16;
/// What a phi gets from an edge that is not taken.
const NOT_TAKEN: Value = Value::new(u32::MAX as usize - 1);

/// Where a block's terminator may go.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Goes {
    Nowhere,
    To(Block),
    Anywhere,
}

#[derive(Default)]
struct Numbering {
    /// By value, the first that is thought to equal it. Empty for a value that stands for itself.
    numbers: Vec<Option<Value>>,
    goes: Vec<Goes>,
    table: FxHashMap<u64, Value>,
}

type Operands = SmallVec<[Value; 4]>;

pub(super) fn run(body: &mut Body<'_>) {
    let mut nests: Vec<_> = body.loops.iter().filter(|&l| is_promising(body, body.loops.header(l))).collect();
    nests.iter_mut().for_each(|l| *l = body.loops.ancestor_at_depth(*l, 1));
    nests.dedup();
    if nests.is_empty() {
        return;
    }
    body.commit();
    let (numbers, goes) = (vec![None; body.value_count()], vec![Goes::Anywhere; body.block_count()]);
    let (mut numbering, mut leftovers) = (Numbering { numbers, goes, ..Numbering::default() }, Leftovers::default());
    for nest in nests {
        let Range { start, end } = body.loops.positions(nest);
        let blocks = body.loops.order()[start as usize..end as usize].to_vec();
        blocks.iter().for_each(|block| numbering.goes[block.index()] = Goes::Nowhere);
        if (0..MOST_ITERATIONS).any(|_| !numbering.iterate(body, &blocks)) {
            numbering.replace_phis(body, &blocks, &mut leftovers);
        } else {
            body.journal.count("loops that reached the bound on iterations", 1);
        }
        for &block in &blocks {
            numbering.goes[block.index()] = Goes::Anywhere;
            body.insts(block).for_each(|inst| numbering.numbers[inst.index()] = None);
        }
    }
    leftovers.sweep(body);
}

/// Whether some phi of a loop's header might keep its first value, or start and step like another.
fn is_promising(body: &Body<'_>, header: Block) -> bool {
    let mut outlines: SmallVec<[_; 8]> = SmallVec::new();
    for phi in body.phis(header) {
        let inputs = || body.operands(phi).iter().zip(body.incoming_blocks(phi));
        let input = |is_back| {
            inputs().find(|(_, from)| body.dominators.dominates(header, **from) == is_back).map(|input| *input.0)
        };
        let (Some(first), Some(next)) = (input(false), input(true)) else { continue };
        let always_changes = match (body.op(next), body.operands(next)) {
            (Op::Add | Op::Sub | Op::Gep, &[_, step]) => body.op(step) == Op::Int,
            (op, _) => op > Op::Phi || op.is_constant() && next != first,
        };
        // Without a constant to fold, a value can come back unchanged only through phis and selects.
        if !always_changes
            && (body.op(first).is_constant() || matches!(body.op(next), Op::Phi | Op::Select | Op::Gep | Op::Add))
        {
            return true;
        }
        outlines.push((first.index(), body.op(next)));
    }
    outlines.sort_unstable();
    outlines.windows(2).any(|pair| pair[0] == pair[1])
}

impl Numbering {
    fn number(&self, value: Value) -> Value {
        self.numbers.get(value.index()).copied().flatten().unwrap_or(value)
    }

    fn is_taken(&self, from: Block, to: Block) -> bool {
        [Goes::Anywhere, Goes::To(to)].contains(&self.goes[from.index()])
    }

    /// The numbers of the operands.
    fn operands(&self, body: &Body<'_>, inst: Value) -> Operands {
        let mut operands: Operands = body.operands(inst).iter().map(|&operand| self.number(operand)).collect();
        if body.op(inst) == Op::Phi {
            let block = body.block_of(inst);
            for (operand, _) in
                operands.iter_mut().zip(body.incoming_blocks(inst)).filter(|input| !self.is_taken(*input.1, block))
            {
                *operand = NOT_TAKEN;
            }
        }
        operands
    }

    /// Numbers the blocks once more, and returns whether anything changed.
    fn iterate(&mut self, body: &mut Body<'_>, blocks: &[Block]) -> bool {
        self.table.clear();
        let (mut has_changed, mut phis) = (false, Vec::new());
        for &block in blocks {
            let mut goes = Goes::Nowhere;
            if body.predecessors(block).iter().any(|&from| self.is_taken(from, block)) {
                // Phis read their inputs all at once.
                let mut next = body.first(block);
                while let Some(inst) = next {
                    next = body.next(inst);
                    phis.push((inst, self.evaluate(body, inst)));
                    if next.is_none_or(|next| body.op(next) != Op::Phi) {
                        for (inst, number) in phis.drain(..) {
                            has_changed |= self.numbers[inst.index()].replace(number) != Some(number);
                        }
                    }
                }
                let test = body.operands(body.terminator(block)).first().map(|&test| self.number(test));
                goes = test.and_then(|test| control::taken_target(body, block, test)).map_or(Goes::Anywhere, Goes::To);
            }
            // An edge once taken stays so, or a value that alternates would never settle.
            let known = &mut self.goes[block.index()];
            if *known != goes && *known != Goes::Anywhere && goes != Goes::Nowhere {
                (*known, has_changed) = (if *known == Goes::Nowhere { goes } else { Goes::Anywhere }, true);
            }
        }
        has_changed
    }

    fn evaluate(&mut self, body: &mut Body<'_>, inst: Value) -> Value {
        let op = body.op(inst);
        let is_numbered = match op {
            Op::Load => control::is_plain_access(body, inst) && merge::shows_contents(body, inst),
            _ => op == Op::Phi || op.is_arithmetic() && op != Op::Freeze,
        };
        if !is_numbered {
            return inst;
        }
        let operands = self.operands(body, inst);
        let simpler = match op {
            Op::Phi => {
                let mut taken = operands.iter().filter(|operand| **operand != NOT_TAKEN);
                taken.next().copied().filter(|first| taken.all(|other| other == first))
            }
            Op::Load => None,
            _ => fold(body, inst, &operands),
        };
        simpler.unwrap_or_else(|| {
            let expression = Expression::with_operands(body, inst, &operands);
            let state = |inst| body.access(inst).map(|_| body.state_before(inst));
            let salt = state(inst).map_or(0, |state| state.index() as u64);
            let leader = *self.table.entry(expression.digest(body).wrapping_add(salt)).or_insert(inst);
            let is_equal = leader != inst
                && (body.flags(leader), state(leader)) == (body.flags(inst), state(inst))
                && !body.has_metadata(leader, memopt_ir::MetadataKind::Fpmath)
                && expression.equals(body, &Expression::with_operands(body, leader, &self.operands(body, leader)));
            if is_equal { leader } else { inst }
        })
    }

    fn replace_phis(&self, body: &mut Body<'_>, blocks: &[Block], leftovers: &mut Leftovers) {
        let reached = blocks.iter().filter(|block| self.goes[block.index()] != Goes::Nowhere);
        for phi in reached.flat_map(|&block| body.phis(block)).collect::<Vec<_>>() {
            let Some(equal) = body.current(self.number(phi)).filter(|&equal| equal != phi) else { continue };
            let is_beside = body.op(equal) == Op::Phi && body.block_of(equal) == body.block_of(phi);
            let is_above = !body.op(equal).is_terminator() && body.is_available(equal, phi);
            if (is_beside || is_above) && body.permit("phis found equal by optimistic numbering", phi) {
                leftovers.replace(body, phi, equal);
            }
        }
    }
}
