//! Intrinsics and library functions that are known by name, for modules that declare them without attributes.

use memopt_ir::{
    Captures, FnAttrs, FnFlags, GlobalFlags, GlobalId, GlobalKind, Memory, ModRef, Module, Type, ValueAttrs, ValueFlags,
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

pub(super) struct Builtin {
    pub known: Known,
    pub is_intrinsic: bool,
    pub attrs: FnAttrs,
    /// The argument that makes it volatile, which its attributes do not show. Copies and fills have their own rules.
    pub volatility: Option<usize>,
    /// Whether its result may be based on any argument, whatever their attributes say, as for `llvm.coro.promise`.
    derives_pointer: bool,
    /// A letter for each parameter. `r` and `w` are read or written and not kept, `b` is both and `n` neither. `R`, `W`
    /// and `B` may also be what the result points into. `f` is freed, and `p` is any pointer. `-` is any integer, `8`
    /// and `1` are integers of that width, and `!` is metadata.
    parameters: &'static [u8],
}

impl Builtin {
    #[inline]
    pub fn describe_argument(&self, index: usize, attrs: &mut ValueAttrs) {
        if self.derives_pointer {
            attrs.captures = Captures::ALL;
        }
        let Some(letter) = self.parameters.get(index) else { return };
        let access = match letter.to_ascii_lowercase() {
            b'r' => ModRef::READ,
            b'w' => ModRef::WRITE,
            b'n' => ModRef::NONE,
            b'b' | b'f' => ModRef::BOTH,
            _ => return,
        };
        attrs.access = attrs.access & access;
        attrs.captures = attrs.captures & if letter.is_ascii_uppercase() { Captures::RETURNED } else { Captures::NONE };
        if *letter == b'f' {
            attrs.flags |= ValueFlags::ALLOCPTR;
        }
    }
}

pub(super) fn recognize(module: &Module<'_>, id: GlobalId) -> Option<Builtin> {
    let global = module.global(id);
    if global.kind != GlobalKind::Function || global.flags.has(GlobalFlags::DEFINED) {
        return None;
    }
    let name = str::from_utf8(global.name()).ok()?;
    let builtin = match global.is_intrinsic() {
        true => {
            let builtin = intrinsic(name, global.parameters.len());
            let derives_pointer = builtin.known == Known::Nothing && module.types().is_pointer(global.ty);
            Builtin { derives_pointer, ..builtin }
        }
        false => Builtin { is_intrinsic: false, ..function(name)? },
    };
    let mut parameters = global.parameters.iter().zip(builtin.parameters);
    let parameters_fit = parameters.all(|(parameter, letter)| match letter {
        b'-' => module.types().int_bits(parameter.ty).is_some(),
        b'8' => parameter.ty == Type::I8,
        b'1' => parameter.ty == Type::I1,
        b'!' => parameter.ty == Type::METADATA,
        _ => module.types().is_pointer(parameter.ty),
    });
    let count_fits = global.parameters.len() == builtin.parameters.len() && !global.variadic
        || builtin.is_intrinsic && builtin.parameters.is_empty();
    let result_fits = match builtin.known {
        Known::Nothing => true,
        Known::SameObject | Known::Allocate | Known::AllocateZeroed => module.types().is_pointer(global.ty),
        _ => global.ty == Type::VOID,
    };
    (parameters_fit && count_fits && result_fits).then_some(builtin)
}

fn builtin(known: Known, flags: FnFlags, memory: Memory, parameters: &'static str) -> Builtin {
    let mut attrs = FnAttrs::default();
    (attrs.flags, attrs.memory) = (flags, memory);
    Builtin {
        known,
        is_intrinsic: true,
        volatility: None,
        derives_pointer: false,
        attrs,
        parameters: parameters.as_bytes(),
    }
}

fn finishes() -> FnFlags {
    FnFlags::NOUNWIND | FnFlags::WILLRETURN | FnFlags::NOCALLBACK
}

fn quiet() -> FnFlags {
    finishes() | FnFlags::NOFREE | FnFlags::NOSYNC
}

fn intrinsic(name: &str, parameter_count: usize) -> Builtin {
    // The types that follow the name begin with a pointer's `p0` or with a scalar's or vector's letter and digit.
    let is_type = |part: &str| part.as_bytes().get(1).is_some_and(u8::is_ascii_digit);
    let parts: Vec<&str> = name.split('.').skip(1).take_while(|part| !is_type(part)).collect();
    let marker = if parameter_count == 2 { "-b" } else { "b" };
    let pure = quiet() | FnFlags::SPECULATABLE;
    let other = || builtin(Known::Nothing, FnFlags::NONE, Memory::ALL, "");
    match parts[..] {
        ["memcpy"] | ["memcpy", "inline"] => builtin(Known::Memcpy, quiet(), Memory::ARGUMENTS, "wr-1"),
        ["memmove"] => builtin(Known::Memmove, quiet(), Memory::ARGUMENTS, "wr-1"),
        ["memset"] | ["memset", "inline"] => builtin(Known::Memset, quiet(), Memory::ARGUMENTS, "w8-1"),
        ["lifetime", "start"] => builtin(Known::LifetimeStart, quiet(), Memory::ARGUMENTS, marker),
        ["lifetime", "end"] => builtin(Known::LifetimeEnd, quiet(), Memory::ARGUMENTS, marker),
        ["assume"] => builtin(Known::Assume, quiet(), Memory::INACCESSIBLE, "1"),
        ["stackrestore"] => builtin(Known::RestoreStack, quiet(), Memory::ALL, "p"),
        ["experimental", "noalias", "scope", "decl"] => {
            builtin(Known::DeclareScope, quiet(), Memory::INACCESSIBLE, "!")
        }
        ["ptrmask"] => builtin(Known::SameObject, pure, Memory::NONE, "N-"),
        ["threadlocal", "address"] => builtin(Known::SameObject, pure, Memory::NONE, "N"),
        ["launder" | "strip", "invariant", "group"] => builtin(Known::SameObject, quiet(), Memory::INACCESSIBLE, "N"),
        ["smax" | "smin" | "umax" | "umin" | "abs" | "ctpop" | "ctlz" | "cttz" | "bswap" | "fshl" | "fshr"]
        | ["fabs" | "fmuladd" | "fma" | "sqrt"]
        | [_, "with", "overflow"]
        | [_, "sat"] => builtin(Known::Nothing, pure, Memory::NONE, ""),
        ["matrix", "column", "major", "load"] => Builtin { volatility: Some(2), ..other() },
        ["matrix", "column", "major", "store"] | ["experimental", "memset", "pattern"] => {
            Builtin { volatility: Some(3), ..other() }
        }
        _ => other(),
    }
}

fn function(name: &str) -> Option<Builtin> {
    let reads =
        |parameters| builtin(Known::Nothing, quiet(), Memory::only(Memory::ARGUMENTS, ModRef::READ), parameters);
    let writes = |parameters| builtin(Known::Nothing, quiet(), Memory::ARGUMENTS, parameters);
    let heap = Memory::INACCESSIBLE | Memory::only(Memory::ERRNO, ModRef::WRITE);
    let sized = |mut builtin: Builtin, arguments| {
        builtin.attrs.alloc_size = arguments;
        builtin
    };
    let allocates = |known, parameters| builtin(known, finishes() | FnFlags::NOFREE, heap, parameters);
    Some(match name {
        "strlen" => reads("r"),
        "strnlen" => reads("r-"),
        "strcmp" | "strspn" | "strcspn" => reads("rr"),
        "strncmp" | "memcmp" | "bcmp" => reads("rr-"),
        "strchr" | "strrchr" => reads("R-"),
        "memchr" | "memrchr" => reads("R--"),
        "strstr" | "strpbrk" => reads("Rr"),
        "memcpy" | "memmove" | "mempcpy" | "strncpy" | "stpncpy" => writes("Wr-"),
        "memset" => writes("W--"),
        "strcpy" | "stpcpy" => writes("Wr"),
        "strcat" => writes("Br"),
        "strncat" => writes("Br-"),
        "malloc" => sized(allocates(Known::Allocate, "-"), [Some(0), None]),
        "aligned_alloc" => sized(allocates(Known::Allocate, "--"), [Some(1), None]),
        "calloc" => sized(allocates(Known::AllocateZeroed, "--"), [Some(0), Some(1)]),
        "strdup" => builtin(Known::Nothing, finishes() | FnFlags::NOFREE, heap | Memory::ARGUMENTS, "r"),
        "strndup" => builtin(Known::Nothing, finishes() | FnFlags::NOFREE, heap | Memory::ARGUMENTS, "r-"),
        "free" => builtin(Known::Free, finishes(), heap | Memory::ARGUMENTS, "f"),
        // A program may replace these, so they may touch anything.
        "_Znwm" | "_Znam" => sized(builtin(Known::Allocate, FnFlags::NONE, Memory::ALL, "-"), [Some(0), None]),
        "_ZdlPv" | "_ZdaPv" => builtin(Known::Free, FnFlags::NOUNWIND, Memory::ALL, "f"),
        "_ZdlPvm" | "_ZdaPvm" => builtin(Known::Free, FnFlags::NOUNWIND, Memory::ALL, "f-"),
        _ => return None,
    })
}
