//! The functions of the standard allocators, and whether a program can tell that a call of one was left out.

use memchr::memmem;
use memopt_ir::{Bundles, FnFlags, Function, GlobalFlags, GlobalId, MetadataOperand, Module, Op, Type, Value};

use crate::facts::{Link, Target};

/// The base-two logarithm of the alignment that `malloc` and `new` give on 64-bit targets.
pub(super) const ALIGN: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Primitive {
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
const INSPECTORS: [&str; 15] = [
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

/// Whether the module frees blocks, and the program is sure to have no allocator of its own that would miss a call.
pub(super) fn is_standard(module: &Module<'_>, link: Link) -> bool {
    let find = |name: &str| module.find_global(name.as_bytes());
    let is_rust = language(module) == Language::Rust;
    // A linker marks a declaration `dso_local` if one of its other inputs has the definition.
    let defined_here = if is_rust { GlobalFlags::DEFINED } else { GlobalFlags::DEFINED | GlobalFlags::DSO_LOCAL };
    let is_replaced = |signature: &Signature| {
        let is_defined = find(signature.name).is_some_and(|id| module.global(id).flags.any(defined_here));
        // A program may have its own instance of the string template.
        (is_defined && signature.primitive != Primitive::CreateString)
            || ["__wrap_", "__real_"].iter().any(|prefix| find(&format!("{prefix}{}", signature.name)).is_some())
    };
    let is_known_target = matches!(Target::of(module.triple()), Target::X86_64 | Target::AArch64 | Target::RiscV);
    (is_known_target || module.triple().is_empty())
        && SIGNATURES.iter().any(|signature| signature.primitive == Primitive::Free && find(signature.name).is_some())
        && !SIGNATURES.iter().any(is_replaced)
        && !INSPECTORS.iter().any(|name| find(name).is_some())
        // Another file may define or wrap `malloc`. Rust replaces `__rust_alloc` instead, which is no primitive: the
        // calls of `malloc` appear once link-time optimization has brought in the program's global allocator.
        && (is_rust || !link.hides_replacements(module))
}

/// Which compilers wrote a module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Rust,
    /// Rust and others, linked together.
    Mixed,
    Other,
}

pub(super) fn language(module: &Module<'_>) -> Language {
    let names_rustc = |ident| match &module.tuple(ident)[..] {
        [MetadataOperand::String(text)] => memmem::find(text, b"rustc").is_some(),
        _ => false,
    };
    let idents = module.named_metadata("llvm.ident");
    match idents.iter().filter(|ident| ident.node().is_some_and(names_rustc)).count() {
        0 => Language::Other,
        count if count == idents.len() => Language::Rust,
        _ => Language::Mixed,
    }
}

/// The primitives that a module declares.
pub(super) struct Allocator {
    declared: Vec<(GlobalId, Primitive)>,
}

impl Allocator {
    pub fn new(module: &Module<'_>) -> Self {
        let declaration = |signature: &Signature| {
            let id = module.find_global(signature.name.as_bytes())?;
            let global = module.global(id);
            let result = if signature.primitive == Primitive::Free { Type::VOID } else { Type::PTR };
            let fits = global.parameters.iter().map(|parameter| parameter.ty).eq(signature.parameters.iter().copied());
            (fits && global.ty == result && !global.flags.has(GlobalFlags::DEFINED))
                .then_some((id, signature.primitive))
        };
        Self { declared: SIGNATURES.iter().filter_map(declaration).collect() }
    }

    pub fn primitive_named(&self, function: GlobalId) -> Option<Primitive> {
        self.declared.iter().find(|(id, _)| *id == function).map(|&(_, primitive)| primitive)
    }

    /// What an instruction is, if it is a call that may be left out.
    pub fn primitive(&self, f: &Function<'_>, inst: Value) -> Option<Primitive> {
        let call = matches!(f.op(inst), Op::Call | Op::Invoke).then(|| f.call(inst))?;
        let callee = call.callee?;
        let primitive = self.primitive_named(callee)?;
        let is_operator = f.module().global(callee).name().starts_with(b"_Z") && primitive != Primitive::CreateString;
        let is_builtin =
            call.attrs.flags.has(FnFlags::BUILTIN) || !(is_operator || call.attrs.flags.has(FnFlags::NOBUILTIN));
        let is_plain = call.bundles == Bundles::None && !call.is_must_tail && call.result.align <= ALIGN;
        // With an old capacity, the string rounds the new one up.
        let is_exact = primitive != Primitive::CreateString || f.as_unsigned(f.operand(inst, 2)) == Some(0);
        let is_allowed = !f.header().attrs.flags.has(FnFlags::NO_BUILTINS);
        (is_builtin && is_plain && is_exact && is_allowed).then_some(primitive)
    }
}
