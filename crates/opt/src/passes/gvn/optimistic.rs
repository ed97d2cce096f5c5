//! Finds the phis of a loop that are constant or equal to each other, by assuming so until it is refuted.
//!
//! Edges count as never taken until shown otherwise. The next sweep merges what is computed from equal phis.

use memopt_cfg::{Block, Graph, Loop};
use memopt_ir::{Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::conditions;
use crate::body::Body;
use crate::facts::effects;
use crate::legality::merge;
use crate::passes::numbering::Expression;
use crate::rewrite::dead::DeadWorklist;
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
    let mut seeds = Vec::new();
    body.loops().iter().for_each(|l| add_promising_phis(body, body.loops().header(l), &mut seeds));
    if seeds.is_empty() {
        return;
    }
    let (numbers, goes) = (vec![None; body.value_count()], vec![Goes::Anywhere; body.block_count()]);
    let (mut numbering, mut worklist) = (Numbering { numbers, goes, ..Numbering::default() }, DeadWorklist::default());
    let nest_of = |body: &Body<'_>, phi| {
        body.loops().ancestor_at_depth(body.loops().innermost(body.block_of(phi)).expect("it is in a header"), 1)
    };
    let seeds: Vec<(Loop, Value)> = seeds.into_iter().map(|phi| (nest_of(body, phi), phi)).collect();
    for seeds in seeds.chunk_by(|a, b| a.0 == b.0) {
        let blocks = body.loops().blocks(seeds[0].0).to_vec();
        let dependents = numbering.dependents(body, seeds);
        blocks.iter().for_each(|block| numbering.goes[block.index()] = Goes::Nowhere);
        for iteration in 1.. {
            if !numbering.iterate(body, &blocks, &dependents) {
                numbering.replace_phis(body, &dependents, &mut worklist);
            } else if iteration == MOST_ITERATIONS {
                body.journal.count("loops that reached the bound on iterations", 1);
            } else if seeds.iter().any(|&(_, phi)| numbering.numbers[phi.index()] != Some(phi)) {
                continue;
            }
            break;
        }
        blocks.iter().for_each(|block| numbering.goes[block.index()] = Goes::Anywhere);
        dependents.iter().for_each(|inst| numbering.numbers[inst.index()] = None);
    }
    worklist.sweep(body);
}

/// Lists the phis of a loop's header that might keep their first value, or start and step like another.
fn add_promising_phis(body: &Body<'_>, header: Block, promising: &mut Vec<Value>) {
    let mut outlines: SmallVec<[_; 8]> = SmallVec::new();
    for phi in body.phis(header) {
        let inputs = || body.operands(phi).iter().zip(body.incoming_blocks(phi));
        let input = |is_back| {
            inputs().find(|(_, from)| body.dominators().dominates(header, **from) == is_back).map(|input| *input.0)
        };
        let (Some(first), Some(next)) = (input(false), input(true)) else { continue };
        let (always_changes, step) = match (body.op(next), body.operands(next)) {
            (Op::Add | Op::Sub | Op::Gep, &[_, step]) if body.op(step) == Op::Int => (true, step.index()),
            (Op::Phi, _) => (false, body.block_of(next).index()),
            (op, _) => (op > Op::Phi || op.is_constant() && next != first, 0),
        };
        // Without a constant to fold, a value can come back unchanged only through phis and selects.
        let may_stay = !always_changes
            && (body.op(first).is_constant() || matches!(body.op(next), Op::Phi | Op::Select | Op::Gep | Op::Add));
        outlines.push(((first.index(), body.op(next), step), phi, may_stay));
    }
    outlines.sort_unstable_by_key(|entry| entry.0);
    for alike in outlines.chunk_by(|a, b| a.0 == b.0).filter(|alike| alike.len() > 1 || alike[0].2) {
        promising.extend(alike.iter().map(|entry| entry.1));
    }
}

fn is_numbered(body: &Body<'_>, inst: Value) -> bool {
    match body.op(inst) {
        Op::Load => effects::is_plain_access(body, inst) && merge::shows_contents(body, inst),
        op => op == Op::Phi || op.is_arithmetic() && op != Op::Freeze,
    }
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

    /// The instructions of a loop nest that are computed from these phis, in order. All others stand for themselves.
    fn dependents(&mut self, body: &Body<'_>, seeds: &[(Loop, Value)]) -> Vec<Value> {
        let (nest, mut found) = (seeds[0].0, Vec::from_iter(seeds.iter().map(|seed| seed.1)));
        found.iter().for_each(|&phi| self.numbers[phi.index()] = Some(phi));
        let mut next = 0;
        while let Some(&value) = found.get(next) {
            next += 1;
            for user in body.users(value) {
                if self.numbers[user.index()].is_none()
                    && body.loops().contains(nest, body.block_of(user))
                    && is_numbered(body, user)
                {
                    self.numbers[user.index()] = Some(user);
                    found.push(user);
                }
            }
        }
        found.clear();
        let insts = body.loops().blocks(nest).iter().flat_map(|&block| body.insts(block));
        found.extend(insts.filter(|inst| self.numbers[inst.index()].take().is_some()));
        found
    }

    /// Numbers the instructions once more, and returns whether anything changed.
    fn iterate(&mut self, body: &mut Body<'_>, blocks: &[Block], mut insts: &[Value]) -> bool {
        crate::tables::recycle(&mut self.table, insts.len());
        let (mut has_changed, mut phis) = (false, Vec::new());
        for &block in blocks {
            let mut goes = Goes::Nowhere;
            let count = insts.iter().take_while(|&&inst| body.block_of(inst) == block).count();
            let own = insts.split_off(..count).expect("they were counted");
            if body.predecessors(block).iter().any(|&from| self.is_taken(from, block)) {
                // Phis read their inputs all at once.
                for (index, &inst) in own.iter().enumerate() {
                    phis.push((inst, self.evaluate(body, inst)));
                    if own.get(index + 1).is_none_or(|&next| body.op(next) != Op::Phi) {
                        for (inst, number) in phis.drain(..) {
                            has_changed |= self.numbers[inst.index()].replace(number) != Some(number);
                        }
                    }
                }
                let test = body.operands(body.terminator(block)).first().map(|&test| self.number(test));
                goes =
                    test.and_then(|test| conditions::taken_target(body, block, test)).map_or(Goes::Anywhere, Goes::To);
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
        let (op, operands) = (body.op(inst), self.operands(body, inst));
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
            let state = |inst| body.has_access(inst).then(|| body.state_before(inst));
            let salt = state(inst).map_or(0, |state| state.index() as u64);
            let leader = *self.table.entry(expression.digest(body).wrapping_add(salt)).or_insert(inst);
            let is_equal = leader != inst
                && (body.flags(leader), state(leader)) == (body.flags(inst), state(inst))
                && !body.has_metadata(leader, memopt_ir::MetadataKind::Fpmath)
                && expression.equals(body, &Expression::with_operands(body, leader, &self.operands(body, leader)));
            if is_equal { leader } else { inst }
        })
    }

    fn replace_phis(&self, body: &mut Body<'_>, insts: &[Value], worklist: &mut DeadWorklist) {
        let mut has_folded = false;
        for &phi in insts {
            if body.op(phi) != Op::Phi {
                continue;
            }
            let Some(equal) = body.current(self.number(phi)).filter(|&equal| equal != phi) else { continue };
            let is_beside = body.op(equal) == Op::Phi && body.block_of(equal) == body.block_of(phi);
            let is_above = !body.op(equal).is_terminator() && body.is_available(equal, phi);
            if (is_beside || is_above) && body.permit("phis found equal by optimistic numbering", phi) {
                if !std::mem::replace(&mut has_folded, true) {
                    self.apply_folds(body, insts, worklist);
                }
                worklist.replace(body, phi, equal);
            }
        }
    }

    /// A fold may turn poison into a value, so phis that it made equal are so only once it is made.
    fn apply_folds(&self, body: &mut Body<'_>, insts: &[Value], worklist: &mut DeadWorklist) {
        for &inst in insts {
            if !body.op(inst).is_arithmetic() || self.numbers[inst.index()].is_none() {
                continue;
            }
            let operands = self.operands(body, inst);
            let Some(simpler) = fold(body, inst, &operands) else { continue };
            // An operand is sure to be available here, and what it equals is not.
            let own = operands.iter().position(|&operand| operand == simpler && !body.op(simpler).is_constant());
            let value = own.map_or(simpler, |index| body.operand(inst, index));
            worklist.replace(body, inst, value);
        }
    }
}
