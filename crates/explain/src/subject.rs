//! A function under study. Reports and profiles speak of its instructions as the compiler left them.

use memopt_cfg::Loop;
use memopt_ir::{Error, GlobalId, MetadataKind, Module, Value};
use memopt_opt::inquiry::{Case, Inquiry, Site};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::debug::{Chain, Debug};
use crate::insts::instructions;

pub(crate) struct Subject<'m> {
    pub case: Case<'m>,
    by_site: FxHashMap<Site, Value>,
}

type Skipped = Vec<(GlobalId, Error)>;

/// Examines every function that memopt can optimize. The errors that come with them are for those it cannot.
pub(crate) fn examine<'m>(module: &Module<'_>, inquiry: &'m Inquiry<'m>) -> Result<(Vec<Subject<'m>>, Skipped), Error> {
    let examine = |&id| (id, inquiry.examine(id).map(|case| case.map(Subject::new)));
    let results: Vec<_> = module.definitions().par_iter().with_max_len(1).map(examine).collect();
    let (mut subjects, mut skipped) = (Vec::new(), Vec::new());
    for (id, result) in results {
        match result {
            Err(error) if error.is_unsupported() => skipped.push((id, error)),
            result => subjects.extend(result?),
        }
    }
    Ok((subjects, skipped))
}

impl<'m> Subject<'m> {
    fn new(case: Case<'m>) -> Self {
        let f = case.original();
        let by_site = instructions(f).map(|inst| (f.offset(inst), inst)).collect();
        Self { case, by_site }
    }

    pub fn id(&self) -> GlobalId {
        self.case.original().id()
    }

    pub fn at(&self, site: Site) -> Option<Value> {
        self.by_site.get(&site).copied()
    }

    /// The instruction that one of the optimized function is, or is a copy of.
    pub fn original_of(&self, optimized: Value) -> Option<Value> {
        let is_old = optimized.index() < self.case.original().value_count();
        if is_old { Some(optimized) } else { self.at(self.case.optimized().offset(optimized)) }
    }

    /// The innermost loop of the original that has both an access and its blocker.
    pub fn loop_around(&self, access: Value, blocker: Option<Value>) -> Option<Loop> {
        let (f, (_, loops)) = (self.case.original(), self.case.flow());
        let block = f.block_of(access);
        let depth = loops.common_depth(block, f.block_of(blocker.unwrap_or(access)));
        Some(loops.ancestor_at_depth(loops.innermost(block).filter(|_| depth > 0)?, depth))
    }

    /// Where that loop is in the source.
    pub fn loop_head(&self, debug: &Debug<'m>, access: Value, blocker: Option<Value>) -> Option<Chain> {
        debug.loop_head(self.case.original(), self.case.flow().1, self.loop_around(access, blocker)?)
    }

    /// Where an instruction of the original is in the source.
    pub fn chain(&self, debug: &Debug<'m>, inst: Value) -> Chain {
        let f = self.case.original();
        // LLVM drops the line of what it hoists or merges. The address, a user or a neighbour comes closest.
        let address = f.operands(inst).iter().rev().copied().filter(|&operand| f.op(operand) == memopt_ir::Op::Gep);
        let neighbours = |step: fn(&memopt_ir::Function<'m>, Value) -> Option<Value>| {
            std::iter::successors(step(f, inst), move |&other| step(f, other))
        };
        let others = address
            .chain(f.users(inst))
            .chain(neighbours(memopt_ir::Function::next))
            .chain(neighbours(memopt_ir::Function::previous));
        let Some(subprogram) = debug.module.debug_node(f.id()) else {
            return debug.chain_in_ir(f.id(), f.offset(inst));
        };
        let located =
            [inst].into_iter().chain(others).find_map(|near| debug.chain(f.id(), f.metadata(near, MetadataKind::Dbg)?));
        located
            .or_else(|| debug.chain_of_function(f.id(), subprogram))
            .unwrap_or_else(|| debug.chain_in_ir(f.id(), f.offset(inst)))
    }
}
