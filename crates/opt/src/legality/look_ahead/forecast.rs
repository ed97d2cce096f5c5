//! How to compute, at the start of one iteration, an address that a later one will use.
//!
//! A forecast value is *exact* if the later iteration is sure to have the same one. A load needs an exact address. The
//! final address may be a guess, since it is only prefetched.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Op, Type, Value};
use rustc_hash::FxHashMap;

use super::SureLoop;
use crate::body::{Body, LookAheadRefusal as Refusal};
use crate::facts::effects;
use crate::legality::{induction, speculation};

/// Enough for two loads and a hash function. It also bounds the recursion.
const MOST_VALUES: usize = 48;

/// How one of the loop's values is had for the later iteration.
#[derive(Clone, Copy)]
pub(crate) enum Method {
    /// It is an induction variable with this step.
    Advance(i64),
    /// A copy of the instruction computes it from its operands' later values.
    Repeat,
    /// It is a phi, and is guessed to be this input.
    Guess(Value),
}

#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub value: Value,
    pub method: Method,
}

pub(crate) struct Forecast {
    pub address: Value,
    /// Each comes after those that it needs. Values from before the loop have none.
    pub steps: Vec<Step>,
    /// The longest chain of loads from an induction variable to the address: one for `a[b[i]]`.
    pub levels: u32,
}

#[derive(Clone, Copy)]
struct Facts {
    is_exact: bool,
    /// None if it depends on no induction variable.
    levels: Option<u32>,
}

const INVARIANT: Facts = Facts { is_exact: true, levels: None };

struct Search<'a, 'm> {
    body: &'a mut Body<'m>,
    sure: &'a SureLoop,
    /// None while a value's operands are being visited.
    visited: FxHashMap<Value, Option<Facts>>,
    steps: Vec<Step>,
}

impl SureLoop {
    pub fn forecast(&self, body: &mut Body<'_>, address: Value) -> Result<Forecast, Refusal> {
        let mut search = Search { body, sure: self, visited: FxHashMap::default(), steps: Vec::new() };
        let facts = search.visit(address)?;
        Ok(Forecast { address, steps: search.steps, levels: facts.levels.unwrap_or(0) })
    }
}

impl Search<'_, '_> {
    fn visit(&mut self, value: Value) -> Result<Facts, Refusal> {
        if !self.body.loops().contains(self.sure.l, self.body.block_of(value)) {
            return Ok(INVARIANT);
        }
        if let Some(facts) = self.visited.get(&value) {
            return facts.ok_or(Refusal::Unpredictable);
        }
        if self.visited.len() == MOST_VALUES {
            return Err(Refusal::Unpredictable);
        }
        self.body.budget.charge(1);
        self.visited.insert(value, None);
        let (method, facts) = match self.body.op(value) {
            Op::Phi => self.phi(value)?,
            Op::Load => (Method::Repeat, self.load(value)?),
            _ => (Method::Repeat, self.arithmetic(value)?),
        };
        self.visited.insert(value, Some(facts));
        self.steps.push(Step { value, method });
        Ok(facts)
    }

    fn phi(&mut self, phi: Value) -> Result<(Method, Facts), Refusal> {
        let (block, latch) = (self.body.block_of(phi), self.sure.exit.latch);
        let source = if block == self.body.loops().header(self.sure.l) {
            if let Some(step) = induction::step_of(self.body, phi, latch) {
                return Ok((Method::Advance(step), Facts { is_exact: true, levels: Some(0) }));
            }
            latch
        } else {
            self.likeliest_way_into(block)
        };
        let input = self.body.incoming(phi, source).expect("a phi has an input for each predecessor");
        Ok((Method::Guess(input), Facts { is_exact: false, ..self.visit(input)? }))
    }

    /// Back edges are left out, so an inner loop is taken to be in its first iteration.
    fn likeliest_way_into(&self, block: Block) -> Block {
        let body = &*self.body;
        let forward = body.predecessors(block).iter().filter(|&&from| !body.dominators().dominates(block, from));
        let frequency = |from: &Block| body.frequency().of_edge(*from, block);
        *forward.max_by(|a, b| frequency(a).total_cmp(&frequency(b))).expect("the block can be reached")
    }

    fn load(&mut self, load: Value) -> Result<Facts, Refusal> {
        if !effects::is_plain_access(self.body, load) || !self.sure.always_runs(self.body, load) {
            return Err(Refusal::ConditionalLoad);
        }
        let address = self.visit(self.body.operand(load, 0))?;
        if !address.is_exact {
            return Err(Refusal::UncertainIndex);
        }
        Ok(Facts { is_exact: !self.is_written_in_loop(load), levels: address.levels.map(|levels| levels + 1) })
    }

    /// Whether any iteration may write what the load reads in that one or a later one.
    fn is_written_in_loop(&mut self, load: Value) -> bool {
        let location = self.body.location(load);
        let clobber = self.body.clobber_anywhere(self.body.state_before(load), location);
        self.body.loops().contains(self.sure.l, self.body.ssa().block(clobber))
    }

    fn arithmetic(&mut self, inst: Value) -> Result<Facts, Refusal> {
        if !speculation::cannot_trap(self.body, inst) && !self.divides_by_nonzero(inst) {
            return Err(Refusal::Unpredictable);
        }
        // Two copies of a `freeze` may differ, and so may two of floating-point arithmetic.
        let mut facts = Facts { is_exact: self.body.op(inst) != Op::Freeze && self.is_integral(inst), levels: None };
        for operand in self.body.operands(inst).to_vec() {
            let input = self.visit(operand)?;
            facts.is_exact &= input.is_exact;
            facts.levels = facts.levels.max(input.levels);
        }
        Ok(facts)
    }

    fn is_integral(&self, value: Value) -> bool {
        let ty = self.body.ty(value);
        ty == Type::PTR || self.body.types().int_bits(ty).is_some()
    }

    /// Whether it is an unsigned division that every iteration makes, by one and the same number.
    fn divides_by_nonzero(&self, inst: Value) -> bool {
        let body = &*self.body;
        matches!(body.op(inst), Op::UDiv | Op::URem)
            && !body.loops().contains(self.sure.l, body.block_of(body.operand(inst, 1)))
            && self.sure.always_runs(body, inst)
    }
}
