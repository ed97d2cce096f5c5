//! Adds instructions before one of a function's own.

use memopt_ir::{CallSite, Constant, Function, Op, Position, Predicate, Symbol, Type, Value};

/// The base-two logarithm of the alignment of a counter or a slot.
pub(super) const WORD_ALIGN: u8 = 3;

pub(super) struct Builder<'f, 'm> {
    pub f: &'f mut Function<'m>,
    pub position: Position,
}

impl<'f, 'm> Builder<'f, 'm> {
    pub fn before(f: &'f mut Function<'m>, inst: Value) -> Self {
        Self { f, position: Position::Before(inst) }
    }

    pub fn at_start(f: &'f mut Function<'m>) -> Self {
        let first = f.first(f.entry()).expect("a verified block has a terminator");
        Self::before(f, first)
    }

    pub fn word(&mut self, number: u64) -> Value {
        self.f.int(Type::I64, number.into())
    }

    /// The address of a byte of one of the runtime's variables or functions.
    pub fn global(&mut self, name: &str, offset: usize) -> Value {
        let address = Constant::address(Symbol::new(name));
        self.f.constant(&if offset == 0 { address } else { address.offset(offset as i64) })
    }

    pub fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.f.insert(self.position, op, self.f.ty(left), &[left, right])
    }

    pub fn cast(&mut self, op: Op, value: Value, ty: Type) -> Value {
        if self.f.ty(value) == ty { value } else { self.f.insert(self.position, op, ty, &[value]) }
    }

    pub fn compare(&mut self, predicate: Predicate, left: Value, right: Value) -> Value {
        self.f.insert_compare(self.position, predicate, left, right)
    }

    pub fn offset(&mut self, address: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return address;
        }
        let operands = [address, self.word(bytes)];
        self.f.insert_typed(self.position, Op::Gep, Type::PTR, Type::I8, &operands)
    }

    /// Loads from an address that need not be aligned.
    pub fn load(&mut self, ty: Type, address: Value) -> Value {
        let load = self.f.insert(self.position, Op::Load, ty, &[address]);
        self.f.set_align(load, 0);
        load
    }

    pub fn load_aligned(&mut self, ty: Type, address: Value) -> Value {
        let load = self.load(ty, address);
        self.f.set_align(load, WORD_ALIGN);
        load
    }

    pub fn store_aligned(&mut self, value: Value, address: Value) {
        let store = self.f.insert(self.position, Op::Store, Type::VOID, &[value, address]);
        self.f.set_align(store, WORD_ALIGN);
    }

    /// Calls a function of the runtime.
    pub fn call(&mut self, name: &str, result: Type, arguments: &[Value]) -> Value {
        let callee = self.global(name, 0);
        self.f.insert_call(self.position, CallSite::new(callee, result, arguments))
    }
}
