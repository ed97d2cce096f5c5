//! Integers as a base plus a constant. Equal expressions over equal operands get the same base.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{DataFlowGraph, Inst, InstructionData, Opcode, StackSlot, Type, Value};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Base {
    Zero,
    Slot(StackSlot),
    /// This value, or any other that is computed in the same way.
    Opaque(Value),
    /// A sum of two bases, by its number among the sums.
    Sum(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Base,
    pub offset: u64,
    /// All ones in the integer's width, at which offsets wrap.
    pub mask: u64,
}

impl Address {
    fn new(base: Base, ty: Type) -> Self {
        Self { base, offset: 0, mask: u64::MAX >> (64 - ty.bits().clamp(1, 64)) }
    }

    pub fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes) & self.mask, ..self }
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Expression {
    opcode: Opcode,
    condition: Option<IntCC>,
    ty: Type,
    operands: Vec<Address>,
}

#[derive(Default)]
pub struct Addresses {
    by_value: FxHashMap<Value, Address>,
    expressions: FxHashMap<Expression, Value>,
    sums: FxHashMap<(Base, Base), usize>,
}

impl Addresses {
    pub fn of(&self, dfg: &DataFlowGraph, value: Value) -> Address {
        let value = dfg.resolve_aliases(value);
        self.by_value.get(&value).copied().unwrap_or_else(|| Address::new(Base::Opaque(value), dfg.value_type(value)))
    }

    /// Works out the result of `inst` from what is known of its operands.
    pub fn learn(&mut self, dfg: &DataFlowGraph, inst: Inst) {
        let &[result] = dfg.inst_results(inst) else { return };
        let fits = |&value: &Value| dfg.value_type(value).is_int() && dfg.value_type(value).bits() <= 64;
        if !fits(&result) || !dfg.inst_args(inst).iter().all(fits) {
            return;
        }
        let (data, ty) = (dfg.insts[inst], dfg.value_type(result));
        let address = match data {
            InstructionData::UnaryImm { opcode: Opcode::Iconst, imm } => {
                Address::new(Base::Zero, ty).plus(imm.bits().cast_unsigned())
            }
            InstructionData::StackAddr { stack_slot, offset, .. } => {
                Address::new(Base::Slot(stack_slot), ty).plus(i64::from(offset).cast_unsigned())
            }
            InstructionData::Binary { opcode: Opcode::Iadd, args } => {
                let [a, b] = args.map(|arg| self.of(dfg, arg));
                Address { base: self.sum(a.base, b.base), ..a }.plus(b.offset)
            }
            InstructionData::Unary { opcode, .. }
            | InstructionData::Binary { opcode, .. }
            | InstructionData::Ternary { opcode, .. }
            | InstructionData::IntCompare { opcode, .. }
                if !opcode.can_load() && !opcode.other_side_effects() =>
            {
                let operands = dfg.inst_args(inst).iter().map(|&arg| self.of(dfg, arg)).collect();
                let expression = Expression { opcode, condition: data.cond_code(), ty, operands };
                Address::new(Base::Opaque(*self.expressions.entry(expression).or_insert(result)), ty)
            }
            _ => return,
        };
        self.by_value.insert(result, address);
    }

    fn sum(&mut self, a: Base, b: Base) -> Base {
        let next = self.sums.len();
        match (a.min(b), a.max(b)) {
            (Base::Zero, other) => other,
            pair => Base::Sum(*self.sums.entry(pair).or_insert(next)),
        }
    }
}
