//! The tests of a call's length, and the pieces that cover each range of lengths.

use memopt_cfg::Block;
use memopt_ir::{Function, MetadataKind, Op, Position, Predicate, Type, TypeKind, Value};

/// The narrowest rung that has two pieces. Below it, three single bytes cover lengths of 1 to 3.
const NARROWEST_PAIR: u64 = 4;

/// The block for one range of lengths, which still needs its accesses and its jump to the join.
pub(super) struct Rung {
    pub block: Block,
    /// The bytes in each piece.
    pub width: u64,
    /// Where the pieces start, in order. They may overlap.
    pub offsets: Vec<Value>,
}

pub(super) struct Ladder {
    pub rungs: Vec<Rung>,
    /// The block that has the call now. It takes the length zero too.
    pub library: Block,
    /// What followed the call.
    pub join: Block,
}

/// Branches round `call` for lengths from 1 to twice `widest`.
pub(super) fn build(f: &mut Function<'_>, call: Value, widest: u64) -> Ladder {
    let (head, length) = (f.block_of(call), f.operand(call, 2));
    let join = f.split_block(f.next(call).expect("a call is no terminator"));
    let library = f.split_block(call);
    Builder::at_end(f, library, call).jump(join);

    let mut test = f.add_block(head);
    let mut builder = Builder::at_end(f, head, call);
    let last_byte = builder.with_constant(Op::Sub, length, 1);
    builder.branch_if_below(last_byte, 2 * widest, [test, library]);

    let mut rungs = Vec::new();
    let mut width = widest;
    while width >= NARROWEST_PAIR {
        let block = f.add_block(test);
        let shorter = f.add_block(block);
        Builder::at_end(f, test, call).branch_if_below(length, width, [shorter, block]);
        let tail = Builder::at_end(f, block, call).with_constant(Op::Sub, length, width);
        rungs.push(Rung { block, width, offsets: vec![f.int(Type::I64, 0), tail] });
        (test, width) = (shorter, width / 2);
    }
    let middle = Builder::at_end(f, test, call).with_constant(Op::LShr, length, 1);
    rungs.push(Rung { block: test, width: 1, offsets: vec![f.int(Type::I64, 0), middle, last_byte] });
    Ladder { rungs, library, join }
}

/// Adds instructions at one place, with the source line of the call that they stand for.
pub(super) struct Builder<'f, 'm> {
    pub f: &'f mut Function<'m>,
    pub position: Position,
    call: Value,
}

impl<'f, 'm> Builder<'f, 'm> {
    pub fn at_end(f: &'f mut Function<'m>, block: Block, call: Value) -> Self {
        Self { f, position: Position::End(block), call }
    }

    pub fn before(f: &'f mut Function<'m>, call: Value) -> Self {
        Self { f, position: Position::Before(call), call }
    }

    pub fn locate(&mut self, inst: Value) -> Value {
        self.f.copy_metadata(inst, self.call, |kind| kind == MetadataKind::Dbg);
        inst
    }

    pub fn insert(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let inst = self.f.insert(self.position, op, ty, operands);
        self.locate(inst)
    }

    pub fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.insert(op, self.f.ty(left), &[left, right])
    }

    pub fn with_constant(&mut self, op: Op, left: Value, right: u64) -> Value {
        let right = self.f.int(self.f.ty(left), right.into());
        self.binary(op, left, right)
    }

    pub fn compare(&mut self, predicate: Predicate, left: Value, right: Value) -> Value {
        let inst = self.f.insert_compare(self.position, predicate, left, right);
        self.locate(inst)
    }

    pub fn address(&mut self, base: Value, offset: Value) -> Value {
        if self.f.as_unsigned(offset) == Some(0) {
            return base;
        }
        let inst = self.f.insert_typed(self.position, Op::Gep, Type::PTR, Type::I8, &[base, offset]);
        self.locate(inst)
    }

    /// Loads each piece of a rung.
    pub fn load_pieces(&mut self, rung: &Rung, base: Value) -> Vec<Value> {
        let ty = match rung.width {
            16 => self.f.types_mut().intern(TypeKind::Vector { element: Type::I64, count: 2, scalable: false }),
            width => self.f.types_mut().int(8 * width as u32),
        };
        let load = |&offset: &Value| {
            let address = self.address(base, offset);
            let load = self.insert(Op::Load, ty, &[address]);
            self.f.set_align(load, 0);
            load
        };
        rung.offsets.iter().map(load).collect()
    }

    pub fn jump(&mut self, target: Block) {
        self.branch(None, &[target]);
    }

    fn branch_if_below(&mut self, value: Value, bound: u64, targets: [Block; 2]) {
        let bound = self.f.int(Type::I64, bound.into());
        let is_below = self.compare(Predicate::LT, value, bound);
        self.branch(Some(is_below), &targets);
    }

    pub fn branch(&mut self, condition: Option<Value>, targets: &[Block]) {
        let Position::End(block) = self.position else { unreachable!("a branch ends its block") };
        let branch = self.f.append_branch(block, condition, targets);
        self.locate(branch);
    }
}
