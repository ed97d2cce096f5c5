//! The phis and selects that pass addresses to each other, and copies of them that carry a part of each address.

use memopt_cfg::Block;
use memopt_ir::{Function, Op, Position, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::body::Body;

pub(super) fn is_choice(f: &Function<'_>, value: Value) -> bool {
    matches!(f.op(value), Op::Phi | Op::Select)
}

/// What a phi or a select chooses from.
pub(super) fn options<'f>(f: &'f Function<'_>, choice: Value) -> &'f [Value] {
    &f.operands(choice)[usize::from(f.op(choice) == Op::Select)..]
}

#[derive(Default)]
pub(super) struct Web {
    /// Phis and selects. No other phi or select uses them, or a source that is a computed address.
    pub choices: Vec<Value>,
    /// Everything else that they choose from.
    pub sources: Vec<Value>,
    /// For each choice and computed address seen so far, where its web was started.
    starts: FxHashMap<Value, Value>,
}

impl Web {
    /// Becomes the web around a choice. False if some of it was in an earlier web, which keeps the work linear.
    pub fn gather(&mut self, f: &Function<'_>, start: Value) -> bool {
        self.choices.clear();
        self.sources.clear();
        let mut pending: SmallVec<[Value; 16]> = SmallVec::from_slice(&[start]);
        let mut is_whole = !self.starts.contains_key(&start);
        while let Some(value) = pending.pop() {
            if !is_choice(f, value) && !is_computed(f, value) {
                self.sources.push(value);
            } else if let Some(earlier) = self.starts.insert(value, start) {
                is_whole &= earlier == start;
            } else {
                pending.extend(f.users(value).filter(|&user| is_choice(f, user)));
                if is_choice(f, value) {
                    pending.extend_from_slice(options(f, value));
                    self.choices.push(value);
                } else {
                    self.sources.push(value);
                }
            }
        }
        is_whole
    }
}

pub(super) fn is_computed(f: &Function<'_>, address: Value) -> bool {
    matches!(f.op(address), Op::Gep | Op::AddrSpaceCast | Op::IntToPtr)
}

type Inputs = SmallVec<[(Value, Block); 2]>;

/// Makes copies of webs, using the phis that are there already where it can.
#[derive(Default)]
pub(super) struct Copier {
    phis: FxHashMap<(Block, Inputs), Value>,
    listed: FxHashSet<Block>,
}

impl Copier {
    /// Given a part of each source, adds the same part of each choice. Choices must come after those that dominate them.
    pub fn copy(&mut self, body: &mut Body<'_>, web: &Web, parts: &mut FxHashMap<Value, Value>) {
        let ty = body.ty(parts[&web.sources[0]]);
        let mut unfinished = Vec::new();
        for &choice in &web.choices {
            let block = body.block_of(choice);
            let copy = if let (Op::Select, &[condition, yes, no]) = (body.op(choice), body.operands(choice)) {
                let copy = body.insert(Position::Before(choice), Op::Select, ty, &[condition, parts[&yes], parts[&no]]);
                body.copy_metadata(copy, choice, |_| true);
                copy
            } else if let Some(inputs) = inputs(body, choice, |value| parts.get(&value).copied()) {
                self.list(body, block);
                let known = self.phis.get(&(block, inputs.clone())).filter(|&&phi| body.op(phi) == Op::Phi);
                let phi = known.copied().unwrap_or_else(|| body.insert_phi(block, ty, &inputs));
                self.phis.insert((block, inputs), phi);
                phi
            } else {
                unfinished.push(choice);
                body.insert_phi(block, ty, &[])
            };
            parts.insert(choice, copy);
        }
        for choice in unfinished {
            let inputs = inputs(body, choice, |value| parts.get(&value).copied()).expect("every choice has a copy");
            body.set_incoming(parts[&choice], &inputs);
        }
    }

    fn list(&mut self, f: &Function<'_>, block: Block) {
        if self.listed.insert(block) {
            self.phis.extend(f.phis(block).filter_map(|phi| Some(((block, inputs(f, phi, Some)?), phi))));
        }
    }
}

/// What stands for each of a phi's inputs, in the order of their blocks.
fn inputs(f: &Function<'_>, phi: Value, part: impl Fn(Value) -> Option<Value>) -> Option<Inputs> {
    let pairs = f.operands(phi).iter().zip(f.incoming_blocks(phi));
    let mut inputs = pairs.map(|(&value, &block)| Some((part(value)?, block))).collect::<Option<Inputs>>()?;
    inputs.sort_by_key(|input| input.1);
    Some(inputs)
}
