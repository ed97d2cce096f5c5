//! Optimistic value numbering: finds the phis of a loop that are constant or equal to each other, by assuming so until it
//! is refuted.
//!
//! ```text
//! %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
//! %j = phi i32 [ 0, %entry ], [ %j.next, %loop ]    =>    %j is %i
//! %i.next = add i32 %i, 1
//! %j.next = add i32 %j, 1
//! ```
//!
//! Edges count as never taken until shown otherwise. Sound by induction over the iterations, once a whole pass over the
//! loop nest confirms every number. The next sweep merges what is computed from equal phis. Costs a few passes over what is
//! computed from [seeds], and nothing in a nest that has none.

use memopt_cfg::{Block, Graph};
use memopt_ir::{MetadataKind, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::seeds::{self, Seed};
use crate::analysis::conditions;
use crate::body::Body;
use crate::facts::effects;
use crate::legality::merge;
use crate::passes::numbering::Expression;
use crate::rewrite::dead::DeadWorklist;
use crate::rewrite::fold::fold;

/// A refutation moves through one phi in each pass, so a long chain of phis would take quadratic time.
const MOST_PASSES: usize = 16;
/// What a phi gets from an edge that is not taken.
const NOT_TAKEN: Value = Value::new(u32::MAX as usize - 1);

/// Where a block's terminator may go.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Goes {
    Nowhere,
    To(Block),
    Anywhere,
}

struct Numbering {
    /// By value, the first that is thought to equal it. Empty for a value that stands for itself.
    numbers: Vec<Option<Value>>,
    /// By block.
    goes: Vec<Goes>,
    /// The leader of each expression in this pass, by its digest.
    table: FxHashMap<u64, Value>,
}

type Operands = SmallVec<[Value; 4]>;

pub(super) fn run(body: &mut Body<'_>) {
    let seeds = seeds::find(body);
    if seeds.is_empty() {
        return;
    }
    let mut numbering = Numbering {
        numbers: vec![None; body.value_count()],
        goes: vec![Goes::Anywhere; body.block_count()],
        table: FxHashMap::default(),
    };
    let mut worklist = DeadWorklist::default();
    for seeds in seeds.chunk_by(|a, b| a.nest == b.nest) {
        numbering.number_nest(body, seeds, &mut worklist);
    }
    worklist.sweep(body);
}

fn is_numbered(body: &Body<'_>, inst: Value) -> bool {
    match body.op(inst) {
        Op::Load => effects::is_plain_access(body, inst) && merge::shows_contents(body, inst),
        op => op == Op::Phi || op.is_arithmetic() && op != Op::Freeze,
    }
}

impl Numbering {
    /// Numbers one loop nest until nothing changes, and then replaces the phis that equal another value.
    fn number_nest(&mut self, body: &mut Body<'_>, seeds: &[Seed], worklist: &mut DeadWorklist) {
        let blocks = body.loops().blocks(seeds[0].nest).to_vec();
        let dependents = self.dependents(body, seeds);
        for block in &blocks {
            self.goes[block.index()] = Goes::Nowhere;
        }
        // The seeds are judged as soon as the last of them has its number, which spares the rest of the last pass.
        let position = |inst| body.loops().position(body.block_of(inst));
        let last_header = seeds.iter().map(|seed| position(seed.phi)).max().expect("a nest has a seed");
        let (early_insts, late_insts) =
            dependents.split_at(dependents.partition_point(|&inst| position(inst) <= last_header));
        let (early_blocks, late_blocks) =
            blocks.split_at((last_header - body.loops().position(blocks[0])) as usize + 1);
        for pass in 1.. {
            crate::tables::recycle(&mut self.table, dependents.len());
            let has_changed = self.iterate(body, early_blocks, early_insts);
            if has_changed && seeds.iter().all(|seed| self.numbers[seed.phi.index()] == Some(seed.phi)) {
                break;
            }
            if !(self.iterate(body, late_blocks, late_insts) || has_changed) {
                self.replace_phis(body, &dependents, worklist);
                break;
            }
            if pass == MOST_PASSES {
                body.journal.count("loops that reached the bound on iterations", 1);
                break;
            }
        }
        for block in &blocks {
            self.goes[block.index()] = Goes::Anywhere;
        }
        for inst in &dependents {
            self.numbers[inst.index()] = None;
        }
    }

    fn number(&self, value: Value) -> Value {
        self.numbers.get(value.index()).copied().flatten().unwrap_or(value)
    }

    fn is_taken(&self, from: Block, to: Block) -> bool {
        [Goes::Anywhere, Goes::To(to)].contains(&self.goes[from.index()])
    }

    /// The numbers of the operands.
    #[inline]
    fn operands(&self, body: &Body<'_>, inst: Value) -> Operands {
        let mut operands = Operands::from_slice(body.operands(inst));
        operands.iter_mut().for_each(|operand| *operand = self.number(*operand));
        if body.op(inst) == Op::Phi {
            let block = body.block_of(inst);
            for (operand, &from) in operands.iter_mut().zip(body.incoming_blocks(inst)) {
                if !self.is_taken(from, block) {
                    *operand = NOT_TAKEN;
                }
            }
        }
        operands
    }

    /// The instructions of a loop nest that are computed from these phis, in order. All others stand for themselves.
    fn dependents(&mut self, body: &Body<'_>, seeds: &[Seed]) -> Vec<Value> {
        let nest = seeds[0].nest;
        let mut found: Vec<Value> = seeds.iter().map(|seed| seed.phi).collect();
        // Until they are sorted, a number only marks what has been found.
        for &phi in &found {
            self.numbers[phi.index()] = Some(phi);
        }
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
        let mut has_changed = false;
        for &block in blocks {
            let count = insts.iter().take_while(|&&inst| body.block_of(inst) == block).count();
            let own = insts.split_off(..count).expect("they were counted");
            if body.predecessors(block).iter().any(|&from| self.is_taken(from, block)) {
                has_changed |= !own.is_empty() && self.number_instructions(body, own);
                has_changed |= self.take_edges(body, block);
            }
        }
        has_changed
    }

    /// Numbers some instructions of one block, and returns whether any number changed.
    fn number_instructions(&mut self, body: &mut Body<'_>, insts: &[Value]) -> bool {
        let (phis, others) = insts.split_at(insts.partition_point(|&inst| body.op(inst) == Op::Phi));
        let mut has_changed = false;
        // Phis read their inputs all at once.
        let mut numbers = SmallVec::<[Value; 8]>::from_slice(phis);
        numbers.iter_mut().for_each(|phi| *phi = self.evaluate(body, *phi));
        for (&phi, &number) in phis.iter().zip(&numbers) {
            has_changed |= self.numbers[phi.index()].replace(number) != Some(number);
        }
        for &inst in others {
            let number = self.evaluate(body, inst);
            has_changed |= self.numbers[inst.index()].replace(number) != Some(number);
        }
        has_changed
    }

    /// Marks the edges that a block's terminator may take, and returns whether any is new.
    fn take_edges(&mut self, body: &Body<'_>, block: Block) -> bool {
        let test = body.operands(body.terminator(block)).first();
        let target = test.and_then(|&test| conditions::taken_target(body, block, self.number(test)));
        let now = target.map_or(Goes::Anywhere, Goes::To);
        let before = self.goes[block.index()];
        // An edge once taken stays so, or a value that alternates would never settle.
        let after = if before == Goes::Nowhere || before == now { now } else { Goes::Anywhere };
        self.goes[block.index()] = after;
        after != before
    }

    /// An instruction's number, given those of its operands.
    fn evaluate(&mut self, body: &mut Body<'_>, inst: Value) -> Value {
        let operands = self.operands(body, inst);
        let simpler = match body.op(inst) {
            Op::Phi => {
                let mut taken = operands.iter().filter(|operand| **operand != NOT_TAKEN);
                taken.next().copied().filter(|first| taken.all(|other| other == first))
            }
            Op::Load => None,
            _ => fold(body, inst, &operands),
        };
        simpler.unwrap_or_else(|| self.leader(body, inst, &operands))
    }

    /// The first instruction of this pass that has the same operation, flags, operands and state of memory.
    fn leader(&mut self, body: &Body<'_>, inst: Value, operands: &[Value]) -> Value {
        let expression = Expression::with_operands(body, inst, operands);
        let state = |inst| body.has_access(inst).then(|| body.state_before(inst));
        let salt = state(inst).map_or(0, |state| state.index() as u64);
        let leader = *self.table.entry(expression.digest(body).wrapping_add(salt)).or_insert(inst);
        let is_equal = leader != inst
            && body.flags(leader) == body.flags(inst)
            && state(leader) == state(inst)
            && !body.has_metadata(leader, MetadataKind::Fpmath)
            && expression.equals(body, &Expression::with_operands(body, leader, &self.operands(body, leader)));
        if is_equal { leader } else { inst }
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
