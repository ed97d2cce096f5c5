//! Turns the tests that calls need into the changes of each function, and shares the clones that are alike.

use std::collections::BTreeMap;

use memopt_ir::{FnFlags, Function, GlobalId, Op, Symbol, Value};
use rustc_hash::FxHashMap;

use super::allowance::Allowance;
use super::bodies::Bodies;
use super::buffers::{Placed, Use};
use super::rewrite::{Changes, Redirect, Test};
use crate::body::HeapRefusal as Refusal;
use crate::module_passes::plan::Plan;

/// The most instructions in a function that is cloned. `RawVec::grow_one` and `_M_realloc_append` have under 100.
const MOST_CLONED_SIZE: usize = 300;
/// The most instructions that are cloned for one owner.
const MOST_FOR_ONE: usize = 1000;
/// How much the program may grow. A small one may still grow by about a page of code.
const GROWTH_PERCENT: usize = 2;
const LEAST_GROWTH: usize = 1000;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Variant {
    original: GlobalId,
    changes: Changes,
}

/// The changes for one owner.
pub(super) struct Proposal {
    owner: GlobalId,
    changes: Changes,
    /// Those that no earlier owner has, callees first.
    new_clones: Vec<(Variant, Symbol)>,
    added_size: usize,
}

impl Proposal {
    pub fn clone_count(&self) -> usize {
        self.new_clones.len()
    }
}

pub(super) struct Clones<'b, 'a> {
    bodies: &'b Bodies<'a>,
    names: FxHashMap<Variant, Symbol>,
    /// The instructions that may be added to the module.
    growth: Allowance<'b, 'a>,
}

impl<'b, 'a> Clones<'b, 'a> {
    pub fn new(bodies: &'b Bodies<'a>) -> Self {
        Self { bodies, names: FxHashMap::default(), growth: Allowance::new(bodies, LEAST_GROWTH, GROWTH_PERCENT) }
    }

    pub fn propose(&mut self, owner: GlobalId, placed: &Placed) -> Result<Proposal, Refusal> {
        let mut proposal = Proposal { owner, changes: Changes::default(), new_clones: Vec::new(), added_size: 0 };
        let uses: Vec<&Use> = placed.uses.iter().collect();
        let changes = self.changes(self.bodies.get(owner)?, &uses, 0, placed, &mut proposal)?;
        proposal.added_size += changes.size();
        proposal.changes = Changes { tail_calls: placed.tail_calls.clone(), ..changes };
        if self.growth.up_to(proposal.added_size) < proposal.added_size { Err(Refusal::CodeSize) } else { Ok(proposal) }
    }

    pub fn accept(&mut self, proposal: Proposal, plan: &mut Plan) {
        self.growth.spend(proposal.added_size);
        for (variant, name) in proposal.new_clones {
            let changes = variant.changes.clone();
            plan.clone_function(variant.original, name.clone(), move |f| changes.make_in_clone(f.function_mut()));
            self.names.insert(variant, name);
        }
        plan.edit_function(proposal.owner, move |f| proposal.changes.make_in_owner(f.function_mut()));
    }

    /// The changes to the function that the uses' paths reach after `depth` calls.
    fn changes(
        &self,
        f: &Function<'_>,
        uses: &[&Use],
        depth: usize,
        placed: &Placed,
        proposal: &mut Proposal,
    ) -> Result<Changes, Refusal> {
        let buffers = buffers_of(uses);
        let own_number = |buffer: usize| buffers.binary_search(&buffer).expect("the callee has fewer uses");
        let capacities = buffers.iter().map(|&buffer| placed.capacities[buffer]).collect();
        let mut changes = Changes { capacities, analyzed_values: f.value_count(), ..Changes::default() };
        let mut by_call = BTreeMap::<Value, Vec<&Use>>::new();
        for &used in uses {
            let call = used.path[depth];
            if used.path.len() == depth + 1 {
                changes.tests.push(Test { call, action: used.action, buffer: own_number(used.buffer) });
            } else {
                by_call.entry(call).or_default().push(used);
            }
        }
        for (call, uses) in by_call {
            let callee = self.bodies.get(f.call(call).callee.expect("paths follow calls by name"))?;
            let variant =
                Variant { original: callee.id(), changes: self.changes(callee, &uses, depth + 1, placed, proposal)? };
            let clone = self.name(variant, callee, proposal)?;
            changes.redirects.push(Redirect {
                call,
                clone,
                buffers: buffers_of(&uses).into_iter().map(own_number).collect(),
            });
        }
        Ok(changes)
    }

    fn name(&self, variant: Variant, original: &Function<'_>, proposal: &mut Proposal) -> Result<Symbol, Refusal> {
        let proposed = proposal.new_clones.iter().find(|(other, _)| *other == variant).map(|(_, name)| name);
        if let Some(name) = self.names.get(&variant).or(proposed) {
            return Ok(name.clone());
        }
        let size = self.bodies.outline(variant.original).map_or(usize::MAX, |outline| outline.size);
        if size > MOST_CLONED_SIZE || !can_be_cloned(original) {
            return Err(Refusal::CannotClone);
        }
        let mut name = original.header().name().to_vec();
        name.extend(format!(".stack.{}", self.names.len() + proposal.new_clones.len()).bytes());
        // An earlier run of the pass may have taken the name.
        while original.module().find_global(&name).is_some() {
            name.extend(b".0");
        }
        proposal.added_size += size + variant.changes.size();
        if proposal.added_size > MOST_FOR_ONE {
            return Err(Refusal::CodeSize);
        }
        proposal.new_clones.push((variant, Symbol::new(name.clone())));
        Ok(Symbol::new(name))
    }
}

/// The buffers that some uses name, in order.
fn buffers_of(uses: &[&Use]) -> Vec<usize> {
    let mut buffers: Vec<usize> = uses.iter().map(|used| used.buffer).collect();
    buffers.sort_unstable();
    buffers.dedup();
    buffers
}

fn can_be_cloned(f: &Function<'_>) -> bool {
    // Assembly may define a symbol, and `musttail` needs the signature that the function has.
    let forbids_copy = |inst: Value| {
        let call = f.op(inst).is_call().then(|| f.call(inst));
        call.is_some_and(|call| call.is_assembly || call.is_must_tail || call.attrs.flags.has(FnFlags::NODUPLICATE))
            || f.op(inst) == Op::CallBr
    };
    !f.header().attrs.flags.has(FnFlags::NODUPLICATE)
        && !f.blocks().any(|block| f.is_address_taken(block) || f.insts(block).any(forbids_copy))
}
