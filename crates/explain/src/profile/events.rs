//! The calls that allocate, free or copy memory, and how a run can tell their block and their size.

use memopt_ir::{Function, GlobalFlags, GlobalId, Module, Type, Value};
use memopt_opt::inquiry::{AccessKind, Case};

/// A shorter copy of a known length is a few instructions, and is counted as such.
const LEAST_COUNTED_COPY: u128 = 128;

/// How the names of the members of libstdc++'s `std::string` start. Their code is in a library that has no counters.
const STRING: &str = "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE";
/// Those that may give a string which has been constructed another block.
const STRING_EDITS: [&str; 9] = [
    "9_M_append",
    "9_M_assign",
    "9_M_mutate",
    "10_M_replace",
    "14_M_replace_aux",
    "12_M_constructEmc",
    "6resize",
    "7reserve",
    "9push_back",
];

/// How the names of the functions of Rust's library end that return a new `String`.
const STRING_MAKERS: [&str; 2] = ["5alloc6stringNtB5_6String", "5alloc3fmt6format12format_inner"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    /// The result is a new block.
    Allocate(Size),
    /// The result replaces the block that is the first argument, which may be null.
    Reallocate(Size),
    /// The result is a copy of a C string.
    Duplicate,
    /// The first argument is a C++ string that may get another block.
    EditString,
    /// The first argument is where a new Rust `String` goes.
    MakeString,
    /// The first argument is freed.
    Free,
    /// A `memcpy`, a `memmove` or a `memset`, of this length.
    Copy(Value),
}

/// Which arguments give the size of a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Size {
    Argument(usize),
    /// The first times the second.
    Product,
    /// What the second points to, after the call.
    Stored,
}

impl Event {
    /// What an instruction of the original does. None inside an allocator, whose own calls are counted already.
    pub fn of(case: &Case<'_>, inst: Value) -> Option<Self> {
        let f = case.original();
        if !f.op(inst).is_call() || f.call(inst).is_must_tail {
            return None;
        }
        if let Some(AccessKind::Copy | AccessKind::Fill) = case.kind_of(f, inst) {
            let length = f.operand(inst, 2);
            let is_short = f.as_unsigned(length).is_some_and(|length| length < LEAST_COUNTED_COPY);
            return (f.ty(length) == Type::I64 && !is_short).then_some(Self::Copy(length));
        }
        let event = Self::of_callee(f.module(), f.call(inst).callee?)?;
        (event.fits(f, inst) && !is_allocator(f)).then_some(event)
    }

    fn of_callee(module: &Module<'_>, callee: GlobalId) -> Option<Self> {
        let global = module.global(callee);
        let name = str::from_utf8(global.name()).ok()?;
        let has_own_body = global.flags.has(GlobalFlags::DEFINED) && !global.flags.has(GlobalFlags::DEFINED_ELSEWHERE);
        Self::of_allocator(name).or_else(|| Self::of_string_function(name).filter(|_| !has_own_body))
    }

    fn of_allocator(name: &str) -> Option<Self> {
        let starts = |prefixes: [&str; 2]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        Some(match name {
            "malloc" => Self::Allocate(Size::Argument(0)),
            "calloc" => Self::Allocate(Size::Product),
            "aligned_alloc" | "memalign" => Self::Allocate(Size::Argument(1)),
            "realloc" => Self::Reallocate(Size::Argument(1)),
            "strdup" | "strndup" => Self::Duplicate,
            "free" => Self::Free,
            // Placement `new` allocates nothing, and placement `delete` frees nothing.
            "_ZnwmPv" | "_ZnamPv" | "_ZdlPvS_" | "_ZdaPvS_" => return None,
            _ if starts(["_Znwm", "_Znam"]) => Self::Allocate(Size::Argument(0)),
            _ if starts(["_ZdlPv", "_ZdaPv"]) => Self::Free,
            _ => match name.rsplit_once("__rust_").or_else(|| name.rsplit_once("__rdl_"))?.1 {
                "alloc" | "alloc_zeroed" => Self::Allocate(Size::Argument(0)),
                "realloc" => Self::Reallocate(Size::Argument(3)),
                "dealloc" => Self::Free,
                _ => return None,
            },
        })
    }

    fn of_string_function(name: &str) -> Option<Self> {
        match name.strip_prefix(STRING) {
            Some("9_M_createERmm") => Some(Self::Allocate(Size::Stored)),
            Some(member) => STRING_EDITS.iter().any(|edit| member.starts_with(edit)).then_some(Self::EditString),
            None => {
                let [string, format] = STRING_MAKERS;
                let is_clone = name.contains(string) && name.ends_with("5Clone5clone");
                (is_clone || name.ends_with(format)).then_some(Self::MakeString)
            }
        }
    }

    /// Whether the call has the types that go with the name.
    fn fits(self, f: &Function<'_>, call: Value) -> bool {
        let has = |index: usize, ty: Type| f.call_arguments(call).get(index).is_some_and(|&value| f.ty(value) == ty);
        let is_sized = |size: Size| match size {
            Size::Argument(index) => has(index, Type::I64),
            Size::Product => has(0, Type::I64) && has(1, Type::I64),
            Size::Stored => has(1, Type::PTR),
        };
        match self {
            Self::Allocate(size) => f.ty(call) == Type::PTR && is_sized(size),
            Self::Reallocate(size) => f.ty(call) == Type::PTR && has(0, Type::PTR) && is_sized(size),
            Self::Duplicate => f.ty(call) == Type::PTR,
            Self::MakeString => has(0, Type::PTR) && f.ty(call) == Type::VOID,
            Self::EditString | Self::Free | Self::Copy(_) => has(0, Type::PTR),
        }
    }

    /// How many bytes the call allocates or copies, if that is a constant.
    pub fn constant_size(self, f: &Function<'_>, call: Value) -> Option<u64> {
        let constant = |value: Value| u64::try_from(f.as_unsigned(value)?).ok();
        let argument = |index: usize| constant(f.operand(call, index));
        match self {
            Self::Allocate(Size::Argument(index)) | Self::Reallocate(Size::Argument(index)) => argument(index),
            Self::Allocate(Size::Product) => argument(0)?.checked_mul(argument(1)?),
            Self::Copy(length) => constant(length),
            _ => None,
        }
    }
}

fn is_allocator(f: &Function<'_>) -> bool {
    str::from_utf8(f.header().name()).is_ok_and(|name| Event::of_allocator(name).is_some())
}
