//! Follows a new block through its function, to see whether it is only read.
//!
//! This chooses the words of some advice, and proves nothing. A *holder* is a local variable that has a pointer to the
//! block, as a string or a vector does.

use memchr::memmem;
use memopt_ir::{Function, ModRef, Op, Type, Value};
use memopt_opt::inquiry::{AccessKind, Case};
use rustc_hash::FxHashSet;

use crate::profile::Event;

/// A block that has more uses than this is not followed.
const MOST_USES: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Pointer {
    ToBlock(Value),
    ToHolder(Value),
}

#[derive(Default)]
pub(super) struct Usage {
    /// Whether something other than a copy into it is seen to write the block.
    pub is_written: bool,
    /// Whether it goes to code of which nothing is known.
    pub is_lost: bool,
    pub copies_in: usize,
    pub is_freed: bool,
    /// The first instruction that returns a pointer to it, or stores one outside the frame.
    pub escape: Option<Value>,
    /// The values that are the block's own address.
    pub addresses: Vec<Value>,
    /// The instructions that store one of those.
    pub stores: Vec<Value>,
}

struct Walk<'c, 'm> {
    case: &'c Case<'m>,
    /// The call that made the block, or the copy that filled it.
    origin: Value,
    pending: Vec<Pointer>,
    usage: Usage,
}

/// The local variable that an address is in.
pub(super) fn local_at(f: &Function<'_>, mut address: Value) -> Option<Value> {
    for _ in 0..MOST_USES {
        match f.op(address) {
            Op::Gep => address = f.operand(address, 0),
            op => return (op == Op::Alloca).then_some(address),
        }
    }
    None
}

impl Usage {
    pub fn of(case: &Case<'_>, origin: Value, start: Pointer) -> Self {
        let mut walk = Walk { case, origin, pending: vec![start], usage: Self::default() };
        if start == Pointer::ToBlock(origin) {
            walk.usage.addresses.push(origin);
        }
        let mut seen = FxHashSet::default();
        let mut uses = 0;
        while let Some(pointer) = walk.pending.pop() {
            let (Pointer::ToBlock(value) | Pointer::ToHolder(value)) = pointer;
            if !seen.insert(pointer) {
                continue;
            }
            for user in case.original().users(value).filter(|&user| user != origin) {
                uses += 1;
                if uses > MOST_USES {
                    return Self { is_lost: true, ..walk.usage };
                }
                match pointer {
                    Pointer::ToBlock(_) => walk.use_of_block(value, user),
                    Pointer::ToHolder(_) => walk.use_of_holder(value, user),
                }
            }
        }
        walk.usage
    }

    /// Whether the function only reads the block, once it is filled.
    pub fn is_only_read(&self) -> bool {
        !self.is_written && !self.is_lost && self.escape.is_none() && self.copies_in <= 1
    }
}

impl Walk<'_, '_> {
    fn use_of_block(&mut self, pointer: Value, user: Value) {
        let f = self.case.original();
        let is_address = self.usage.addresses.contains(&pointer);
        match f.op(user) {
            Op::Load | Op::ICmp | Op::PtrToInt => {}
            Op::Gep => self.pending.push(Pointer::ToBlock(user)),
            Op::Phi | Op::Select | Op::Freeze | Op::InsertValue => {
                self.usage.addresses.extend(is_address.then_some(user));
                self.pending.push(Pointer::ToBlock(user));
            }
            Op::Store if f.operand(user, 0) == pointer => {
                self.usage.stores.extend(is_address.then_some(user));
                match local_at(f, f.operand(user, 1)) {
                    Some(holder) => self.pending.push(Pointer::ToHolder(holder)),
                    None => _ = self.usage.escape.get_or_insert(user),
                }
            }
            Op::Store => {
                let stored = f.operand(user, 0);
                let ends_string = f.ty(stored) == Type::I8 && f.as_unsigned(stored) == Some(0);
                self.usage.is_written |= !ends_string && !self.is_copied_byte(stored);
            }
            Op::Ret => _ = self.usage.escape.get_or_insert(user),
            _ if Event::of(self.case, user) == Some(Event::Free) => self.usage.is_freed = true,
            _ if self.case.kind_of(f, user) == Some(AccessKind::Copy) => {
                let is_destination = f.operand(user, 0) == pointer;
                let is_part = f.op(pointer) == Op::Gep
                    && !f.operands(pointer)[1..].iter().all(|&index| f.op(index).is_constant());
                self.usage.copies_in += usize::from(is_destination);
                self.usage.is_written |= is_destination && is_part;
            }
            _ if self.case.kind_of(f, user) == Some(AccessKind::Fill) => self.usage.is_written = true,
            _ => self.usage.is_lost |= !is_read_by(f, user, pointer),
        }
    }

    /// A C++ string copies a single character without calling `memcpy`.
    fn is_copied_byte(&self, value: Value) -> bool {
        let f = self.case.original();
        let is_copied = |source| {
            f.users(source)
                .any(|user| self.case.kind_of(f, user) == Some(AccessKind::Copy) && f.operand(user, 1) == source)
        };
        f.op(value) == Op::Load && f.ty(value) == Type::I8 && is_copied(f.operand(value, 0))
    }

    fn use_of_holder(&mut self, pointer: Value, user: Value) {
        let f = self.case.original();
        match f.op(user) {
            Op::Gep => self.pending.push(Pointer::ToHolder(user)),
            Op::Load if f.ty(user) == Type::PTR => self.pending.push(Pointer::ToBlock(user)),
            Op::Load | Op::ICmp => {}
            // A short string points into itself.
            Op::Phi | Op::Select => self.pending.push(Pointer::ToBlock(user)),
            Op::Store => self.usage.is_lost |= local_at(f, f.operand(user, 1)) != local_at(f, pointer),
            _ if is_destructor(f, user) => self.usage.is_freed = true,
            _ if self.case.kind_of(f, user).is_some() => self.usage.is_lost |= f.operand(user, 0) != pointer,
            _ => {
                let is_origin = f.op(user).is_call() && f.call(user).callee == f.call(self.origin).callee;
                self.usage.is_lost |= !is_origin && !is_read_by(f, user, pointer);
            }
        }
    }
}

fn callee_name<'f>(f: &'f Function<'_>, inst: Value) -> Option<&'f [u8]> {
    let callee = f.op(inst).is_call().then(|| f.call(inst).callee)??;
    Some(f.module().global(callee).name())
}

fn is_destructor(f: &Function<'_>, inst: Value) -> bool {
    callee_name(f, inst).is_some_and(|name| {
        let is_cpp = [&b"D1Ev"[..], b"D2Ev", b"10_M_disposeEv"].iter().any(|end| name.ends_with(end));
        is_cpp || memmem::find(name, b"drop_in_place").is_some()
    })
}

/// Whether an instruction is a call that at most reads through a pointer.
fn is_read_by(f: &Function<'_>, inst: Value, pointer: Value) -> bool {
    if !f.op(inst).is_call() {
        return false;
    }
    let name = callee_name(f, inst).unwrap_or_default();
    let mut passed = f.call_arguments(inst).iter().zip(f.argument_attrs(inst)).filter(|(value, _)| **value == pointer);
    name.starts_with(b"llvm.lifetime")
        || name.starts_with(b"llvm.assume")
        || passed.all(|(_, attrs)| !attrs.access.has(ModRef::WRITE))
        || takes_only_const(name, f.call_arguments(inst).first() == Some(&pointer))
}

/// Whether a C++ function has no pointer or reference to anything but `const`. LLVM is not told of that.
fn takes_only_const(symbol: &[u8], is_first_argument: bool) -> bool {
    let may_be_mutable_this = is_first_argument && symbol.starts_with(b"_ZN") && !symbol.starts_with(b"_ZNK");
    let demangled = cpp_demangle::Symbol::new(symbol).ok().and_then(|symbol| symbol.demangle().ok());
    let signature = demangled.filter(|_| symbol.starts_with(b"_Z") && !may_be_mutable_this);
    signature.is_some_and(|signature| {
        signature.match_indices(['&', '*']).all(|(index, _)| signature[..index].ends_with("const"))
    })
}
