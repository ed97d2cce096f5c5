//! Whether a write may be delayed to the end of its block.

use memopt_cfg::Block;
use memopt_ir::{ModRef, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::analysis::alias::{Buckets, Key, Location, Query};
use crate::analysis::pressure::is_real_call;
use crate::body::Body;
use crate::facts::Known;
use crate::legality::visibility::{self, Visibility};

/// In a block with more accesses than this, a write is compared only with those that share a bucket with it.
const FEW: usize = 32;

/// The accesses of one block. Those that leave it later are no longer in the way.
pub(crate) struct Descent {
    block: Block,
    /// In order.
    pub accesses: Vec<Value>,
    last_exit: Option<Value>,
    last_call: Option<Value>,
    /// A call that may become a jump, which a write after it would prevent.
    last_tail_call: Option<Value>,
    buckets: Option<Buckets>,
    /// The accesses of each bucket that has been asked for, or of the whole block.
    lanes: FxHashMap<Option<Key>, Vec<Value>>,
    leaving: FxHashSet<Value>,
}

impl Descent {
    pub fn new(body: &Body<'_>, block: Block) -> Self {
        let (mut accesses, mut last_exit, mut last_call) = (Vec::with_capacity(8), None, None);
        for inst in body.insts(block).filter(|&inst| body.op(inst) >= Op::Load) {
            accesses.extend(body.has_access(inst).then_some(inst));
            last_exit = visibility::may_leave(body, inst).then_some(inst).or(last_exit);
            last_call = is_real_call(body.program, body, inst).then_some(inst).or(last_call);
        }
        let last_tail_call = last_call.filter(|&call| body.op(call).is_call() && body.call(call).is_tail);
        let last_tail_call = last_tail_call.filter(|&call| body.program.known(body, call) == Known::Nothing);
        Self {
            block,
            accesses,
            last_exit,
            last_call,
            last_tail_call,
            buckets: None,
            lanes: FxHashMap::default(),
            leaving: FxHashSet::default(),
        }
    }

    /// Notes that a write will move below the block, and below those that are asked about from now on.
    pub fn will_leave(&mut self, write: Value) {
        self.leaving.insert(write);
    }

    /// Whether the instruction, which is in the block, runs after a write that is in it or dominates it.
    fn follows(&self, body: &Body<'_>, write: Value, inst: Value) -> bool {
        body.block_of(write) != self.block || body.comes_before(write, inst)
    }

    /// Whether the write would pass a call, across which its operands need registers that calls preserve.
    pub fn passes_call(&self, body: &Body<'_>, write: Value) -> bool {
        self.last_call.is_some_and(|call| body.op(call) != Op::Erased && self.follows(body, write, call))
    }

    /// Whether a plain store, copy or fill does the same when it runs after all that follows it in the block. It may
    /// also come from above, if no other path enters on the way.
    pub fn is_clear(&mut self, body: &mut Body<'_>, write: Value) -> bool {
        let parts: SmallVec<[_; 2]> = body.parts(write).into();
        let written = &parts[0].location;
        let is_exposed =
            |exit| self.follows(body, write, exit) && Visibility::of(body, written).is_exposed_by(body, written, exit);
        !self.last_exit.is_some_and(is_exposed)
            && !self.last_tail_call.is_some_and(|call| body.op(call) != Op::Erased && self.follows(body, write, call))
            && !parts.iter().any(|part| self.is_touched(body, write, part.location, part.effect == ModRef::WRITE))
    }

    fn is_touched(&mut self, body: &mut Body<'_>, write: Value, location: Location, is_written: bool) -> bool {
        // Storage may be reused at another type, so tags do not let two writes change places.
        let [typed, untyped] = [location, location.untyped()].map(|location| Query::delayed(location, body.entry()));
        let is_at_home = body.block_of(write) == self.block;
        let deadline = body.budget.start_search();
        for key in self.keys(body, &untyped) {
            let lane = self.lanes.entry(key).or_insert_with(|| match self.buckets.as_ref().zip(key) {
                Some((buckets, key)) => buckets.members(body.alias(), key).collect(),
                None => self.accesses.clone(),
            });
            let mut index = lane.len();
            while let Some(&other) = lane[..index].last() {
                index -= 1;
                if body.op(other) == Op::Erased || body.block_of(other) != self.block || self.leaving.contains(&other) {
                    lane.remove(index);
                    continue;
                }
                if is_at_home && !body.comes_before(write, other) {
                    break;
                }
                if !body.budget.try_charge(deadline, 1) {
                    return true;
                }
                let mut has = |query, effect| body.mod_ref(other, query, effect) == effect;
                if has(&untyped, ModRef::WRITE) || is_written && has(&typed, ModRef::READ) {
                    return true;
                }
            }
        }
        false
    }

    fn keys(&mut self, body: &mut Body<'_>, query: &Query) -> SmallVec<[Option<Key>; 4]> {
        let mut keys = Vec::new();
        let is_filed = self.accesses.len() > FEW && {
            let buckets = self.buckets.get_or_insert_with(|| {
                let present: Vec<Value> =
                    self.accesses.iter().copied().filter(|&inst| body.op(inst) != Op::Erased).collect();
                body.buckets(&present, ModRef::BOTH)
            });
            buckets.keys(body.alias(), query, &mut keys)
        };
        if is_filed { keys.into_iter().map(Some).collect() } else { SmallVec::from_slice(&[None]) }
    }
}
