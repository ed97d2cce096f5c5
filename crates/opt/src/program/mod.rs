//! What is known of the whole module. It is worked out first, and does not change while functions are optimized.

pub(crate) mod calls;
mod library;
mod target;

use memopt_ir::{Bundles, FnAttrs, FnFlags, Function, Memory, Module, Op, Value, ValueAttrs, ValueFlags};

use self::library::Builtin;
pub(crate) use self::library::Known;
pub(crate) use self::target::Target;

pub(crate) struct Program<'m> {
    pub module: &'m Module<'m>,
    pub target: Target,
    /// By global.
    builtins: Vec<Option<Box<Builtin>>>,
}

impl<'m> Program<'m> {
    pub fn new(module: &'m Module<'m>) -> Self {
        let builtins = module.globals().map(|id| library::recognize(module, id).map(Box::new)).collect();
        Self { module, target: Target::of(module.triple()), builtins }
    }

    #[inline]
    fn builtin(&self, f: &Function<'_>, call: Value) -> Option<&Builtin> {
        let call = f.call(call);
        let builtin = self.builtins[call.callee?.index()].as_deref()?;
        let is_disabled = call.attrs.flags.has(FnFlags::NOBUILTIN) || f.header().attrs.flags.has(FnFlags::NO_BUILTINS);
        (builtin.is_intrinsic || call.attrs.flags.has(FnFlags::BUILTIN) || !is_disabled).then_some(builtin)
    }

    /// What the instruction does, if it is a call whose meaning memopt knows.
    #[inline(always)]
    pub fn known(&self, f: &Function<'_>, inst: Value) -> Known {
        if f.op(inst).is_call() { self.known_call(f, inst) } else { Known::Nothing }
    }

    #[inline]
    fn known_call(&self, f: &Function<'_>, inst: Value) -> Known {
        let call = f.call(inst);
        let known = self.builtin(f, inst).map_or(Known::Nothing, |builtin| builtin.known);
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
        let mut attrs = call.attrs;
        if let Some(builtin) = self.builtin(f, inst) {
            attrs.add(&builtin.attrs);
            if builtin.known == Known::Assume {
                return attrs;
            }
            let flag = builtin.volatility.and_then(|index| f.call_arguments(inst).get(index));
            if flag.is_some_and(|&flag| f.as_unsigned(flag) != Some(0)) {
                return with_any_effect(attrs);
            }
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
        if let Some(builtin) = self.builtin(f, call) {
            builtin.describe_argument(index, &mut attrs);
        }
        attrs
    }

    /// Whether the call is to an intrinsic or a library function, which does not synchronize with other threads
    /// unless it may touch all memory.
    #[inline]
    pub fn is_library_call(&self, f: &Function<'_>, call: Value) -> bool {
        self.builtin(f, call).is_some()
            || f.call(call).attrs.flags.any(FnFlags::ALLOC | FnFlags::REALLOC | FnFlags::FREE)
    }

    /// Whether the call's result is an object that no earlier pointer can reach.
    #[inline]
    pub fn returns_fresh_object(&self, f: &Function<'_>, call: Value) -> bool {
        // An allocator that may touch all memory may keep the pointer. Clang says `noalias` unless told not to assume it.
        let is_sealed = |builtin: &Builtin| builtin.known.is_allocation() && builtin.attrs.memory != Memory::ALL;
        f.call(call).result.flags.has(ValueFlags::NOALIAS) || self.builtin(f, call).is_some_and(is_sealed)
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
                let id = f.as_global(object).filter(|&id| self.module.is_definitive(id))?;
                let global = self.module.global(id);
                // Linkers lay the contents of a section end to end, and programs walk from one to the next.
                f.types().alloc_size(global.ty).filter(|_| !global.flags.has(memopt_ir::GlobalFlags::SECTION))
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
