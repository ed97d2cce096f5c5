//! `sink-addr`: turns a choice between like addresses into one address, computed from a choice between their registers.
//!
//! ```text
//! %p = phi ptr [ %a + 16, %yes ], [ %b + 16, %no ]    =>    %base = phi ptr [ %a, %yes ], [ %b, %no ]
//! %v = load i32, ptr %p                                     %v = load i32, ptr %base + 16
//! ```
//!
//! The code generator then folds the offset into each access. A *choice* is a phi or a select. Sound because each path
//! does the same arithmetic on the same registers, only later and without flags. A register that all sources share needs
//! no phi: it dominates every choice, and cannot be defined again while one is live. Each choice, source and use is
//! looked at a fixed number of times.

use std::cell::OnceCell;

use memopt_cfg::Block;
use memopt_ir::{Op, Position, Value};
use rustc_hash::FxHashMap;

use super::displacement::Displacement;
use super::form::{Form, Parts};
use super::web::{Copier, Web, is_choice, is_computed, options};
use crate::body::Body;
use crate::cost::address_modes::{Indexing, Modes};
use crate::cost::call_order::CallOrder;
use crate::legality::slot::program_order;
use crate::rewrite::dead::DeadWorklist;

/// The register in which the sources differ.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Varying {
    Nothing,
    Base,
    Index,
}

struct Plan {
    /// By source.
    parts: Vec<Parts>,
    varying: Varying,
}

struct Sinker {
    modes: Modes,
    calls: OnceCell<CallOrder>,
    copier: Copier,
    /// By block, the instruction that was last found after its phis.
    block_starts: FxHashMap<Block, Value>,
    worklist: DeadWorklist,
}

pub(crate) fn run(body: &mut Body<'_>) {
    let chooses_address = |&choice: &Value| is_computed(body, options(body, choice)[0]);
    let starts = body.find_in_rpo(|op| matches!(op, Op::Phi | Op::Select), chooses_address);
    if starts.is_empty() {
        return;
    }
    let mut sinker = Sinker {
        modes: Modes::of(body.program.target),
        calls: OnceCell::new(),
        copier: Copier::default(),
        block_starts: FxHashMap::default(),
        worklist: DeadWorklist::default(),
    };
    let mut web = Web::default();
    for start in starts {
        if !web.gather(body, start) {
            continue;
        }
        let has_indexing = sinker.modes.indexing != Indexing::None;
        let with_index = if has_indexing { sinker.plan(body, &web, true) } else { None };
        if let Some(plan) = with_index.or_else(|| sinker.plan(body, &web, false))
            && body.permit("addresses sunk below their phis and selects", start)
        {
            sinker.rewrite(body, &mut web, &plan);
        }
    }
    sinker.worklist.sweep(body);
}

impl Sinker {
    fn plan(&self, body: &Body<'_>, web: &Web, takes_index: bool) -> Option<Plan> {
        let first = Parts::of(body, web.sources[0], takes_index)?;
        let alike = |&source: &Value| Parts::of(body, source, takes_index).filter(|parts| parts.form == first.form);
        let parts: Vec<Parts> = web.sources.iter().map(alike).collect::<Option<_>>()?;
        let bases_differ = parts.iter().any(|parts| parts.base != first.base);
        let indices_differ = parts.iter().any(|parts| parts.index != first.index);
        let varying = match (bases_differ, indices_differ) {
            (false, false) => Varying::Nothing,
            (true, false) => Varying::Base,
            (false, true) => Varying::Index,
            // Two phis in place of one.
            (true, true) => return None,
        };
        // Nothing but phis may share a block with a `catchswitch`.
        let is_possible = |&choice: &Value| body.op(body.terminator(body.block_of(choice))) != Op::CatchSwitch;
        // A source made from a choice of the same web steps through memory, and that addition has to stay.
        let all_fold = web.choices.iter().chain(&web.sources).all(|&address| self.folds(body, address, first.form));
        let is_worthwhile = all_fold && !self.costs_registers(body, web, first.form, varying);
        (is_worthwhile && web.choices.iter().all(is_possible)).then_some(Plan { parts, varying })
    }

    /// Whether nothing but the web needs this address in a register.
    fn folds(&self, body: &Body<'_>, address: Value, form: Form) -> bool {
        let mut pending = vec![(address, form.offset)];
        while let Some((current, offset)) = pending.pop() {
            for used in body.uses(current) {
                if let Some(bytes) = Displacement::constant(body, used.user) {
                    pending.push((used.user, offset.wrapping_add(bytes)));
                    continue;
                }
                let is_in_web = current == address && is_choice(body, used.user);
                if !is_in_web && !self.modes.folds(body, used, form.scale, offset) {
                    return false;
                }
            }
        }
        true
    }

    fn costs_registers(&self, body: &Body<'_>, web: &Web, form: Form, varying: Varying) -> bool {
        // One register takes the place of another.
        if !self.modes.has_few_registers || varying == Varying::Nothing && form.scale.is_none() {
            return false;
        }
        let calls = self.calls.get_or_init(|| CallOrder::new(body));
        // Where an address would cross a call, the addition doubles as the copy to a register that the call preserves.
        let crosses_call = |&source: &Value| {
            body.uses(source).filter(|used| is_choice(body, used.user)).any(|used| {
                let is_phi = body.op(used.user) == Op::Phi;
                let end = if is_phi { body.terminator(body.incoming_blocks(used.user)[used.index]) } else { used.user };
                calls.lie_between(body, source, end)
            })
        };
        // A base and an index are two registers in place of one, so they must not be needed for long.
        let lingers = |&choice: &Value| {
            let is_near = |user| body.block_of(user) == body.block_of(choice) && !calls.lie_between(body, choice, user);
            body.users(choice).any(|user| body.op(user) == Op::Phi || !is_near(user))
        };
        web.sources.iter().any(crosses_call) || form.scale.is_some() && web.choices.iter().any(lingers)
    }

    fn rewrite(&mut self, body: &mut Body<'_>, web: &mut Web, plan: &Plan) {
        web.choices.sort_by(|&a, &b| program_order(body, a, b));
        let register = |parts: &Parts| parts.index.filter(|_| plan.varying == Varying::Index).unwrap_or(parts.base);
        let mut chosen: FxHashMap<_, _> = web.sources.iter().copied().zip(plan.parts.iter().map(register)).collect();
        if plan.varying != Varying::Nothing {
            self.copier.copy(body, web, &mut chosen);
        }
        for &choice in &web.choices {
            let parts = match plan.varying {
                Varying::Nothing => plan.parts[0],
                Varying::Base => Parts { base: chosen[&choice], ..plan.parts[0] },
                Varying::Index => Parts { index: Some(chosen[&choice]), ..plan.parts[0] },
            };
            let before = if body.op(choice) == Op::Phi { self.after_phis(body, choice) } else { choice };
            let ty = body.ty(choice);
            let address = parts.build(body, Position::Before(before), ty);
            self.worklist.replace(body, choice, address);
        }
    }

    /// The place after a block's phis, found without walking past all of them each time.
    fn after_phis(&mut self, body: &Body<'_>, phi: Value) -> Value {
        let block = body.block_of(phi);
        let known = self.block_starts.get(&block).copied().filter(|&inst| body.op(inst) != Op::Erased);
        let mut start = known.or_else(|| body.insertion_point(block)).expect("the block has no catchswitch");
        while let Some(earlier) = body.previous(start).filter(|&it| body.op(it) != Op::Phi && !body.op(it).is_pad()) {
            start = earlier;
        }
        self.block_starts.insert(block, start);
        start
    }
}
