//! Whether a rewrite that is allowed is also worth making. A value that finds no register is stored where it is
//! made and loaded where it is used, so removing a load can add accesses.

use memopt_cfg::Block;
use memopt_ir::{Op, Type, Value};

use crate::analysis::pressure::Class;
use crate::body::Body;
use crate::facts::Target;

// These weights gave the fewest executed accesses on the benchmark's programs.

/// The spare registers above which one is spent on cheap arithmetic at a join.
const SPARE_TO_MERGE: i32 = 4;
/// What a jump costs, as a share of a load.
const JUMP_COST: f64 = 0.5;
/// What it is worth to remove a load that is [part of an update](is_update_in_place).
pub(crate) const UPDATE_WORTH: f64 = 0.25;

/// Why a rewrite does not pay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unprofitable {
    /// It saves less than it adds.
    TooLittleGain,
    /// It would pay if its value did not have to be spilled.
    NoRegister,
}

/// Whether to turn arithmetic at a join into a phi.
pub(crate) fn pays_to_merge(body: &Body<'_>, inst: Value) -> bool {
    let spare = || body.pressure().spare(body.loops(), body.block_of(inst), Class::of(body, body.ty(inst)));
    is_costly(body, inst) || spare() > SPARE_TO_MERGE
}

/// Whether computing it again costs more than a load from the stack.
pub(crate) fn is_costly(body: &Body<'_>, inst: Value) -> bool {
    match body.op(inst) {
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem => body.op(body.operand(inst, 1)) != Op::Int,
        op => matches!(op, Op::FDiv | Op::FRem | Op::Call),
    }
}

/// Whether a load or a store is half of what the target does in one instruction: changing a number in memory.
pub(crate) fn is_update_in_place(body: &Body<'_>, access: Value) -> bool {
    let is_update = |load: Value| {
        let change = body.only_user(load)?;
        let store = body.only_user(change)?;
        let is_simple = matches!(body.op(change), Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor);
        (is_simple && body.op(store) == Op::Store && body.operand(store, 1) == body.operand(load, 0)).then_some(())
    };
    let loads = match body.op(access) {
        _ if body.program.target != Target::X86_64 => &[],
        Op::Store if body.op(body.operand(access, 0)).is_binary() => body.operands(body.operand(access, 0)),
        _ => std::slice::from_ref(&access),
    };
    loads.iter().any(|&load| body.op(load) == Op::Load && is_update(load).is_some())
}

/// What it takes to carry a location's value through phis, in how often each thing happens.
#[derive(Default)]
pub(crate) struct Carry {
    /// Loads removed.
    pub saved: f64,
    /// Loads added.
    pub added: f64,
    /// Jumps added with them.
    pub jumps: f64,
    /// Values that enter a phi without a new load.
    pub fed: f64,
    is_crowded: bool,
}

impl Carry {
    /// Notes that the value needs a register at the start of a block.
    pub fn through(&mut self, body: &Body<'_>, block: Block, ty: Type) {
        let (class, loops) = (Class::of(body, ty), body.loops());
        let spare = match loops.innermost(block).filter(|&l| loops.header(l) == block) {
            Some(l) => body.pressure().spare_inside(l, class),
            None => body.pressure().spare(loops, block, class),
        };
        self.is_crowded |= spare <= 0;
    }

    pub fn check(&self) -> Result<(), Unprofitable> {
        let cost = self.added + self.jumps * JUMP_COST;
        let spills = if self.is_crowded { self.added + self.fed } else { 0.0 };
        if cost + spills < self.saved {
            return Ok(());
        }
        Err(if cost < self.saved { Unprofitable::NoRegister } else { Unprofitable::TooLittleGain })
    }
}
