//! Lets `make` in a Rust `Box::new(make())` write its result into the block, even if it is unknown or may unwind.
//!
//! ```text
//!                                      %early = malloc(4096)          ; errno is put back
//! call void @make(ptr %tmp)            invoke void @make(ptr (%early ? %early : %tmp))
//!                                 =>       on unwinding: free(%early)
//! %box = malloc(4096)                  %box = %early ? %early : malloc(4096)
//! memcpy(%box, %tmp, 4096)             if (!%early) memcpy(%box, %tmp, 4096)
//! ```
//!
//! Sound because only the system's allocator knows of the early block, as [`BoxedResult::check`] makes sure. If there
//! is no memory for it, everything happens as it did before.

use memopt_cfg::{Block, Graph};
use memopt_ir::{
    Attribute, CallSite, Constant, Function, GlobalId, Header, MetadataKind, Op, Position, Predicate, Symbol, Type,
    TypeKind, Value,
};

use super::{Context, accept, results};
use crate::body::Body;
use crate::facts::Known;
use crate::legality::boxed_result::{BoxedResult, ERRNO_LOCATION, Release, Unwinding};
use crate::legality::merge;
use crate::legality::slot::base_pointer;
use crate::rewrite::address;
use crate::rewrite::bypass::Bypass;

/// The fewest bytes whose copy costs clearly more than saving `errno`.
const LEAST_BYTES: u64 = 256;

pub(super) fn build_in_early_block(body: &mut Body<'_>, copies: &[Value], _: &mut Context) {
    for copy in results::candidates(body, copies, LEAST_BYTES, |body, copy| allocation_for(body, copy).is_some()) {
        let Some(allocation) = allocation_for(body, copy) else { continue };
        let verdict = BoxedResult::check(body, copy, allocation);
        if let Some(boxed) = accept(body, copy, verdict)
            && body.permit("results built in a box", copy)
        {
            apply(body, &boxed);
        }
    }
}

fn allocation_for(body: &Body<'_>, copy: Value) -> Option<Value> {
    let base = base_pointer(body, body.operand(copy, 0));
    (body.op(base) == Op::Call && body.known(base) == Known::Allocate).then_some(base)
}

fn apply(body: &mut Body<'_>, boxed: &BoxedResult) {
    let builder = boxed.result.builder();
    let here = Position::Before(builder);
    let early = body.insert_copy(here, boxed.allocation);
    merge::redirect(body, early);
    preserve_errno(body.function_mut(), early, builder);
    let null = body.zero(Type::PTR);
    let has_failed = body.insert_compare(here, Predicate::EQ, early, null);
    let has_succeeded = body.insert_compare(here, Predicate::NE, early, null);
    let home = address::offset_by(body, here, early, boxed.offset as i64);
    results::redirect(body, &boxed.result, home, has_failed);

    let f = body.function_mut();
    let bypass = Bypass::open(f, boxed.allocation);
    let skipped = bypass.branch(f, has_succeeded);
    f.append_branch(skipped, None, &[bypass.join]);
    bypass.merge(f, &[(early, skipped)]);

    let invoke = match boxed.unwinding {
        Unwinding::Never => return,
        Unwinding::ToOwnPad => builder,
        Unwinding::ToCaller { personality } => add_cleanup_pad(f, builder, personality),
    };
    release_on_unwind(body, invoke, early, &boxed.release);
}

/// Loads `errno` before a call, and stores it back before `next`.
fn preserve_errno(f: &mut Function<'_>, call: Value, next: Value) {
    let errno = call_library(f, call, ERRNO_LOCATION, Type::PTR, &[]);
    let saved = f.insert(Position::Before(call), Op::Load, Type::I32, &[errno]);
    f.insert(Position::Before(next), Op::Store, Type::VOID, &[saved, errno]);
}

/// Calls a function that the module does not define, and that is sure to return.
fn call_library(f: &mut Function<'_>, before: Value, name: &[u8], result: Type, arguments: &[Value]) -> Value {
    let header = Header::new(Symbol::new(name), result, arguments.iter().map(|&argument| f.ty(argument)));
    let callee = f.declare(&header).expect("the module does not define it");
    let mut site = CallSite::new(callee, result, arguments);
    site.attributes = vec![Attribute::flag("nounwind"), Attribute::flag("willreturn")];
    f.insert_call(Position::Before(before), site)
}

/// Turns a call into an `invoke`, which it returns, with a pad that only goes on unwinding.
fn add_cleanup_pad(f: &mut Function<'_>, call: Value, personality: GlobalId) -> Value {
    let mut header = f.read_header().expect("rustc writes no header that cannot be read");
    if header.personality.is_none() {
        header.personality = Some(Constant::address(f.module().symbol(personality)));
        f.set_header(header);
    }
    let block = f.block_of(call);
    let normal = f.split_block(f.next(call).expect("a call ends no block"));
    let pad = f.add_block(block);
    let exception = TypeKind::Struct { name: b"", fields: [Type::PTR, Type::I32].into(), packed: false };
    let exception = f.types_mut().intern(exception);
    let landing = f.insert(Position::End(pad), Op::LandingPad, exception, &[]);
    f.insert(Position::End(pad), Op::Resume, Type::VOID, &[landing]);

    let mut site = f.call_site(call).expect("rustc writes no call that cannot be read");
    site.tail = None;
    let invoke = f.insert_invoke(Position::End(block), site);
    f.set_successors(block, &[normal, pad]);
    f.copy_metadata(invoke, call, |kind| kind == MetadataKind::Dbg);
    f.replace_and_erase(call, invoke);
    invoke
}

/// Frees the block first thing in the pad of `invoke`, if the exception comes from there and the block is not null.
fn release_on_unwind(body: &mut Body<'_>, invoke: Value, block: Value, release: &Release) {
    let f = body.function_mut();
    let thrower = f.block_of(invoke);
    let pad = f.successors(thrower)[1];
    let null = f.zero(Type::PTR);
    let input = |&from: &Block| (if from == thrower { block } else { null }, from);
    let inputs: Vec<_> = f.predecessors(pad).iter().map(input).collect();
    let owned = if inputs.len() == 1 { block } else { f.insert_phi(pad, Type::PTR, &inputs) };
    let first = f.insertion_point(pad).expect("Rust's pads on Linux are landing pads");
    let is_owned = f.insert_compare(Position::Before(first), Predicate::NE, owned, null);
    let call = call_library(f, first, &release.function, Type::VOID, &[&[owned], &release.layout[..]].concat());
    body.guard(call, is_owned);
}
