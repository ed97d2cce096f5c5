//! Whether the readers of a heap block may read what it was copied from instead.

use memopt_cfg::{Block, Graph};
use memopt_ir::{FnFlags, ModRef, Op, Value, ValueAttrs, ValueFlags};
use memopt_memssa::Effect;
use rustc_hash::FxHashSet;

use super::allocator::{self, Primitive};
use super::local_block::{LocalBlock, MOST_BYTES_TAKEN_TO_FIT, Read};
use super::sibling_calls::last_calls;
use super::visibility::returns_twice;
use crate::analysis::alias::{AliasTags, Location, Query};
use crate::analysis::range;
use crate::body::{BlockRefusal, Body};
use crate::facts::Target;
use crate::facts::effects::effect_of;

/// A block that one copy fills, and whose original holds the same bytes whenever the block is read.
pub(crate) struct Borrow {
    pub block: LocalBlock,
    pub copy: Value,
    /// The original's address is known before this instruction, which dominates the uses that are left.
    pub point: Value,
}

/// Whether the function has no paths but those of its edges, and stays on one thread. Costs one scan.
pub(crate) fn has_plain_control_flow(body: &Body<'_>) -> bool {
    let calls_setjmp = body.blocks().flat_map(|block| body.insts(block)).any(|inst| returns_twice(body, inst));
    !calls_setjmp && !body.header().attrs.flags.has(FnFlags::PRESPLIT_COROUTINE)
}

/// Whether a length is small, or was measured on the source. Any other may be corrupt, and the program may count on
/// the allocation to reject it. A Rust slice always has its length.
fn is_true_length(body: &Body<'_>, length: Value, source: Value) -> bool {
    let is_small = range::bounds(body, length, false).is_some_and(|(_, most)| most <= MOST_BYTES_TAKEN_TO_FIT.into());
    let is_from_source = |value| body.op(value) == Op::PtrToInt && body.operand(value, 0) == source;
    let is_measured = body.op(length) == Op::Sub && is_from_source(body.operand(length, 1));
    is_small || is_measured || body.program.is_rust()
}

/// Whether the program's promises about the original can be relied on. C copies data to the heap just because it may
/// be misaligned, or may overlap a `restrict` parameter after all.
fn keeps_promises(body: &Body<'_>) -> bool {
    body.program.is_rust()
}

/// The base-two logarithm of the alignment that the original of a copy is sure to have.
pub(crate) fn source_align(body: &Body<'_>, copy: Value) -> u8 {
    if keeps_promises(body) { body.argument_attrs(copy)[1].align } else { 0 }
}

impl Borrow {
    /// The function must [have plain control flow](has_plain_control_flow).
    pub fn of(body: &mut Body<'_>, copy: Value) -> Result<Self, BlockRefusal> {
        let [allocation, source, length] = [0, 1, 2].map(|index| body.operand(copy, index));
        let block = LocalBlock::of(body, allocation)?;
        let has_plain_size = allocator::primitive(body, allocation) != Some(Primitive::Calloc);
        let is_filled = has_plain_size && body.operand(allocation, 0) == length;
        let reads_itself = block.reads.iter().any(|read| read.inst == copy);
        BlockRefusal::NotOnlyACopy.unless(is_filled && block.writes == [copy] && !reads_itself)?;
        BlockRefusal::MayFail.unless(!block.may_show_failure || is_true_length(body, length, source))?;

        let point = if body.is_available(source, allocation) { allocation } else { copy };
        let borrow = Self { block, copy, point };
        BlockRefusal::UsedOutOfTurn.unless(borrow.is_used_only_after_copy(body))?;
        for &read in &borrow.block.reads {
            borrow.check_reader(body, read)?;
        }
        let after_copy = borrow.check_source(body)?;
        // Then the two sides of a length are both in the block, or else neither is.
        let is_emptied_late = borrow.block.emptied_in.iter().any(|block| after_copy.contains(block));
        BlockRefusal::Escapes.unless(borrow.block.lengths.is_empty() || !is_emptied_late)?;
        Ok(borrow)
    }

    /// Whether a pointer to the block leads to a read or a comparison only once the copy has filled it.
    fn is_used_only_after_copy(&self, body: &Body<'_>) -> bool {
        let Self { block, copy, point } = self;
        if block.is_carried_round_to(body, *copy) {
            return false;
        }
        let removed: FxHashSet<Value> = block.frees.iter().chain(&block.null_tests).chain([copy]).copied().collect();
        let mut offsets = vec![block.allocation];
        while let Some(pointer) = offsets.pop() {
            for used in body.uses(pointer).filter(|used| !removed.contains(&used.user)) {
                let place = match body.op(used.user) {
                    Op::Phi => body.terminator(body.incoming_blocks(used.user)[used.index]),
                    _ => used.user,
                };
                if body.is_available(*copy, place) {
                    continue;
                }
                if body.op(used.user) != Op::Gep || point == copy {
                    return false;
                }
                offsets.push(used.user);
            }
        }
        true
    }

    fn check_reader(&self, body: &mut Body<'_>, read: Read) -> Result<(), BlockRefusal> {
        let Read { inst, operand } = read;
        let is_library_call = body.op(inst) == Op::Call && !body.call(inst).is_intrinsic;
        let claimed =
            if body.op(inst) == Op::Load { body.align(inst) } else { body.argument_attrs(inst)[operand].align };
        let may_claim_less = !is_library_call && matches!(body.program.target, Target::X86_64 | Target::AArch64);
        BlockRefusal::Misaligned.unless(may_claim_less || claimed <= source_align(body, self.copy))?;
        if is_library_call && body.call(inst).is_tail {
            body.budget.charge(body.block_count() as u64);
            BlockRefusal::OutOfBudget.unless(!body.budget.is_spent())?;
            BlockRefusal::SiblingCall.unless(!body.call(inst).is_must_tail && !last_calls(body).contains(&inst))?;
        }
        Ok(())
    }

    /// Walks from the copy over all code in which a pointer to the block may be live. No reader may follow, or be,
    /// an instruction that may change the original. Returns the blocks of the walk.
    fn check_source(&self, body: &mut Body<'_>) -> Result<FxHashSet<Block>, BlockRefusal> {
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        struct Visit {
            block: Block,
            is_clobbered: bool,
        }
        let home = body.block_of(self.copy);
        let source = body.parts(self.copy)[1].location;
        let query = Query::delayed_read(Location { tags: AliasTags::default(), ..source }, home);
        let readers: FxHashSet<Value> = self.block.reads.iter().map(|read| read.inst).collect();
        let frees: FxHashSet<Value> = self.block.frees.iter().copied().collect();
        let is_restrict =
            |attrs: &ValueAttrs| attrs.flags.has(ValueFlags::NOALIAS) && !attrs.flags.has(ValueFlags::SRET);
        let has_restrict = body.header().parameters.iter().any(|parameter| is_restrict(&parameter.attrs));
        let any_write_clobbers = has_restrict && !keeps_promises(body);

        let deadline = body.budget.start_search();
        let mut seen = FxHashSet::default();
        let mut pending = vec![Visit { block: home, is_clobbered: false }];
        while let Some(Visit { block, mut is_clobbered }) = pending.pop() {
            let mut next = if block == home { body.next(self.copy) } else { body.first(block) };
            while let Some(inst) = next {
                BlockRefusal::OutOfBudget.unless(body.budget.try_charge(deadline, 1))?;
                let may_write = effect_of(body.program, body, inst) == Some(Effect::Def) && !frees.contains(&inst);
                if may_write && !is_clobbered {
                    is_clobbered = any_write_clobbers || body.mod_ref(inst, &query, ModRef::WRITE) != ModRef::NONE;
                }
                BlockRefusal::SourceClobbered.unless(!is_clobbered || !readers.contains(&inst))?;
                next = body.next(inst);
            }
            // From a block above the copy, no path comes to a reader of this block before the copy runs again.
            let onward = body.successors(block).iter().filter(|&&to| !body.dominators().dominates(to, home));
            pending.extend(onward.map(|&block| Visit { block, is_clobbered }).filter(|&visit| seen.insert(visit)));
        }
        Ok(seen.iter().map(|visit| visit.block).chain([home]).collect())
    }
}
