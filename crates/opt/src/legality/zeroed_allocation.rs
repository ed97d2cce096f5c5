//! Whether a `malloc` that is then cleared may become a `calloc`.
//!
//! The block's contents are undefined until the `memset`, so they may as well be zero, provided that nothing writes
//! them in between. The harder question is whether the program has a `calloc` that goes with its `malloc` and `free`.

use memopt_ir::{FnFlags, GlobalKind, Op, Value};

use super::allocator::{self, Provider};
use super::calls;
use crate::body::Body;
use crate::facts::{Known, Target};

/// The `malloc` whose whole block this instruction clears, with nothing written there before.
pub(crate) fn cleared_malloc(body: &mut Body<'_>, memset: Value) -> Option<Value> {
    if body.known(memset) != Known::Memset || !calls::is_rewritable_mem_intrinsic(body.program, body, memset) {
        return None;
    }
    let [malloc, byte, length] = [0, 1, 2].map(|index| body.operand(memset, index));
    let is_malloc = body.op(malloc) == Op::Call
        && body.known(malloc) == Known::Allocate
        && body.call(malloc).callee.is_some_and(|callee| body.module().global(callee).name() == b"malloc");
    if !is_malloc || body.as_unsigned(byte) != Some(0) || body.call_arguments(malloc) != [length] {
        return None;
    }
    if !may_call_calloc(body, malloc) || !body.has_access(malloc) {
        return None;
    }
    let block = body.location(memset).untyped();
    body.clobber_since(malloc, body.state_before(memset), block).is_none().then_some(malloc)
}

fn may_call_calloc(body: &Body<'_>, malloc: Value) -> bool {
    let call = body.call(malloc);
    let own_flags = body.header().attrs.flags;
    // A sanitizer tells memory that was written from memory that came zeroed.
    let is_forbidden = own_flags.any(FnFlags::NO_BUILTINS | FnFlags::SANITIZED)
        || call.attrs.flags.has(FnFlags::NOBUILTIN)
        || call.is_must_tail
        || super::operands::must_keep_operands(body, malloc);
    // The program's `calloc` may be this function, or call it.
    let may_be_allocator = own_flags.any(FnFlags::ALLOC | FnFlags::REALLOC)
        || memchr::memmem::find(body.header().name(), b"calloc").is_some();
    // A program may replace `malloc` and `free` alone.
    !is_forbidden
        && !may_be_allocator
        && has_calloc(body, malloc)
        && allocator::provider(body.program) == Provider::System
}

fn has_calloc(body: &Body<'_>, malloc: Value) -> bool {
    let module = body.module();
    let size_type = body.ty(body.operand(malloc, 0));
    match module.find_global(b"calloc").map(|id| module.global(id)) {
        Some(calloc) => {
            calloc.kind == GlobalKind::Function
                && calloc.ty == body.ty(malloc)
                && calloc.parameters.iter().map(|parameter| parameter.ty).eq([size_type; 2])
        }
        // The runtime of a GPU has only `malloc` and `free`.
        None => match body.program.target {
            Target::Nvptx => false,
            Target::Generic => module.triple().is_empty(),
            Target::X86_64 | Target::AArch64 | Target::RiscV => true,
        },
    }
}
