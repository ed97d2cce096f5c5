//! `memcpyopt`: removes copies, and the stack temporaries that they pass through.

mod forward;
mod heap;
mod invariant;
mod lifetimes;
mod pieces;
mod relocate;
mod runs;
mod slots;
mod snapshot;
mod source;

use std::rc::Rc;

use memopt_ir::{FnFlags, MemoryIntrinsic, MetadataKind, Op, Position, Value};
use rustc_hash::FxHashMap;

use crate::body::Body;
use crate::facts::Known;
use crate::legality::slot::Slot;
use crate::legality::{calls, visibility};
use crate::rewrite::dead::DeadWorklist;

/// Takes the copies that are left. Each is a step of its own, since it may give an access another object.
type Phase = fn(&mut Body<'_>, &[Value], &mut Search);

pub(crate) fn run(body: &mut Body<'_>) {
    let (mut intrinsics, mut memset_blocks, mut returns_twice) = (Vec::new(), Vec::new(), false);
    let mut is_delicate = body.header().attrs.flags.any(FnFlags::SANITIZED | FnFlags::PRESPLIT_COROUTINE);
    for &block in body.dominators().rpo() {
        let mut memsets = 0;
        for inst in body.insts(block).filter(|&inst| body.op(inst) >= Op::Store) {
            if calls::is_rewritable_mem_intrinsic(body.program, body, inst) {
                intrinsics.push(inst);
            }
            returns_twice |= visibility::returns_twice(body, inst);
            is_delicate |= calls::starts_invariant(body, inst);
            memsets += usize::from(runs::repeated_byte(body, inst).is_some());
        }
        memset_blocks.extend((memsets > 1).then_some(block));
    }
    if !intrinsics.is_empty() {
        let phases: [Phase; 4] = [slots::share, heap::build_in_place, snapshot::read_originals, forward::simplify];
        let mut search = Search::default();
        for phase in &phases[if is_delicate || returns_twice { 3 } else { 0 }..] {
            let is_copy = |inst: &Value| matches!(body.known(*inst), Known::Memcpy | Known::Memmove);
            let copies: Vec<Value> = intrinsics.iter().copied().filter(is_copy).collect();
            search.run(body, *phase, &copies);
        }
        intrinsics.retain(|&inst| body.op(inst) != Op::Erased && !returns_twice);
        search.run(body, invariant::hoist, &intrinsics);
    }
    body.step_with(runs::merge, &memset_blocks);
}

/// What the phases share.
#[derive(Default)]
struct Search {
    slots: FxHashMap<Value, Option<Rc<Slot>>>,
    worklist: DeadWorklist,
    /// How many more instructions may be visited. A phase gets half of what the budget has left.
    work: u64,
}

impl Search {
    fn run(&mut self, body: &mut Body<'_>, phase: Phase, intrinsics: &[Value]) {
        let edits = body.edit_count();
        let work = body.budget.left() / 2;
        self.work = work;
        body.step_with(
            |body, (phase, intrinsics, search)| phase(body, intrinsics, search),
            (phase, intrinsics, &mut *self),
        );
        body.budget.charge(work - self.work);
        if self.work == 0 {
            body.budget.give_up();
        }
        self.worklist.sweep(body);
        if body.edit_count() != edits {
            self.slots.clear();
        }
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        self.work = self.work.saturating_sub(steps as u64);
        (self.work > 0).then_some(())
    }

    fn slot(&mut self, body: &Body<'_>, alloca: Value) -> Option<Rc<Slot>> {
        if body.op(alloca) == Op::Alloca && !self.slots.contains_key(&alloca) {
            let slot = Slot::of(body, alloca).map(Rc::new);
            self.spend(slot.as_ref().map_or(0, |slot| slot.touches.len()));
            self.slots.insert(alloca, slot);
        }
        self.slots.get(&alloca)?.clone()
    }
}

/// What an address is an offset from.
fn underlying(body: &Body<'_>, mut address: Value) -> Value {
    while body.op(address) == Op::Gep {
        address = body.operand(address, 0);
    }
    address
}

/// The number of bytes that a copy or a fill writes, if it is constant.
fn length(body: &Body<'_>, call: Value) -> Option<u64> {
    body.as_unsigned(body.operand(call, 2))?.try_into().ok()
}

/// The alignment of an address `offset` bytes from one that has `align`. Both are base-two logarithms.
fn align_after(align: u8, offset: u64) -> u8 {
    align.min(offset.trailing_zeros() as u8)
}

/// Adds a copy or a fill before `model`, at its line. It has no alias tags and no `tail` marker.
fn insert_mem_intrinsic(
    body: &mut Body<'_>,
    model: Value,
    kind: MemoryIntrinsic,
    operands: [Value; 3],
    aligns: [u8; 2],
) {
    let new = body.insert_memory_intrinsic(Position::Before(model), kind, operands, aligns);
    body.copy_metadata(new, model, |kind| kind == MetadataKind::Dbg);
}
