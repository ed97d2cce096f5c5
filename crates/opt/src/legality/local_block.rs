//! Lists every use of a heap block whose address stays in the function's registers.
//!
//! Nothing else can reach such a block, and the program never learns where it is. So other memory can stand for it,
//! or none at all if it is not read.

use memopt_cfg::Block;
use memopt_ir::{Captures, FnFlags, ModRef, Op, Predicate, Type, Value, ValueFlags};
use rustc_hash::FxHashSet;

use super::allocator::{self, Primitive};
use super::{calls, operands};
use crate::body::{BlockRefusal, Body};
use crate::facts::Known;
use crate::facts::effects::{is_plain_access, null_is_invalid};

/// No object has an address in the first page. An empty `Vec` points there.
const FIRST_PAGE: u64 = 4096;
/// A program may ask for a larger block just to see whether there is room for it.
pub(super) const MOST_BYTES_TAKEN_TO_FIT: u64 = 1 << 16;

/// An operand through which an instruction reads the block.
#[derive(Clone, Copy)]
pub(crate) struct Read {
    pub inst: Value,
    pub operand: usize,
}

pub(crate) struct LocalBlock {
    pub allocation: Value,
    /// The offsets, phis and selects that may be an address in it, as pointers or as integers.
    pub derived: Vec<Value>,
    /// The blocks in which, or on leaving which, one of those may be given no object instead.
    pub emptied_in: Vec<Block>,
    /// The differences of two of its addresses. If only one points to no object, such a difference is an address.
    pub lengths: Vec<Value>,
    pub reads: Vec<Read>,
    /// Stores and memory intrinsics.
    pub writes: Vec<Value>,
    pub frees: Vec<Value>,
    /// The tests of whether the allocation failed.
    pub null_tests: Vec<Value>,
    /// Whether the program may see that it did, by those or by another comparison, or by an exception.
    pub may_show_failure: bool,
}

impl LocalBlock {
    pub fn of(body: &Body<'_>, allocation: Value) -> Result<Self, BlockRefusal> {
        let primitive = allocator::primitive(body, allocation);
        let is_new = matches!(primitive, Some(Primitive::Malloc | Primitive::Calloc | Primitive::New));
        let is_sanitized = body.header().attrs.flags.any(FnFlags::SANITIZED);
        BlockRefusal::NotBuiltin.unless(is_new && !is_sanitized && null_is_invalid(body, Type::PTR))?;

        let mut block = Self {
            allocation,
            derived: Vec::new(),
            emptied_in: Vec::new(),
            lengths: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
            frees: Vec::new(),
            null_tests: Vec::new(),
            may_show_failure: primitive == Some(Primitive::New),
        };
        let mut addresses = FxHashSet::from_iter([allocation]);
        let mut pending = vec![allocation];
        let mut comparisons = Vec::new();
        while let Some(address) = pending.pop() {
            let is_pointer = body.ty(address) == Type::PTR;
            for used in body.uses(address) {
                let user = used.user;
                match body.op(user) {
                    _ if derives_address(body, user) => {
                        if addresses.insert(user) {
                            block.derived.push(user);
                            pending.push(user);
                        }
                    }
                    Op::Sub => block.lengths.push(user),
                    _ if !is_pointer => return Err(BlockRefusal::Escapes),
                    Op::ICmp if is_null_test(body, user, allocation) => block.null_tests.push(user),
                    Op::ICmp => comparisons.push(user),
                    _ => block.add_access(body, user, used.index)?,
                }
            }
        }
        for &inst in &block.derived {
            let inputs = body.operands(inst).iter().enumerate();
            for (index, &input) in inputs.filter(|&(index, _)| is_address_operand(body, inst, index)) {
                if addresses.contains(&input) {
                    continue;
                }
                BlockRefusal::Mixed.unless(points_to_no_object(body, input))?;
                let is_phi = body.op(inst) == Op::Phi;
                block.emptied_in.push(if is_phi { body.incoming_blocks(inst)[index] } else { body.block_of(inst) });
            }
            // An address that is used as an index could lead anywhere.
            let mut indices = body.operands(inst).iter().skip(1).filter(|_| body.op(inst) == Op::Gep);
            BlockRefusal::Escapes.unless(!indices.any(|index| addresses.contains(index)))?;
        }
        let is_own = |&operand: &Value| addresses.contains(&operand) || points_to_no_object(body, operand);
        BlockRefusal::Escapes.unless(comparisons.iter().all(|&inst| body.operands(inst).iter().all(is_own)))?;
        let has_constant = |&inst: &Value| !body.operands(inst).iter().all(|operand| addresses.contains(operand));
        block.may_show_failure |= !block.null_tests.is_empty() || comparisons.iter().any(has_constant);
        let is_length = |&inst: &Value| body.operands(inst).iter().all(|operand| addresses.contains(operand));
        BlockRefusal::Escapes.unless(block.lengths.iter().all(is_length))?;
        BlockRefusal::UsedOutOfTurn.unless(!block.is_carried_round_to(body, allocation))?;
        // Such a program may be using up memory on purpose.
        BlockRefusal::NeverFreed.unless(!block.frees.is_empty())?;
        Ok(block)
    }

    /// The block, if it can go with its writes and nothing in its place.
    pub fn unread(body: &Body<'_>, allocation: Value) -> Result<Self, BlockRefusal> {
        let size = body.program.object_size(body, allocation);
        BlockRefusal::MayFail.unless(size.is_some_and(|size| size <= MOST_BYTES_TAKEN_TO_FIT))?;
        let block = Self::of(body, allocation)?;
        BlockRefusal::IsRead.unless(block.reads.is_empty())?;
        BlockRefusal::Escapes.unless(block.lengths.is_empty() || block.emptied_in.is_empty())?;
        Ok(block)
    }

    /// Whether a phi may bring an address from an earlier iteration to an instruction.
    pub fn is_carried_round_to(&self, body: &Body<'_>, inst: Value) -> bool {
        self.derived.iter().any(|&address| body.op(address) == Op::Phi && body.is_available(address, inst))
    }

    fn add_access(&mut self, body: &Body<'_>, inst: Value, operand: usize) -> Result<(), BlockRefusal> {
        let is_write = match body.op(inst) {
            Op::Load if is_plain_access(body, inst) => false,
            Op::Store if is_plain_access(body, inst) && operand == 1 => true,
            Op::Call if calls::is_rewritable_mem_intrinsic(body.program, body, inst) => operand == 0,
            Op::Call if is_library_read(body, inst, operand) => false,
            _ if allocator::primitive(body, inst) == Some(Primitive::Free) => {
                self.frees.push(inst);
                return Ok(());
            }
            _ => return Err(BlockRefusal::Escapes),
        };
        if is_write {
            self.writes.push(inst);
        } else {
            self.reads.push(Read { inst, operand });
        }
        Ok(())
    }
}

/// Whether an instruction that uses an address gives another in the same object.
fn derives_address(body: &Body<'_>, inst: Value) -> bool {
    let keeps_all_bits = matches!(body.ty(inst), Type::PTR | Type::I64);
    match body.op(inst) {
        Op::Gep | Op::Phi | Op::Select | Op::PtrToInt => keeps_all_bits,
        Op::Add => body.op(body.operand(inst, 1)) == Op::Int,
        _ => false,
    }
}

/// Whether an instruction that [derives an address](derives_address) may take it from this operand.
fn is_address_operand(body: &Body<'_>, inst: Value, index: usize) -> bool {
    match body.op(inst) {
        Op::Phi => true,
        Op::Select => index > 0,
        _ => index == 0,
    }
}

fn is_null_test(body: &Body<'_>, comparison: Value, allocation: Value) -> bool {
    matches!(body.predicate(comparison), Predicate::EQ | Predicate::NE)
        && body.operand(comparison, 0) == allocation
        && body.op(body.operand(comparison, 1)) == Op::Zero
}

/// Whether it is what an empty container has for its start or its end.
fn points_to_no_object(body: &Body<'_>, pointer: Value) -> bool {
    match body.op(pointer) {
        Op::Zero | Op::Undef | Op::Poison => true,
        Op::Gep => body.op(body.operand(pointer, 0)) == Op::Zero,
        _ => body.as_fixed_address(pointer).is_some_and(|address| address < FIRST_PAGE),
    }
}

/// Whether a function of the C library only reads through an argument. Other callees may count on the alignment of a
/// heap block, or read it at a type that the original does not have.
fn is_library_read(body: &Body<'_>, call: Value, operand: usize) -> bool {
    let is_plain_call = !body.call(call).is_intrinsic && !operands::must_keep_operands(body, call);
    if !is_plain_call || operand >= body.call_arguments(call).len() || body.known(call) != Known::Nothing {
        return false;
    }
    let attrs = body.program.argument_attrs(body, call, operand);
    body.program.is_library_call(body, call)
        && attrs.access == ModRef::READ
        && attrs.captures == Captures::NONE
        && !attrs.flags.any(ValueFlags::ALLOCPTR | ValueFlags::RETURNED)
}
