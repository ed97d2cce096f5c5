//! Interprocedural analysis, in the shape of ThinLTO's: no two bodies are ever needed together.
//!
//! Each function is [summarized](summarize) on its own, with its calls left as unknowns. [`Solution::solve`] then
//! finds the fixed point over the call graph on those summaries alone, and [`Solution::inform`] hands the result to a
//! function that is about to be optimized.

mod address;
mod call_graph;
mod call_site;
mod components;
mod local;
mod noalias;
mod polling;
mod solve;
mod summarize;
mod targets;

use std::sync::Arc;

use memopt_cfg::Graph;
use memopt_ir::{GlobalId, Op, Value};

pub(crate) use self::call_graph::CallGraph;
pub(crate) use self::local::LocalSummary;
pub(crate) use self::summarize::summarize;
use self::targets::{Resolver, Targets};
use crate::body::{Body, Journal};
use crate::facts::{ParameterSet, Program, Summary};

/// What is known of each function from the module as a whole.
#[derive(Default)]
pub(crate) struct Solution {
    /// By global: what a call of it may do, where that is more than its header says.
    summaries: Vec<Option<Arc<Summary>>>,
    /// By global: the parameters that every call lets it treat as `noalias`.
    noalias: Vec<ParameterSet>,
}

impl Solution {
    /// `locals` is indexed by global. A function that has no summary there may do anything.
    pub fn solve(program: &Program<'_>, graph: &CallGraph, locals: &[Option<&LocalSummary>]) -> Self {
        let summaries = solve::fixed_point(program, graph, locals);
        let noalias = noalias::infer(program, graph, locals, &summaries);
        let module = program.module;
        let keep_if_useful = |(id, summary): (GlobalId, Option<Summary>)| {
            summary.filter(|summary| summary.adds_to(module.global(id), module.types())).map(Arc::new)
        };
        Self { summaries: module.globals().zip(summaries).map(keep_if_useful).collect(), noalias }
    }

    pub fn summary(&self, function: GlobalId) -> Option<&Arc<Summary>> {
        self.summaries.get(function.index())?.as_ref()
    }

    /// For when calls are added that no summary has seen.
    pub fn forget_noalias(&mut self) {
        self.noalias.clear();
    }

    /// Adds to the statistics.
    pub fn count(&self, journal: &mut Journal) {
        journal.count("functions summarized", self.summaries.iter().flatten().count() as u64);
        journal.count("parameters found to be noalias", self.noalias.iter().map(|set| u64::from(set.count())).sum());
    }

    /// Tells a function what its calls may do, and which of its parameters are `noalias`.
    pub fn inform(&self, body: &mut Body<'_>) {
        if self.summaries.is_empty() {
            return;
        }
        let may_have_summary = |&inst: &Value| {
            body.op(inst).is_call() && body.call(inst).callee.is_none_or(|callee| self.summary(callee).is_some())
        };
        let mut has_call = vec![false; body.block_count()];
        for call in body.values_with(Op::is_call).filter(may_have_summary) {
            has_call[body.block_of(call).index()] = true;
        }
        let insts = body.blocks().filter(|block| has_call[block.index()]).flat_map(|block| body.insts(block));
        let calls: Vec<Value> = insts.filter(may_have_summary).collect();
        let mut resolver = Resolver::default();
        let mut summarized_calls = Vec::new();
        for call in calls {
            let summary = resolver.targets(body, call).and_then(|targets| self.summary_of_all(&targets));
            summarized_calls.extend(summary.map(|summary| (call, summary)));
        }
        if !summarized_calls.is_empty() && !body.loops().is_empty() {
            let polls = polling::polling_loops(body);
            summarized_calls
                .retain(|&(call, _)| body.loops().innermost(body.block_of(call)).is_none_or(|l| !polls[l.index()]));
        }
        let noalias = self.noalias.get(body.id().index()).copied().unwrap_or_default();
        body.learn_of_callees(summarized_calls, noalias);
    }

    fn summary_of_all(&self, targets: &Targets) -> Option<Arc<Summary>> {
        let (&first, others) = targets.split_first()?;
        let mut joined = self.summary(first)?.clone();
        for &target in others {
            Arc::make_mut(&mut joined).join(self.summary(target)?);
        }
        Some(joined)
    }
}
