//! The tree of calls that the analysis follows from one function.

use std::cell::Cell;

use memopt_ir::{Bundles, Function, GlobalId, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::bodies::Bodies;
use crate::body::HeapRefusal as Refusal;

/// How many calls deep a pointer is followed.
const MOST_DEPTH: usize = 8;

/// A function, as reached by one chain of calls from the owner of the buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Context(usize);

impl Context {
    pub const OWNER: Self = Self(0);

    pub fn at(self, value: Value) -> Site {
        Site { context: self, value }
    }
}

/// A value in one context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Site {
    pub context: Context,
    pub value: Value,
}

/// The calls that lead from a function to an instruction, and then that instruction.
pub(super) type Path = SmallVec<[Value; 4]>;

struct Entered<'b, 'a> {
    function: &'b Function<'a>,
    caller: Option<Site>,
}

pub(super) struct Contexts<'b, 'a> {
    pub bodies: &'b Bodies<'a>,
    entered: Vec<Entered<'b, 'a>>,
    by_call: FxHashMap<Site, Context>,
    steps_left: &'b Cell<usize>,
}

impl<'b, 'a> Contexts<'b, 'a> {
    pub fn new(bodies: &'b Bodies<'a>, owner: &'b Function<'a>, steps_left: &'b Cell<usize>) -> Self {
        let entered = vec![Entered { function: owner, caller: None }];
        Self { bodies, entered, by_call: FxHashMap::default(), steps_left }
    }

    pub fn charge(&self, steps: usize) -> Result<(), Refusal> {
        let left = self.steps_left.get().checked_sub(steps);
        self.steps_left.set(left.unwrap_or(0));
        left.map(drop).ok_or(Refusal::Budget)
    }

    pub fn function(&self, context: Context) -> &'b Function<'a> {
        self.entered[context.0].function
    }

    pub fn caller(&self, context: Context) -> Option<Site> {
        self.entered[context.0].caller
    }

    /// The context of a call's callee, if that has been entered.
    pub fn callee(&self, call: Site) -> Option<Context> {
        self.by_call.get(&call).copied()
    }

    /// What the caller passes for a parameter. The owner has no caller.
    pub fn argument(&self, parameter: Site) -> Option<Site> {
        let call = self.caller(parameter.context)?;
        Some(call.context.at(self.function(call.context).operand(call.value, parameter.value.index())))
    }

    /// The calls that lead to a context, the nearest first.
    pub fn calls_to(&self, context: Context) -> impl Iterator<Item = Site> {
        std::iter::successors(self.caller(context), |call| self.caller(call.context))
    }

    /// The function that has an instruction, and those that lead to it.
    pub fn functions_to(&self, site: Site) -> impl Iterator<Item = GlobalId> {
        [site].into_iter().chain(self.calls_to(site.context)).map(|site| self.function(site.context).id())
    }

    pub fn path(&self, site: Site) -> Path {
        let mut path: Path = [site].into_iter().chain(self.calls_to(site.context)).map(|site| site.value).collect();
        path.reverse();
        path
    }

    pub fn enter(&mut self, call: Site) -> Result<Context, Refusal> {
        if let Some(context) = self.callee(call) {
            return Ok(context);
        }
        let f = self.function(call.context);
        let is_plain = f.op(call.value) != Op::CallBr && f.call(call.value).bundles == Bundles::None;
        let callee = f.call(call.value).callee.filter(|&callee| is_plain && self.bodies.program.can_summarize(callee));
        let callee = callee.ok_or(Refusal::UnknownCallee)?;
        let is_active = |site: Site| self.function(site.context).id() == callee;
        if is_active(call)
            || self.calls_to(call.context).any(is_active)
            || self.calls_to(call.context).count() >= MOST_DEPTH
        {
            return Err(Refusal::DeepCalls);
        }
        let context = Context(self.entered.len());
        self.entered.push(Entered { function: self.bodies.get(callee)?, caller: Some(call) });
        self.by_call.insert(call, context);
        Ok(context)
    }
}
