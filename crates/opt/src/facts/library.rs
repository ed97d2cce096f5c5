//! Intrinsics and library functions that are known by name, for modules that declare them without attributes.

use memopt_ir::{
    Captures, FnAttrs, FnFlags, GlobalFlags, GlobalId, GlobalKind, Memory, ModRef, Module, Type, TypeKind, Types,
    ValueAttrs, ValueFlags,
};

/// What a call does, beyond what attributes can say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Known {
    Nothing,
    /// `llvm.memcpy`, with the arguments destination, source, length and volatility.
    Memcpy,
    /// `llvm.memmove`, with the same arguments.
    Memmove,
    /// `llvm.memset`, with the arguments destination, byte, length and volatility.
    Memset,
    /// `llvm.masked.load`. See [`MaskedAccess`](super::effects::MaskedAccess).
    MaskedLoad,
    /// `llvm.masked.store`.
    MaskedStore,
    LifetimeStart,
    LifetimeEnd,
    Assume,
    /// `llvm.stackrestore`, which frees allocas although it is `nofree`.
    RestoreStack,
    /// `llvm.experimental.noalias.scope.decl`.
    DeclareScope,
    /// Gives a pointer into the object of its first argument.
    SameObject,
    /// Gives a new object with undefined contents.
    Allocate,
    AllocateZeroed,
    /// Ends the life of the object of its `allocptr` argument.
    Free,
}

impl Known {
    pub fn is_allocation(self) -> bool {
        matches!(self, Self::Allocate | Self::AllocateZeroed)
    }
}

/// The type that a parameter must have, and for a pointer, what the function does with it.
#[derive(Clone, Copy, PartialEq)]
enum Parameter {
    /// An integer of any width.
    Integer,
    /// A value of just this type.
    Of(Type),
    Vector,
    /// A pointer of which nothing is promised.
    AnyPointer,
    /// A pointer that is accessed in this way and is not captured.
    Accessed(ModRef),
    /// The same, except that the result may point into its object.
    Returned(ModRef),
    /// A pointer to the block that is freed.
    Freed,
}

use Parameter::{AnyPointer, Freed, Integer, Returned, Vector};

const READ: Parameter = Parameter::Accessed(ModRef::READ);
const WRITTEN: Parameter = Parameter::Accessed(ModRef::WRITE);
const UPDATED: Parameter = Parameter::Accessed(ModRef::BOTH);
const FLAG: Parameter = Parameter::Of(Type::I1);
const BYTE: Parameter = Parameter::Of(Type::I8);
const METADATA: Parameter = Parameter::Of(Type::METADATA);

impl Parameter {
    fn accepts(self, types: &Types<'_>, ty: Type) -> bool {
        match self {
            Integer => types.int_bits(ty).is_some(),
            Self::Of(wanted) => ty == wanted,
            Vector => matches!(types.kind(ty), TypeKind::Vector { .. }),
            AnyPointer | Self::Accessed(_) | Returned(_) | Freed => types.is_pointer(ty),
        }
    }
}

pub(super) struct Builtin {
    pub known: Known,
    pub is_intrinsic: bool,
    pub attrs: FnAttrs,
    /// The argument that makes it volatile, which its attributes do not show. Memory intrinsics have their own rules.
    pub volatility: Option<usize>,
    /// Whether its result may be based on any argument, whatever their attributes say, as for `llvm.coro.promise`.
    derives_pointer: bool,
    /// Empty for an intrinsic whose parameters do not matter.
    parameters: &'static [Parameter],
}

impl Builtin {
    fn new(known: Known, flags: FnFlags, memory: Memory, parameters: &'static [Parameter]) -> Self {
        let mut attrs = FnAttrs::default();
        attrs.flags = flags;
        attrs.memory = memory;
        Self { known, is_intrinsic: true, volatility: None, derives_pointer: false, attrs, parameters }
    }

    /// Says which arguments give the size of an allocation, as `allocsize` does.
    fn sized_by(mut self, size: u8, count: Option<u8>) -> Self {
        self.attrs.alloc_size = [Some(size), count];
        self
    }

    /// Adds what is known of an argument to the attributes that the call gives it.
    #[inline]
    pub fn describe_argument(&self, index: usize, attrs: &mut ValueAttrs) {
        if self.derives_pointer {
            attrs.captures = Captures::ALL;
        }
        match self.parameters.get(index) {
            Some(&Parameter::Accessed(access)) => {
                attrs.access = attrs.access & access;
                attrs.captures = Captures::NONE;
            }
            Some(&Returned(access)) => {
                attrs.access = attrs.access & access;
                attrs.captures = attrs.captures & Captures::RETURNED;
            }
            Some(Freed) => {
                attrs.captures = Captures::NONE;
                attrs.flags |= ValueFlags::ALLOCPTR;
            }
            _ => {}
        }
    }
}

/// What a declaration means, if it has a known name and the type that goes with that name.
pub(super) fn recognize(module: &Module<'_>, id: GlobalId) -> Option<Builtin> {
    let (global, types) = (module.global(id), module.types());
    if global.kind != GlobalKind::Function || global.flags.has(GlobalFlags::DEFINED) {
        return None;
    }
    let name = str::from_utf8(global.name()).ok()?;
    let builtin = if global.is_intrinsic() {
        let builtin = intrinsic(name, global.parameters.len());
        let derives_pointer = builtin.known == Known::Nothing && types.is_pointer(global.ty);
        Builtin { derives_pointer, ..builtin }
    } else {
        Builtin { is_intrinsic: false, ..function(name)? }
    };
    let mut parameters = global.parameters.iter().zip(builtin.parameters);
    let parameters_fit = parameters.all(|(declared, wanted)| wanted.accepts(types, declared.ty));
    let count_fits = global.parameters.len() == builtin.parameters.len() && !global.variadic
        || builtin.is_intrinsic && builtin.parameters.is_empty();
    let result_fits = match builtin.known {
        Known::Nothing => true,
        Known::SameObject | Known::Allocate | Known::AllocateZeroed => types.is_pointer(global.ty),
        Known::MaskedLoad => global.parameters.last().is_some_and(|passthrough| passthrough.ty == global.ty),
        _ => global.ty == Type::VOID,
    };
    (parameters_fit && count_fits && result_fits).then_some(builtin)
}

/// The flags of a function that always returns, and calls nothing of the program's.
fn finishes() -> FnFlags {
    FnFlags::NOUNWIND | FnFlags::WILLRETURN | FnFlags::NOCALLBACK
}

/// The same for one that also frees nothing and does not synchronize.
fn quiet() -> FnFlags {
    finishes() | FnFlags::NOFREE | FnFlags::NOSYNC
}

fn intrinsic(name: &str, parameter_count: usize) -> Builtin {
    // The types that follow the name begin with a pointer's `p0`, with a scalar's or vector's letter and digit, or
    // with a scalable vector's `nxv`.
    let is_type = |part: &str| part.as_bytes().get(1).is_some_and(u8::is_ascii_digit) || part.starts_with("nxv");
    let parts: Vec<&str> = name.split('.').skip(1).take_while(|part| !is_type(part)).collect();
    let on_arguments = |known, parameters| Builtin::new(known, quiet(), Memory::ARGUMENTS, parameters);
    let on_hidden_state = |known, parameters| Builtin::new(known, quiet(), Memory::INACCESSIBLE, parameters);
    let pure = |known, parameters| Builtin::new(known, quiet() | FnFlags::SPECULATABLE, Memory::NONE, parameters);
    let masked_load = |parameters| Builtin::new(Known::MaskedLoad, quiet(), reads_arguments(), parameters);
    let other = || Builtin::new(Known::Nothing, FnFlags::NONE, Memory::ALL, &[]);
    // Before LLVM 22, a lifetime marker had a size, and a masked access had its alignment as an argument.
    let marker: &[Parameter] = if parameter_count == 2 { &[Integer, UPDATED] } else { &[UPDATED] };
    let has_alignment = parameter_count == 4;
    match parts[..] {
        ["memcpy"] | ["memcpy", "inline"] => on_arguments(Known::Memcpy, &[WRITTEN, READ, Integer, FLAG]),
        ["memmove"] => on_arguments(Known::Memmove, &[WRITTEN, READ, Integer, FLAG]),
        ["memset"] | ["memset", "inline"] => on_arguments(Known::Memset, &[WRITTEN, BYTE, Integer, FLAG]),
        ["masked", "load"] if has_alignment => masked_load(&[READ, Integer, Vector, Vector]),
        ["masked", "load"] => masked_load(&[READ, Vector, Vector]),
        ["masked", "store"] if has_alignment => on_arguments(Known::MaskedStore, &[Vector, WRITTEN, Integer, Vector]),
        ["masked", "store"] => on_arguments(Known::MaskedStore, &[Vector, WRITTEN, Vector]),
        ["lifetime", "start"] => on_arguments(Known::LifetimeStart, marker),
        ["lifetime", "end"] => on_arguments(Known::LifetimeEnd, marker),
        ["assume"] => on_hidden_state(Known::Assume, &[FLAG]),
        ["stackrestore"] => Builtin::new(Known::RestoreStack, quiet(), Memory::ALL, &[AnyPointer]),
        ["experimental", "noalias", "scope", "decl"] => on_hidden_state(Known::DeclareScope, &[METADATA]),
        ["ptrmask"] => pure(Known::SameObject, &[Returned(ModRef::NONE), Integer]),
        ["threadlocal", "address"] => pure(Known::SameObject, &[Returned(ModRef::NONE)]),
        ["launder" | "strip", "invariant", "group"] => on_hidden_state(Known::SameObject, &[Returned(ModRef::NONE)]),
        ["smax" | "smin" | "umax" | "umin" | "abs" | "ctpop" | "ctlz" | "cttz" | "bswap" | "fshl" | "fshr"]
        | ["fabs" | "fmuladd" | "fma" | "sqrt"]
        | [_, "with", "overflow"]
        | [_, "sat"] => pure(Known::Nothing, &[]),
        ["matrix", "column", "major", "load"] => Builtin { volatility: Some(2), ..other() },
        ["matrix", "column", "major", "store"] | ["experimental", "memset", "pattern"] => {
            Builtin { volatility: Some(3), ..other() }
        }
        _ => other(),
    }
}

fn reads_arguments() -> Memory {
    Memory::only(Memory::ARGUMENTS, ModRef::READ)
}

fn function(name: &str) -> Option<Builtin> {
    const SEARCHED: Parameter = Returned(ModRef::READ);
    const DESTINATION: Parameter = Returned(ModRef::WRITE);
    const APPENDED_TO: Parameter = Returned(ModRef::BOTH);
    let heap = Memory::INACCESSIBLE | Memory::only(Memory::ERRNO, ModRef::WRITE);
    let only_allocates = finishes() | FnFlags::NOFREE;
    let reads = |parameters| Builtin::new(Known::Nothing, quiet(), reads_arguments(), parameters);
    let writes = |parameters| Builtin::new(Known::Nothing, quiet(), Memory::ARGUMENTS, parameters);
    let allocates = |known, parameters| Builtin::new(known, only_allocates, heap, parameters);
    let duplicates = |parameters| Builtin::new(Known::Nothing, only_allocates, heap | Memory::ARGUMENTS, parameters);
    Some(match name {
        "strlen" => reads(&[READ]),
        "strnlen" => reads(&[READ, Integer]),
        "strcmp" | "strspn" | "strcspn" => reads(&[READ, READ]),
        "strncmp" | "memcmp" | "bcmp" => reads(&[READ, READ, Integer]),
        "strchr" | "strrchr" => reads(&[SEARCHED, Integer]),
        "memchr" | "memrchr" => reads(&[SEARCHED, Integer, Integer]),
        "strstr" | "strpbrk" => reads(&[SEARCHED, READ]),
        "memcpy" | "memmove" | "mempcpy" | "strncpy" | "stpncpy" => writes(&[DESTINATION, READ, Integer]),
        "memset" => writes(&[DESTINATION, Integer, Integer]),
        "strcpy" | "stpcpy" => writes(&[DESTINATION, READ]),
        "strcat" => writes(&[APPENDED_TO, READ]),
        "strncat" => writes(&[APPENDED_TO, READ, Integer]),
        "malloc" => allocates(Known::Allocate, &[Integer]).sized_by(0, None),
        "aligned_alloc" => allocates(Known::Allocate, &[Integer, Integer]).sized_by(1, None),
        "calloc" => allocates(Known::AllocateZeroed, &[Integer, Integer]).sized_by(0, Some(1)),
        "strdup" => duplicates(&[READ]),
        "strndup" => duplicates(&[READ, Integer]),
        "free" => Builtin::new(Known::Free, finishes(), heap | Memory::ARGUMENTS, &[Freed]),
        // These are `operator new` and `operator delete`. A program may replace them, so they may touch anything.
        "_Znwm" | "_Znam" => Builtin::new(Known::Allocate, FnFlags::NONE, Memory::ALL, &[Integer]).sized_by(0, None),
        "_ZdlPv" | "_ZdaPv" => Builtin::new(Known::Free, FnFlags::NOUNWIND, Memory::ALL, &[Freed]),
        "_ZdlPvm" | "_ZdaPvm" => Builtin::new(Known::Free, FnFlags::NOUNWIND, Memory::ALL, &[Freed, Integer]),
        _ => return None,
    })
}
