//! The functions of the standard allocators, and whether a program can tell that a call of one was left out.

use memopt_ir::{Bundles, FnFlags, Function, GlobalFlags, GlobalId, Module, Op, Type, Value};

use crate::facts::{Program, Target, fast_heap};

/// The base-two logarithm of the alignment that `malloc` and `new` give on 64-bit targets.
pub(crate) const ALIGN: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Primitive {
    Malloc,
    Calloc,
    /// `operator new` or `new[]`, from an expression that lets the compiler leave it out.
    New,
    /// libstdc++'s `basic_string::_M_create(size_t &capacity, 0)`, which is `operator new(capacity + 1)`.
    CreateString,
    Realloc,
    /// `free` or `operator delete`.
    Free,
}

struct Signature {
    name: &'static str,
    primitive: Primitive,
    parameters: &'static [Type],
}

const fn signature(name: &'static str, primitive: Primitive, parameters: &'static [Type]) -> Signature {
    Signature { name, primitive, parameters }
}

const SIGNATURES: [Signature; 11] = [
    signature("malloc", Primitive::Malloc, &[Type::I64]),
    signature("calloc", Primitive::Calloc, &[Type::I64, Type::I64]),
    signature("realloc", Primitive::Realloc, &[Type::PTR, Type::I64]),
    signature("free", Primitive::Free, &[Type::PTR]),
    signature("_Znwm", Primitive::New, &[Type::I64]),
    signature("_Znam", Primitive::New, &[Type::I64]),
    signature("_ZdlPv", Primitive::Free, &[Type::PTR]),
    signature("_ZdaPv", Primitive::Free, &[Type::PTR]),
    signature("_ZdlPvm", Primitive::Free, &[Type::PTR, Type::I64]),
    signature("_ZdaPvm", Primitive::Free, &[Type::PTR, Type::I64]),
    signature(
        "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_createERmm",
        Primitive::CreateString,
        &[Type::PTR, Type::PTR, Type::I64],
    ),
];

/// A program that names one of these looks inside its allocator.
pub const INSPECTORS: [&str; 15] = [
    "malloc_usable_size",
    "malloc_size",
    "_msize",
    "mallinfo",
    "mallinfo2",
    "malloc_info",
    "malloc_stats",
    "mallctl",
    "mtrace",
    "mprobe",
    "__malloc_hook",
    "__free_hook",
    "__libc_malloc",
    "mi_usable_size",
    "tc_malloc_size",
];

/// The functions that a program defines if it has its own allocator.
pub fn replaceable_functions() -> impl Iterator<Item = &'static str> {
    // A program may have its own instance of the string template.
    SIGNATURES.iter().filter(|signature| signature.primitive != Primitive::CreateString).map(|signature| signature.name)
}

/// Whose allocator the program has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Provider {
    /// The system's, and the program does not look inside it.
    System,
    /// Another input of the link may define or wrap it.
    Unseen,
    /// The module defines it, wraps it or looks inside it.
    Module,
}

pub(crate) fn provider(program: &Program<'_>) -> Provider {
    let module = program.module;
    let find = |name: &str| module.find_global(name.as_bytes());
    let any_has = |flag| replaceable_functions().filter_map(find).any(|id| module.global(id).flags.has(flag));
    let is_wrapped = |signature: &Signature| {
        ["__wrap_", "__real_"].iter().any(|prefix| find(&format!("{prefix}{}", signature.name)).is_some())
    };
    let is_inspected = INSPECTORS.iter().any(|name| find(name).is_some());
    if any_has(GlobalFlags::DEFINED) || SIGNATURES.iter().any(is_wrapped) || is_inspected {
        return Provider::Module;
    }
    // A linker marks a declaration `dso_local` if one of its other inputs has the definition. The fast heap is such
    // an input, and it is linked only if there is no other.
    let is_linked_in = any_has(GlobalFlags::DSO_LOCAL) && fast_heap::cache(module).is_none();
    let may_be_replaced = is_linked_in || program.link.hides_allocator(module);
    if may_be_replaced { Provider::Unseen } else { Provider::System }
}

/// Whether the program cannot tell that a block was neither allocated nor freed.
pub(crate) fn may_omit_calls(program: &Program<'_>) -> bool {
    let is_known_target = matches!(program.target, Target::X86_64 | Target::AArch64 | Target::RiscV);
    if !is_known_target && !program.module.triple().is_empty() {
        return false;
    }
    match provider(program) {
        Provider::System => true,
        // Rust replaces `__rust_alloc` instead, which is no primitive: the calls of `malloc` appear once link-time
        // optimization has brought in the program's global allocator.
        Provider::Unseen => program.is_rust(),
        Provider::Module => false,
    }
}

/// Whether the module names a function that frees blocks.
pub(crate) fn frees_blocks(module: &Module<'_>) -> bool {
    let mut frees = SIGNATURES.iter().filter(|signature| signature.primitive == Primitive::Free);
    frees.any(|signature| module.find_global(signature.name.as_bytes()).is_some())
}

/// The primitive that a global declares.
pub(crate) fn primitive_named(module: &Module<'_>, id: GlobalId) -> Option<Primitive> {
    let global = module.global(id);
    if global.flags.has(GlobalFlags::DEFINED) {
        return None;
    }
    let name = global.name();
    let signature = SIGNATURES.iter().find(|signature| signature.name.as_bytes() == name)?;
    let result = if signature.primitive == Primitive::Free { Type::VOID } else { Type::PTR };
    let fits = global.parameters.iter().map(|parameter| parameter.ty).eq(signature.parameters.iter().copied());
    (fits && global.ty == result).then_some(signature.primitive)
}

/// What an instruction is, if it is a call that may be left out in a program that [cannot tell](may_omit_calls).
pub(crate) fn primitive(f: &Function<'_>, inst: Value) -> Option<Primitive> {
    let call = matches!(f.op(inst), Op::Call | Op::Invoke).then(|| f.call(inst))?;
    let callee = call.callee?;
    let primitive = primitive_named(f.module(), callee)?;
    let is_operator = f.module().global(callee).name().starts_with(b"_Z") && primitive != Primitive::CreateString;
    let is_builtin =
        call.attrs.flags.has(FnFlags::BUILTIN) || !(is_operator || call.attrs.flags.has(FnFlags::NOBUILTIN));
    let is_plain = call.bundles == Bundles::None && !call.is_must_tail && call.result.align <= ALIGN;
    // With an old capacity, the string rounds the new one up.
    let is_exact = primitive != Primitive::CreateString || f.as_unsigned(f.operand(inst, 2)) == Some(0);
    let is_allowed = !f.header().attrs.flags.has(FnFlags::NO_BUILTINS);
    (is_builtin && is_plain && is_exact && is_allowed).then_some(primitive)
}
