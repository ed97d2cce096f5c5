//! What a call does with the marked values that it is passed.

use memchr::memmem;
use memopt_ir::{Bundles, Captures, FnFlags, Function, GlobalFlags, Memory, ModRef, Type, Value, ValueFlags};

use super::contexts::{Context, Site};
use super::escape::{Escape, Object, Pointee, constant_length};
use super::offsets::Offsets;
use crate::body::HeapRefusal as Refusal;
use crate::facts::{Known, Language};
use crate::legality::allocator::Primitive;

impl Escape<'_, '_> {
    pub fn visit_call(&mut self, call: Site) -> Result<(), Refusal> {
        let f = self.contexts.function(call.context);
        let program = self.contexts.bodies.program;
        let arguments = f.call_arguments(call.value);
        let known = program.known(f, call.value);
        if matches!(known, Known::Assume | Known::LifetimeStart | Known::LifetimeEnd) {
            return Ok(());
        }
        if f.operands(call.value)[arguments.len()..].iter().any(|&other| self.is_marked(call.context.at(other))) {
            return Err(Refusal::UnknownUse);
        }
        if let Some(primitive) = self.primitive(call) {
            self.visit_primitive(call, primitive);
            return Ok(());
        }
        if call.context == Context::OWNER {
            self.exposed_calls.insert(call.value);
        }
        match known {
            Known::Memcpy | Known::Memmove => return self.visit_copy(call),
            Known::Memset if !self.is_marked(call.context.at(arguments[1])) => {
                self.write(call, call.context.at(arguments[0]), constant_length(f, call.value));
                return Ok(());
            }
            _ if f.call(call.value).is_intrinsic && program.call_attrs(f, call.value).memory == Memory::NONE => {
                self.derive(call, arguments, Offsets::ANY);
                return Ok(());
            }
            _ if reports_allocation_failure(f, call.value) => return Ok(()),
            _ => {}
        }
        for (index, &argument) in arguments.iter().enumerate() {
            let argument = call.context.at(argument);
            if self.is_marked(argument) && !self.is_covered_by_attributes(call, index)? {
                let callee = self.contexts.enter(call)?;
                self.mark(callee.at(Value::new(index)), &self.pointees(argument));
            }
        }
        Ok(())
    }

    fn visit_primitive(&mut self, call: Site, primitive: Primitive) {
        let f = self.contexts.function(call.context);
        let first = self.pointees(call.context.at(f.operand(call.value, 0)));
        let gets_block = first.iter().any(|pointee| pointee.object == Object::Block);
        match primitive {
            Primitive::Free if gets_block => _ = self.releases.insert(call),
            Primitive::Realloc if gets_block => {
                self.releases.insert(call);
                self.mark(call, &[Pointee::BLOCK]);
            }
            _ => {}
        }
    }

    /// Whether the callee need not be looked at for one argument. If so, this records what it does.
    fn is_covered_by_attributes(&mut self, call: Site, index: usize) -> Result<bool, Refusal> {
        let f = self.contexts.function(call.context);
        let bodies = self.contexts.bodies;
        let argument = call.context.at(f.operand(call.value, index));
        if f.ty(argument.value) != Type::PTR || f.call(call.value).bundles != Bundles::None {
            return Ok(false);
        }
        let attrs = bodies.program.argument_attrs(f, call.value, index);
        let callee_attrs = bodies.program.call_attrs(f, call.value);

        // Attributes say nothing of the pointers that a callee loads. The C library reads only forwards.
        if !self.places(argument, None).is_empty() {
            let is_defined = |callee| f.module().global(callee).flags.has(GlobalFlags::DEFINED);
            let is_library = bodies.program.is_library_call(f, call.value)
                && !f.call(call.value).is_intrinsic
                && !f.call(call.value).callee.is_some_and(is_defined);
            if !is_library || !self.read(call, argument, None)?.is_empty() {
                return Ok(false);
            }
            if attrs.access.has(ModRef::WRITE) {
                self.write(call, argument, None);
            }
        }

        let is_read_only = !attrs.access.has(ModRef::WRITE);
        let frees_nothing = callee_attrs.flags.has(FnFlags::NOFREE) || !callee_attrs.memory.any(Memory::WRITES);
        // Rust's `readonly` comes from a type and not from the body, and unsafe code does free through a `&T`.
        let cannot_free = frees_nothing || (is_read_only && bodies.language == Language::Other);
        let is_copied = attrs.flags.has(ValueFlags::BYVAL);
        let is_harmless = is_copied || (cannot_free && !attrs.captures.has(Captures::PROVENANCE));
        let is_lent = !is_harmless && self.may_lend && is_read_only && self.places(argument, None).is_empty();
        self.is_lent |= is_lent;
        let may_be_returned =
            attrs.captures.has(Captures::RETURNED_PROVENANCE) || attrs.flags.has(ValueFlags::RETURNED);
        if may_be_returned && (is_harmless || (is_lent && f.ty(call.value) == Type::PTR)) {
            self.derive(call, &[argument.value], Offsets::ANY);
        }
        Ok(is_harmless || is_lent)
    }
}

/// Whether it calls Rust's `raw_vec::handle_error`. That takes a size and an alignment, from the same bytes of a
/// `Result` that have the new block if all went well.
fn reports_allocation_failure(f: &Function<'_>, call: Value) -> bool {
    let name = f.call(call).callee.map(|callee| f.module().global(callee).name());
    f.call(call).attrs.flags.has(FnFlags::NORETURN)
        && name.is_some_and(|name| memmem::find(name, b"5alloc7raw_vec12handle_error").is_some())
        && f.call_arguments(call).iter().all(|&argument| f.ty(argument) != Type::PTR)
}
