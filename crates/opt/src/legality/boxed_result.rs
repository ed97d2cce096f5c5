//! Whether the block of a Rust `Box::new(make())` may be allocated before `make`, whatever `make` does.
//!
//! `make` must not be able to tell. So the allocator must be the system's: a `#[global_allocator]` may count its
//! calls, or wait for something that `make` does. The rewrite hides the rest, which is `errno`, a failure to
//! allocate, and unwinding. The slot stays in the frame, so a recursion holds no more than twice its stack in blocks.

use memchr::memmem;
use memopt_ir::{FnFlags, GlobalFlags, GlobalId, Module, Op, Value, ValueFlags};

use super::allocator::{self, Primitive};
use super::early_allocation::{is_rust_allocator_check, place_in_block};
use super::result_slot::ResultSlot;
use super::slot::align_after;
use crate::body::{Body, CopyRefusal};
use crate::facts::{effects, fast_heap};

/// Returns the address of `errno`, in glibc and in musl.
pub(crate) const ERRNO_LOCATION: &[u8] = b"__errno_location";

/// How the block is freed if the builder unwinds.
pub(crate) struct Release {
    pub function: Vec<u8>,
    /// The arguments after the block.
    pub layout: Vec<Value>,
}

/// Where the block can be freed if the builder unwinds.
#[derive(Clone, Copy)]
pub(crate) enum Unwinding {
    Never,
    /// The builder is an `invoke`.
    ToOwnPad,
    /// The builder needs a pad, and so the function needs a personality. This is the one to use if it has none.
    ToCaller {
        personality: GlobalId,
    },
}

pub(crate) struct BoxedResult {
    pub result: ResultSlot,
    pub allocation: Value,
    /// Where in the block the result starts.
    pub offset: u64,
    pub release: Release,
    pub unwinding: Unwinding,
}

impl BoxedResult {
    /// Checks a copy from a slot to the block that `allocation` returns.
    pub fn check(body: &mut Body<'_>, copy: Value, allocation: Value) -> Result<Self, CopyRefusal> {
        let result = ResultSlot::of(body, copy)?;
        let release = system_release(body, allocation).ok_or(CopyRefusal::AllocatorMayNotice)?;
        CopyRefusal::AllocatorMayNotice.unless(can_save_errno(body.module()))?;
        CopyRefusal::AllocationBlocked(allocation).unless(can_try_early(body, allocation))?;
        check_allocation_follows(body, &result, allocation)?;

        let offset = place_in_block(body, copy, allocation, &result.slot, 0).ok_or(CopyRefusal::PartialCopy)?;
        let fills_half = body.program.object_size(body, allocation).is_some_and(|size| size / 2 <= result.slot.extent);
        CopyRefusal::Unprofitable.unless(fills_half)?;
        let is_malloc = allocator::primitive(body, allocation).is_some();
        let block_align = if is_malloc { allocator::ALIGN } else { body.call(allocation).result.align };
        result.slot.check_alignment(body, &result.built, align_after(block_align, offset))?;

        let destination = body.location(copy).untyped();
        if body.clobber_since(allocation, body.state_before(copy), destination).is_some() {
            return Err(CopyRefusal::Interferes(body.witness().unwrap_or(copy)));
        }
        let builder = result.builder();
        let unwinding = unwinding(body, builder).ok_or(CopyRefusal::AllocationBlocked(builder))?;
        Ok(Self { result, allocation, offset, release, unwinding })
    }
}

/// What undoes the allocation, if that is sure to be made by the system's allocator.
fn system_release(body: &Body<'_>, allocation: Value) -> Option<Release> {
    if !allocator::may_omit_calls(body.program) {
        return None;
    }
    if allocator::primitive(body, allocation) == Some(Primitive::Malloc) {
        return Some(Release { function: b"free".to_vec(), layout: Vec::new() });
    }
    let module = body.module();
    let name = module.global(body.call(allocation).callee?).name();
    let function = [name.strip_suffix(b"12___rust_alloc")?, b"14___rust_dealloc"].concat();
    let is_system = fast_heap::rust_uses_malloc(module) && !defines(module, name) && !defines(module, &function);
    is_system.then(|| Release { function, layout: body.call_arguments(allocation).to_vec() })
}

fn defines(module: &Module<'_>, name: &[u8]) -> bool {
    module.find_global(name).is_some_and(|id| module.global(id).flags.has(GlobalFlags::DEFINED))
}

fn can_save_errno(module: &Module<'_>) -> bool {
    let is_for = |system: &str| memmem::find(module.triple(), system.as_bytes()).is_some();
    (is_for("-linux-gnu") || is_for("-linux-musl")) && !defines(module, ERRNO_LOCATION)
}

/// Whether the same call can be made anywhere, and shows a failure by its result.
fn can_try_early(body: &Body<'_>, allocation: Value) -> bool {
    let promised = body.call(allocation).result;
    body.call_arguments(allocation).iter().all(|&argument| body.op(argument) == Op::Int)
        && !effects::may_unwind(body.program, body, allocation)
        && !promised.flags.has(ValueFlags::NONNULL)
        && promised.dereferenceable == 0
        && body.has_access(allocation)
}

/// Checks that the allocation runs whenever the builder returns, and only then. Any other way would leak the block.
fn check_allocation_follows(body: &Body<'_>, result: &ResultSlot, allocation: Value) -> Result<(), CopyRefusal> {
    let mut last = result.builder();
    for inst in result.sequel(body) {
        if inst == allocation {
            return Ok(());
        }
        let goes_on =
            is_rust_allocator_check(body, inst) || !effects::may_not_transfer_execution(body.program, body, inst);
        CopyRefusal::AllocationBlocked(inst).unless(goes_on)?;
        last = inst;
    }
    Err(CopyRefusal::AllocationBlocked(last))
}

/// None if there can be no place to free the block.
fn unwinding(body: &Body<'_>, builder: Value) -> Option<Unwinding> {
    if body.op(builder) == Op::Invoke {
        return Some(Unwinding::ToOwnPad);
    }
    if !effects::may_unwind(body.program, body, builder) || body.header().attrs.flags.has(FnFlags::NOUNWIND) {
        return Some(Unwinding::Never);
    }
    body.module().find_global(b"rust_eh_personality").map(|personality| Unwinding::ToCaller { personality })
}
