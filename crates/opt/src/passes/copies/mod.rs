//! `memcpyopt`: removes copies, and the stack temporaries that they pass through.
//!
//! ```text
//! %tmp = alloca [64 x i8]
//! call void @make(ptr %tmp)        =>      call void @make(ptr %result)
//! memcpy(%result, %tmp, 64)
//! ```
//!
//! Each phase is one rewrite, whose file says why it is sound. Finding the copies costs one scan of the function, and
//! each phase may spend half of what the budget has left.

mod boxed;
mod forward;
mod heap;
mod invariant;
mod lifetimes;
mod pieces;
mod pushed;
mod relocate;
mod results;
mod runs;
mod slots;
mod snapshot;

use std::rc::Rc;

use memopt_cfg::Block;
use memopt_ir::{FnFlags, MemoryIntrinsic, MetadataKind, Op, Position, Value};
use rustc_hash::FxHashMap;

use crate::body::{Body, CopyRefusal, Kept};
use crate::facts::Known;
use crate::legality::copy_source::Source;
use crate::legality::fuel::Fuel;
use crate::legality::slot::{Slot, base_pointer, fixed_size};
use crate::legality::{calls, scalar_copy, visibility};
use crate::rewrite::address;
use crate::rewrite::dead::DeadWorklist;

/// Takes the copies that are left. Each is a step of its own, since it may give an access another object.
type Phase = fn(&mut Body<'_>, &[Value], &mut Context);

/// One move may make room for another, which a fresh sweep of alias analysis then shows. Later rounds find little.
const MOST_SHARING_ROUNDS: usize = 2;

pub(crate) fn run(body: &mut Body<'_>) {
    let mut found = Scan::of(body);
    let mut cx = Context::default();
    if found.may_relocate_slots && !found.scalar_copies.is_empty() {
        cx.run(body, slots::share, &found.scalar_copies);
    }
    if !found.intrinsics.is_empty() {
        let builds_rust_results = found.may_relocate_slots && body.program.is_rust();
        // First, since a vector that has moved into the function's result is no longer seen to be private.
        if builds_rust_results {
            cx.run(body, pushed::build_in_spare_element, &found.copies(body));
        }
        if found.may_relocate_slots {
            for _ in 0..MOST_SHARING_ROUNDS {
                let edits = body.edit_count();
                cx.run(body, slots::share, &found.copies(body));
                if body.edit_count() == edits {
                    break;
                }
            }
            cx.run(body, heap::build_in_place, &found.copies(body));
            cx.run(body, snapshot::read_originals, &found.copies(body));
        }
        cx.run(body, forward::simplify, &found.copies(body));
        if builds_rust_results {
            cx.run(body, boxed::build_in_early_block, &found.copies(body));
        }
        if !found.returns_twice {
            found.intrinsics.retain(|&inst| body.op(inst) != Op::Erased);
            cx.run(body, invariant::hoist, &found.intrinsics);
        }
    }
    body.step_with(runs::merge, &found.splat_blocks);
}

/// What one scan of the function finds.
struct Scan {
    /// The copies and `memset`s that may be rewritten, in reverse post-order.
    intrinsics: Vec<Value>,
    /// The stores of a value that was loaded from a slot.
    scalar_copies: Vec<Value>,
    /// The blocks that have several writes of one repeated byte.
    splat_blocks: Vec<Block>,
    returns_twice: bool,
    may_relocate_slots: bool,
}

impl Scan {
    fn of(body: &Body<'_>) -> Self {
        let mut intrinsics = Vec::new();
        let mut scalar_copies = Vec::new();
        let mut splat_blocks = Vec::new();
        let mut returns_twice = false;
        let mut starts_invariant = false;
        for &block in body.dominators().rpo() {
            let mut splats = 0;
            for inst in body.insts(block) {
                if body.op(inst) == Op::Store {
                    scalar_copies.extend(scalar_copy::load_from_slot(body, inst).map(|_| inst));
                    splats += usize::from(runs::repeated_byte(body, inst).is_some());
                } else if body.op(inst).is_call() {
                    if calls::is_rewritable_mem_intrinsic(body.program, body, inst) {
                        intrinsics.push(inst);
                        splats += usize::from(runs::repeated_byte(body, inst).is_some());
                    }
                    returns_twice |= visibility::returns_twice(body, inst);
                    starts_invariant |= calls::starts_invariant(body, inst);
                }
            }
            if splats > 1 {
                splat_blocks.push(block);
            }
        }
        // A sanitizer checks each slot's bounds, and the slots of a coroutine have yet to be laid out in its frame.
        let slots_are_special = body.header().attrs.flags.any(FnFlags::SANITIZED | FnFlags::PRESPLIT_COROUTINE);
        let may_relocate_slots = !(slots_are_special || returns_twice || starts_invariant);
        Self { intrinsics, scalar_copies, splat_blocks, returns_twice, may_relocate_slots }
    }

    /// The copies that are still there.
    fn copies(&self, body: &Body<'_>) -> Vec<Value> {
        let is_copy = |&inst: &Value| matches!(body.known(inst), Known::Memcpy | Known::Memmove);
        self.intrinsics.iter().copied().filter(is_copy).collect()
    }
}

/// What the phases share.
#[derive(Default)]
struct Context {
    /// By alloca.
    slots: FxHashMap<Value, Result<Rc<Slot>, CopyRefusal>>,
    /// The same with their escapes, which only the last phase that looks at slots asks for.
    escaping_slots: FxHashMap<Value, Option<Rc<Slot>>>,
    worklist: DeadWorklist,
    fuel: Fuel,
    frame_allowance: Option<u64>,
}

impl Context {
    fn run(&mut self, body: &mut Body<'_>, phase: Phase, intrinsics: &[Value]) {
        let edits = body.edit_count();
        let granted = body.budget.left() / 2;
        self.fuel = Fuel(granted);
        body.step_with(|body, (phase, intrinsics, cx)| phase(body, intrinsics, cx), (phase, intrinsics, &mut *self));
        body.budget.charge(granted - self.fuel.0);
        if self.fuel.is_spent() {
            body.budget.give_up();
        }
        self.worklist.sweep(body);
        if body.edit_count() != edits {
            self.slots.clear();
        }
    }

    /// How many more bytes the frame may grow by, as slots that live longer share it with fewer others. It starts
    /// as the size of the largest slot, so the frame at most doubles.
    fn frame_allowance(&mut self, body: &Body<'_>) -> &mut u64 {
        let largest_slot = || body.insts(body.entry()).filter_map(|inst| fixed_size(body, inst)).max().unwrap_or(0);
        self.frame_allowance.get_or_insert_with(largest_slot)
    }

    /// The uses of an alloca.
    fn slot(&mut self, body: &Body<'_>, alloca: Value) -> Result<Rc<Slot>, CopyRefusal> {
        let slot = self.slots.entry(alloca).or_insert_with(|| {
            let slot = Slot::of(body, alloca)?;
            // The list is made by now. Whoever walks it will find out if the fuel is spent.
            _ = self.fuel.spend(slot.uses.len());
            Ok(Rc::new(slot))
        });
        slot.clone()
    }

    /// The slot that an address points into, which may escape.
    fn slot_around(&mut self, body: &Body<'_>, address: Value) -> Option<Rc<Slot>> {
        let base = base_pointer(body, address);
        if body.op(base) != Op::Alloca {
            return None;
        }
        self.escaping_slots.entry(base).or_insert_with(|| Slot::with_escapes(body, base).ok().map(Rc::new)).clone()
    }
}

/// The plan, if there is one. Otherwise the journal hears why the copy stays.
fn accept<Plan>(body: &mut Body<'_>, copy: Value, verdict: Result<Plan, CopyRefusal>) -> Option<Plan> {
    let kept = match verdict {
        Ok(plan) => return Some(plan),
        Err(CopyRefusal::SourceClobbered { first, writer }) => Kept::SourceClobbered { first, writer },
        Err(refusal) => Kept::Copy(refusal),
    };
    body.journal.refuse(copy, kept);
    None
}

/// Where a new `memset` or copy writes.
#[derive(Clone, Copy)]
struct Destination {
    address: Value,
    size: Value,
    align: u8,
}

impl Destination {
    fn of(body: &Body<'_>, intrinsic: Value) -> Self {
        let align = body.argument_attrs(intrinsic)[0].align;
        Self { address: body.operand(intrinsic, 0), size: body.operand(intrinsic, 2), align }
    }

    fn insert_memset(self, body: &mut Body<'_>, before: Value, byte: Value) {
        self.insert(body, before, MemoryIntrinsic::Set, byte, 0);
    }

    fn insert_copy(self, body: &mut Body<'_>, before: Value, source: &Source) {
        let from = address::offset_by(body, Position::Before(before), source.address, source.offset as i64);
        let kind = if source.may_overlap { MemoryIntrinsic::Move } else { MemoryIntrinsic::Copy };
        self.insert(body, before, kind, from, source.align);
    }

    /// The intrinsic takes the source line of `before`. It has no alias tags and no `tail` marker.
    fn insert(self, body: &mut Body<'_>, before: Value, kind: MemoryIntrinsic, from: Value, from_align: u8) {
        let operands = [self.address, from, self.size];
        let new = body.insert_memory_intrinsic(Position::Before(before), kind, operands, [self.align, from_align]);
        body.copy_metadata(new, before, |kind| kind == MetadataKind::Dbg);
    }
}
