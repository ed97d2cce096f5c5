//! What is known of the whole module. It is worked out first, and does not change while functions are optimized.

use std::sync::OnceLock;

use memchr::memmem;
use memopt_ir::{
    Bundles, Call, Captures, FnAttrs, FnFlags, Function, GlobalFlags, GlobalId, Memory, MetadataOperand, ModRef,
    Module, Op, Value, ValueAttrs, ValueFlags,
};

use super::library::{self, Builtin};
use super::linking::{self, Trust};
use super::tbaa::TypeFields;
use super::{Known, Language, Link, ParameterSet, Target};

pub(crate) struct Program<'m> {
    pub module: &'m Module<'m>,
    pub target: Target,
    pub link: Link,
    pub type_fields: TypeFields,
    /// By global.
    callees: Vec<Callee>,
    /// By global: what a call of it does, unless the call's attributes say otherwise.
    known: Vec<Known>,
    /// By global.
    trust: Vec<Trust>,
    uses_tbaa: OnceLock<bool>,
    language: OnceLock<Language>,
}

/// What is known of a call from the name that it calls.
enum Callee {
    /// What its attributes say.
    Ordinary,
    /// Not even what they say of memory.
    Interposable,
    Builtin(Box<Builtin>),
}

impl<'m> Program<'m> {
    pub fn new(module: &'m Module<'m>, link: Link) -> Self {
        let trust = linking::trust(module, link);
        let callee = |id: GlobalId| match trust[id.index()] {
            Trust::Nothing => Callee::Interposable,
            _ => library::recognize(module, id).map(Box::new).map_or(Callee::Ordinary, Callee::Builtin),
        };
        let callees: Vec<Callee> = module.globals().map(callee).collect();
        let known =
            |callee: &Callee| if let Callee::Builtin(builtin) = callee { builtin.known } else { Known::Nothing };
        Self {
            module,
            target: Target::of(module.triple()),
            link,
            type_fields: TypeFields::default(),
            known: callees.iter().map(known).collect(),
            callees,
            trust,
            uses_tbaa: OnceLock::new(),
            language: OnceLock::new(),
        }
    }

    /// Whether every call of a function runs the body that is in this module.
    pub fn has_exact_body(&self, function: GlobalId) -> bool {
        self.trust[function.index()] == Trust::Body
    }

    /// Whether calls run this very body, in the way that its instructions show.
    pub fn can_summarize(&self, function: GlobalId) -> bool {
        let header = self.module.global(function);
        let odd_function = FnFlags::OPTNONE | FnFlags::NAKED | FnFlags::PRESPLIT_COROUTINE | FnFlags::RETURNS_TWICE;
        let odd_parameter = ValueFlags::PINNED | ValueFlags::UNKNOWN;
        self.has_exact_body(function)
            && !header.attrs.flags.any(odd_function | FnFlags::UNKNOWN)
            && !header.variadic
            && header.parameters.len() <= ParameterSet::CAPACITY
            && !header.parameters.iter().any(|parameter| parameter.attrs.flags.any(odd_parameter))
    }

    /// Whether a variable's size and initial contents are those given here, with no interposition either.
    pub fn is_definitive(&self, variable: GlobalId) -> bool {
        self.module.is_definitive(variable) && self.trust[variable.index()] != Trust::Nothing
    }

    /// Whether a variable is sure to be an object of its own. A declaration may be a second name for another, and
    /// programs walk from one variable of a section to the next.
    pub fn is_separate_object(&self, variable: GlobalId) -> bool {
        let global = self.module.global(variable);
        global.flags.has(GlobalFlags::DEFINED)
            && !global.flags.any(GlobalFlags::SECTION | GlobalFlags::DEFINED_ELSEWHERE)
            && self.trust[variable.index()] != Trust::Nothing
    }

    /// Whether the program says which page a variable is on, and so may protect that page however small the variable is.
    pub fn is_placed(&self, variable: GlobalId) -> bool {
        let global = self.module.global(variable);
        global.flags.has(GlobalFlags::SECTION) || global.align.is_some_and(|align| 1 << align >= super::PAGE_BYTES)
    }

    pub fn language(&self) -> Language {
        *self.language.get_or_init(|| Language::of(self.module))
    }

    /// Whether rustc made all of the module.
    pub fn is_rust(&self) -> bool {
        self.language() == Language::Rust
    }

    /// Whether this module, or one that may be inlined into it at link time, has TBAA tags.
    pub fn uses_tbaa(&self) -> bool {
        let module = self.module;
        let names_clang = |ident| match &module.tuple(ident)[..] {
            [MetadataOperand::String(text)] => memmem::find(text, b"clang").is_some(),
            _ => false,
        };
        *self.uses_tbaa.get_or_init(|| {
            let idents = module.named_metadata("llvm.ident");
            idents.iter().filter_map(MetadataOperand::node).any(names_clang)
                || memmem::find(module.source(), b"!tbaa").is_some()
        })
    }

    /// A library function is an ordinary one where the call or its caller disables builtins.
    #[inline(always)]
    fn callee(&self, f: &Function<'_>, call: &Call) -> &Callee {
        let is_disabled = || {
            let flags = call.attrs.flags;
            !flags.has(FnFlags::BUILTIN)
                && (flags.has(FnFlags::NOBUILTIN) || f.header().attrs.flags.has(FnFlags::NO_BUILTINS))
        };
        match call.callee.map_or(&Callee::Ordinary, |id| &self.callees[id.index()]) {
            Callee::Builtin(builtin) if !builtin.is_intrinsic && is_disabled() => &Callee::Ordinary,
            callee => callee,
        }
    }

    #[inline]
    fn builtin(&self, f: &Function<'_>, call: Value) -> Option<&Builtin> {
        if let Callee::Builtin(builtin) = self.callee(f, f.call(call)) { Some(builtin) } else { None }
    }

    /// What the instruction does, if it is a call whose meaning memopt knows.
    #[inline(always)]
    pub fn known(&self, f: &Function<'_>, inst: Value) -> Known {
        if f.op(inst).is_call() { self.known_call(f, inst) } else { Known::Nothing }
    }

    #[inline]
    fn known_call(&self, f: &Function<'_>, inst: Value) -> Known {
        let call = f.call(inst);
        let has_attributes = call.attrs.flags.any(FnFlags::NOBUILTIN | FnFlags::ALLOC | FnFlags::FREE)
            | f.header().attrs.flags.has(FnFlags::NO_BUILTINS)
            | (call.bundles > Bundles::Inert);
        if has_attributes {
            return self.known_by_attributes(f, call);
        }
        call.callee.map_or(Known::Nothing, |id| self.known[id.index()])
    }

    #[inline(never)]
    fn known_by_attributes(&self, f: &Function<'_>, call: &Call) -> Known {
        let known = match self.callee(f, call) {
            Callee::Ordinary => Known::Nothing,
            Callee::Interposable => return Known::Nothing,
            Callee::Builtin(builtin) => builtin.known,
        };
        match known {
            Known::Assume => known,
            _ if call.bundles > Bundles::Inert => Known::Nothing,
            Known::Nothing if call.attrs.flags.has(FnFlags::FREE) => Known::Free,
            Known::Nothing if call.attrs.flags.has(FnFlags::ALLOC | FnFlags::ZEROED) => Known::AllocateZeroed,
            Known::Nothing if call.attrs.flags.has(FnFlags::ALLOC | FnFlags::UNINITIALIZED) => Known::Allocate,
            _ => known,
        }
    }

    /// All that is promised of a call, with its operand bundles taken into account.
    #[inline]
    pub fn call_attrs(&self, f: &Function<'_>, inst: Value) -> FnAttrs {
        let call = f.call(inst);
        let (mut attrs, callee) = (call.attrs, self.callee(f, call));
        if let Callee::Builtin(builtin) = callee {
            attrs.add(&builtin.attrs);
            if builtin.known == Known::Assume {
                return attrs;
            }
            // What these do is their meaning, which no attribute at the call can take away.
            if builtin.is_intrinsic && builtin.known != Known::Nothing {
                attrs.memory = builtin.attrs.memory;
            }
            let flag = builtin.volatility.and_then(|index| f.call_arguments(inst).get(index));
            if flag.is_some_and(|&flag| f.as_unsigned(flag) != Some(0)) {
                return with_any_effect(attrs);
            }
        } else if let Callee::Interposable = callee {
            return with_any_effect(attrs);
        }
        // LLVM counts `errno` among the allocator's private state, both for `malloc` and for all that call it.
        if !call.is_intrinsic && attrs.memory.on(Memory::INACCESSIBLE).has(ModRef::WRITE) {
            attrs.memory |= Memory::only(Memory::ERRNO, ModRef::WRITE);
        }
        match call.bundles {
            Bundles::None | Bundles::Inert => {}
            Bundles::Reading => attrs.memory |= Memory::READS,
            _ => attrs = with_any_effect(attrs),
        }
        attrs
    }

    /// All that is promised of one argument of a call.
    #[inline]
    pub fn argument_attrs(&self, f: &Function<'_>, call: Value, index: usize) -> ValueAttrs {
        let mut attrs = f.argument_attrs(call)[index];
        match self.callee(f, f.call(call)) {
            Callee::Builtin(builtin) => builtin.describe_argument(index, &mut attrs),
            Callee::Interposable if !attrs.flags.has(ValueFlags::BYVAL) => {
                attrs.access = ModRef::BOTH;
                attrs.captures = Captures::ALL;
                attrs.initializes = (0, 0);
            }
            Callee::Interposable | Callee::Ordinary => {}
        }
        attrs
    }

    /// Whether the call is to an intrinsic or a library function, which does not synchronize with other threads
    /// unless it may touch all memory.
    #[inline]
    pub fn is_library_call(&self, f: &Function<'_>, call: Value) -> bool {
        let call = f.call(call);
        match self.callee(f, call) {
            Callee::Ordinary => call.attrs.flags.any(FnFlags::ALLOC | FnFlags::REALLOC | FnFlags::FREE),
            Callee::Interposable => false,
            Callee::Builtin(_) => true,
        }
    }

    /// Whether the call's result is an object that no earlier pointer can reach.
    #[inline]
    pub fn returns_fresh_object(&self, f: &Function<'_>, call: Value) -> bool {
        // `noalias` alone is not enough. Arenas have it too, and their other functions do reach the block.
        let is_promised = f.call(call).result.flags.has(ValueFlags::NOALIAS) && self.is_library_call(f, call);
        // An allocator that may touch all memory may keep the pointer. Clang says `noalias` unless told not to assume it.
        let is_sealed = |builtin: &Builtin| builtin.known.is_allocation() && builtin.attrs.memory != Memory::ALL;
        is_promised || self.builtin(f, call).is_some_and(is_sealed)
    }

    /// Whether an allocator may keep the address of its block, as a program's own `operator new` does if it is an arena.
    #[inline]
    pub fn may_keep_result(&self, f: &Function<'_>, call: Value) -> bool {
        self.builtin(f, call).is_none_or(|builtin| builtin.attrs.memory == Memory::ALL)
            && self.call_attrs(f, call).memory.on(Memory::OTHER).has(ModRef::WRITE)
    }

    /// The alloca whose whole lifetime a marker starts or ends. Before LLVM 22, a marker could cover only a part.
    pub fn marked_object(&self, f: &Function<'_>, marker: Value) -> Option<Value> {
        let (&object, size) = f.call_arguments(marker).split_last()?;
        let covers = |&size: &Value| f.as_unsigned(size) >= self.object_size(f, object).map(u128::from);
        (f.op(object) == Op::Alloca && size.iter().all(covers)).then_some(object)
    }

    /// The exact size of what an alloca, a global or an allocation names.
    pub fn object_size(&self, f: &Function<'_>, object: Value) -> Option<u64> {
        let number = |value: Value| u64::try_from(f.as_unsigned(value)?).ok();
        match f.op(object) {
            Op::Alloca => {
                let count = f.operands(object).first().map_or(Some(1), |&count| number(count))?;
                f.types().alloc_size(f.element_type(object))?.checked_mul(count)
            }
            Op::Global => {
                let id = f.as_global(object).filter(|&id| self.is_definitive(id))?;
                let global = self.module.global(id);
                // Linkers lay the contents of a section end to end, and programs walk from one to the next.
                f.types().alloc_size(global.ty).filter(|_| !global.flags.has(GlobalFlags::SECTION))
            }
            // By itself, `allocsize` gives only a lower bound.
            Op::Call | Op::Invoke if self.known(f, object).is_allocation() => {
                let [size, count] = self.call_attrs(f, object).alloc_size;
                let argument = |index: u8| number(*f.call_arguments(object).get(usize::from(index))?);
                argument(size?)?.checked_mul(count.map_or(Some(1), argument)?)
            }
            _ => None,
        }
    }
}

fn with_any_effect(mut attrs: FnAttrs) -> FnAttrs {
    attrs.memory = Memory::ALL;
    attrs.flags = attrs.flags.without(FnFlags::NOFREE | FnFlags::NOSYNC | FnFlags::WILLRETURN);
    attrs
}
