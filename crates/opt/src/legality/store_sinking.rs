//! Whether a write may be delayed to the end of a block.
//!
//! It may if nothing that it passes reads or writes its bytes, changes the source of a copy, or leaves the function
//! while the bytes are visible.

use memopt_cfg::Block;
use memopt_ir::{ModRef, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::analysis::alias::{Buckets, Key, Location, Query};
use crate::analysis::pressure::is_real_call;
use crate::body::Body;
use crate::facts::Known;
use crate::legality::visibility::{self, Visibility};

/// Up to this many accesses in a block, comparing a write with all of them is cheaper than filing them in buckets.
const MOST_UNFILED_ACCESSES: usize = 32;

/// Why a write does not move below a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SinkRefusal {
    /// This instruction may leave the function, after which the bytes may be read.
    VisibleOnExit(Value),
    /// This call may become a jump, which a write after it would prevent.
    SiblingCall(Value),
    /// This instruction may read or write the bytes, or change the source of a copy.
    Conflict(Value),
    OutOfBudget,
}

/// The accesses of one block. Those that leave it later are no longer in the way.
pub(crate) struct BlockAccesses {
    block: Block,
    /// In order.
    pub accesses: Vec<Value>,
    last_exit: Option<Value>,
    last_call: Option<Value>,
    /// The last call, if it may become a jump.
    sibling_call: Option<Value>,
    buckets: Option<Buckets>,
    /// The accesses of each bucket that has been asked for, or under `None` those of the whole block.
    members: FxHashMap<Option<Key>, Vec<Value>>,
    leaving: FxHashSet<Value>,
}

impl BlockAccesses {
    pub fn new(body: &Body<'_>, block: Block) -> Self {
        let mut accesses = Vec::new();
        let mut last_exit = None;
        let mut last_call = None;
        for inst in body.insts(block).filter(|&inst| body.op(inst).may_have_effects()) {
            if body.has_access(inst) {
                accesses.push(inst);
            }
            if visibility::may_leave(body, inst) {
                last_exit = Some(inst);
            }
            if is_real_call(body.program, body, inst) {
                last_call = Some(inst);
            }
        }
        let may_become_jump =
            |&call: &Value| body.op(call).is_call() && body.call(call).is_tail && body.known(call) == Known::Nothing;
        Self {
            block,
            accesses,
            last_exit,
            last_call,
            sibling_call: last_call.filter(may_become_jump),
            buckets: None,
            members: FxHashMap::default(),
            leaving: FxHashSet::default(),
        }
    }

    /// Notes that a write will move below the block, and below those that are asked about from now on.
    pub fn will_leave(&mut self, write: Value) {
        self.leaving.insert(write);
    }

    /// Whether a write that is in the block, or dominates it, would pass an instruction of the block.
    fn passes(&self, body: &Body<'_>, write: Value, inst: Value) -> bool {
        body.op(inst) != Op::Erased && (body.block_of(write) != self.block || body.comes_before(write, inst))
    }

    /// Whether the write would pass a call, across which its operands need registers that calls preserve.
    pub fn passes_call(&self, body: &Body<'_>, write: Value) -> bool {
        self.last_call.is_some_and(|call| self.passes(body, write, call))
    }

    /// Checks that a plain store, copy or `memset` does the same when it runs after all that follows it in the block. It
    /// may also come from above, if no other path enters on the way.
    pub fn check_sinking(&mut self, body: &mut Body<'_>, write: Value) -> Result<(), SinkRefusal> {
        let parts: SmallVec<[_; 2]> = body.parts(write).into();
        let written = &parts[0].location;
        if let Some(exit) = self.last_exit
            && self.passes(body, write, exit)
            && Visibility::of(body, written).is_exposed_by(body, written, exit)
        {
            return Err(SinkRefusal::VisibleOnExit(exit));
        }
        if let Some(call) = self.sibling_call.filter(|&call| self.passes(body, write, call)) {
            return Err(SinkRefusal::SiblingCall(call));
        }
        for part in parts {
            self.check_location(body, write, part.location, part.effect == ModRef::WRITE)?;
        }
        Ok(())
    }

    /// Checks that no later access writes the location, nor reads it if `write` writes it.
    fn check_location(
        &mut self,
        body: &mut Body<'_>,
        write: Value,
        location: Location,
        is_written: bool,
    ) -> Result<(), SinkRefusal> {
        let typed = Query::delayed(location, body.entry());
        // Storage may be reused at another type, so TBAA tags do not let two writes change places.
        let untyped = Query::delayed_read(location.untyped(), body.entry());
        let starts_here = body.block_of(write) == self.block;
        let deadline = body.budget.start_search();
        for key in self.keys(body, &untyped) {
            let members = self.members.entry(key).or_insert_with(|| match self.buckets.as_ref().zip(key) {
                Some((buckets, key)) => buckets.members(body.alias(), key),
                None => self.accesses.clone(),
            });
            for index in (0..members.len()).rev() {
                let other = members[index];
                if body.op(other) == Op::Erased || body.block_of(other) != self.block || self.leaving.contains(&other) {
                    members.remove(index);
                    continue;
                }
                if starts_here && !body.comes_before(write, other) {
                    break;
                }
                if !body.budget.try_charge(deadline, 1) {
                    return Err(SinkRefusal::OutOfBudget);
                }
                let mut has = |query, effect| body.mod_ref(other, query, effect) == effect;
                if has(&untyped, ModRef::WRITE) || is_written && has(&typed, ModRef::READ) {
                    return Err(SinkRefusal::Conflict(other));
                }
            }
        }
        Ok(())
    }

    /// The keys in `members` of all accesses that may touch the query's location.
    fn keys(&mut self, body: &mut Body<'_>, query: &Query) -> SmallVec<[Option<Key>; 4]> {
        if self.accesses.len() > MOST_UNFILED_ACCESSES {
            let buckets = self.buckets.get_or_insert_with(|| {
                let present: Vec<Value> =
                    self.accesses.iter().copied().filter(|&inst| body.op(inst) != Op::Erased).collect();
                body.buckets(&present, ModRef::BOTH)
            });
            let mut keys = Vec::new();
            if buckets.keys(body.alias(), query, &mut keys) {
                return keys.into_iter().map(Some).collect();
            }
        }
        SmallVec::from_slice(&[None])
    }
}
