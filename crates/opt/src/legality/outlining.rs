//! Outlining: whether a function's code may run in another function, and what header that one must have.

use memopt_ir::{Attribute, FnFlags, Function, Header, LinkageType, Op, Symbol, UnnamedAddr, Value, ValueFlags};

use super::calls;
use crate::facts::{Known, Program};

/// Attributes that say how to compile the code, and so go with it.
const INHERITED: &[&str] = &[
    "denormal_fpenv",
    "hot",
    "mustprogress",
    "noimplicitfloat",
    "noredzone",
    "nounwind",
    "null_pointer_is_valid",
    "ssp",
    "sspreq",
    "sspstrong",
    "uwtable",
    "vscale_range",
    "approx-func-fp-math",
    "branch-target-enforcement",
    "denormal-fp-math",
    "denormal-fp-math-f32",
    "frame-pointer",
    "guarded-control-stack",
    "min-legal-vector-width",
    "no-builtins",
    "no-infs-fp-math",
    "no-jump-tables",
    "no-nans-fp-math",
    "no-signed-zeros-fp-math",
    "no-trapping-math",
    "prefer-vector-width",
    "probe-stack",
    "sign-return-address",
    "sign-return-address-key",
    "stack-protector-buffer-size",
    "target-cpu",
    "target-features",
    "tune-cpu",
    "unsafe-fp-math",
];
/// Those that describe a call of the whole function.
const DROPPED: &[&str] = &[
    "allockind",
    "allocsize",
    "inlinehint",
    "memory",
    "nocallback",
    "nofree",
    "noinline",
    "nonlazybind",
    "norecurse",
    "nosync",
    "speculatable",
    "willreturn",
    "alloc-family",
    "alloc-variant-zeroed",
];

/// Intrinsics that mean something else in another frame, by the starts of their names.
const FRAME_INTRINSICS: &[&str] = &[
    "llvm.addressofreturnaddress",
    "llvm.call.",
    "llvm.coro.",
    "llvm.eh.dwarf",
    "llvm.eh.return",
    "llvm.eh.sjlj",
    "llvm.eh.unwind",
    "llvm.frameaddress",
    "llvm.gc",
    "llvm.local",
    "llvm.pseudoprobe",
    "llvm.read_",
    "llvm.returnaddress",
    "llvm.sponentry",
    "llvm.stack",
    "llvm.swift.",
    "llvm.write_",
    "llvm.experimental.stackmap",
    "llvm.experimental.patchpoint",
];

/// Whether the function has no parameter that lives in its frame, and no sanitizer that describes the frame.
pub(crate) fn has_plain_frame(f: &Function<'_>) -> bool {
    let header = f.header();
    let is_in_frame = ValueFlags::BYVAL | ValueFlags::PINNED | ValueFlags::UNKNOWN;
    !header.variadic
        && !header.attrs.flags.any(FnFlags::SANITIZED)
        && !header.parameters.iter().any(|parameter| parameter.attrs.flags.any(is_in_frame))
}

/// Whether an instruction means the same when it is copied to another function.
pub(crate) fn may_change_frame(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
    match f.op(inst) {
        Op::Alloca => f.block_of(inst) == f.entry() && f.operands(inst).iter().all(|&count| f.op(count) == Op::Int),
        op if op.is_call() => {
            let may_need_frame = matches!(program.known(f, inst), Known::Nothing | Known::RestoreStack);
            let name = intrinsic_name(f, inst);
            let needs_frame = may_need_frame && FRAME_INTRINSICS.iter().any(|start| name.starts_with(start.as_bytes()));
            !needs_frame && !f.call(inst).is_must_tail && calls::may_be_duplicated(program, f, inst)
        }
        _ => true,
    }
}

/// Each function numbers the types that it catches, so such a number must be taken where the landing pad is.
pub(crate) fn must_follow_landing_pads(f: &Function<'_>, call: Value) -> bool {
    intrinsic_name(f, call).starts_with(b"llvm.eh.typeid.for")
}

/// Empty if the callee is no intrinsic.
fn intrinsic_name<'m>(f: &Function<'m>, call: Value) -> &'m [u8] {
    let call = f.call(call);
    call.callee.filter(|_| call.is_intrinsic).map_or(b"", |callee| f.module().global(callee).name())
}

/// The header for code that is outlined from a function and returns in its place. It needs a name and parameters.
///
/// None if the function's header has anything that another function could not take over, or that memopt does not know.
pub(crate) fn outlined_signature(original: &Header) -> Option<Header> {
    let properties = &original.properties;
    // Inside a comdat, the linker could discard an outlined function that an inlined copy of the original still calls.
    // Outside it, the program would keep one from every object.
    let is_ordinary_symbol = properties.comdat.is_none()
        && properties.linkage != LinkageType::AvailableExternally
        && !properties.name.bytes().is_empty()
        && properties.partition.is_none()
        && properties.address_space.is_none();
    let has_ordinary_code = original.gc.is_none() && original.prefix.is_none() && original.prologue.is_none();
    let has_ordinary_calls = matches!(original.convention.as_deref(), None | Some("ccc" | "fastcc"))
        && !original.result_attributes.iter().any(|attribute| attribute.is("inreg"))
        && !original
            .parameters
            .iter()
            .flat_map(|parameter| &parameter.attributes)
            .any(|attribute| attribute.is("sret"));
    let is_known = |attribute| is_inherited(attribute) || is_among(attribute, DROPPED);
    if !(is_ordinary_symbol && has_ordinary_code && has_ordinary_calls && properties.attributes.iter().all(is_known)) {
        return None;
    }

    let mut outlined = Header::new(Symbol::new(""), original.result, []);
    outlined.convention.clone_from(&original.convention);
    outlined.personality.clone_from(&original.personality);
    let is_extension = |attribute: &&Attribute| attribute.is("zeroext") || attribute.is("signext");
    outlined.result_attributes = original.result_attributes.iter().filter(is_extension).cloned().collect();
    let own = &mut outlined.properties;
    own.linkage = LinkageType::Internal;
    own.unnamed_addr = Some(UnnamedAddr::Global);
    own.section.clone_from(&properties.section);
    own.attributes.push(Attribute::flag("noinline"));
    own.attributes.extend(properties.attributes.iter().filter(|attribute| is_inherited(attribute)).cloned());
    own.attachments.extend(properties.attachments.iter().filter(|attachment| attachment.kind == "dbg").cloned());
    Some(outlined)
}

fn is_among(attribute: &Attribute, names: &[&str]) -> bool {
    names.iter().any(|name| name.as_bytes() == attribute.name())
}

fn is_inherited(attribute: &Attribute) -> bool {
    is_among(attribute, INHERITED) || attribute.name().starts_with(b"no-builtin-")
}
