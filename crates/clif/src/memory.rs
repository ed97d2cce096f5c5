//! What Cranelift's instructions do to memory, and which of them alias.

use cranelift_codegen::entity::EntityRef;
use cranelift_codegen::ir::{self, AliasRegion, Function, InstructionData, MemFlagsData, Opcode, Value};
use memopt_memssa::{Effect, Inst, Oracle};
use rustc_hash::FxHashMap;

use crate::address::{Address, Addresses, Base};

/// A load or store that is not atomic and has a fixed size.
pub struct Transfer {
    pub address: Address,
    pub flags: MemFlagsData,
    /// What is loaded or stored.
    pub value: Value,
    bytes: u64,
}

impl Transfer {
    pub fn of(function: &Function, addresses: &Addresses, inst: ir::Inst) -> Option<Self> {
        let dfg = &function.dfg;
        let (opcode, pointer, offset, flags, value) = match dfg.insts[inst] {
            InstructionData::Load { opcode, arg, offset, flags } => {
                (opcode, arg, offset, flags, dfg.first_result(inst))
            }
            InstructionData::Store { opcode, args, offset, flags } => (opcode, args[1], offset, flags, args[0]),
            _ => return None,
        };
        let bytes = match opcode {
            Opcode::Load | Opcode::Store if !dfg.value_type(value).is_dynamic_vector() => dfg.value_type(value).bytes(),
            Opcode::Uload8 | Opcode::Sload8 | Opcode::Istore8 => 1,
            Opcode::Uload16 | Opcode::Sload16 | Opcode::Istore16 => 2,
            Opcode::Uload32 | Opcode::Sload32 | Opcode::Istore32 => 4,
            Opcode::Uload8x8 | Opcode::Uload16x4 | Opcode::Uload32x2 => 8,
            Opcode::Sload8x8 | Opcode::Sload16x4 | Opcode::Sload32x2 => 8,
            _ => return None,
        };
        let address = addresses.of(dfg, pointer).plus(i64::from(offset).cast_unsigned());
        Some(Self { address, flags: dfg.mem_flags[flags], value, bytes: bytes.into() })
    }

    fn is_inside_a_slot(&self, function: &Function) -> bool {
        let Base::Slot(slot) = self.address.base else { return false };
        self.address.offset.saturating_add(self.bytes) <= function.sized_stack_slots[slot].size.into()
    }

    fn may_overlap(&self, other: &Self, function: &Function) -> bool {
        if self.flags.alias_region().zip(other.flags.alias_region()).is_some_and(|(a, b)| a != b) {
            return false;
        }
        let (a, b) = (self.address, other.address);
        if (a.base, a.mask) == (b.base, b.mask) {
            let distance = |from: Address, to: Address| to.offset.wrapping_sub(from.offset) & to.mask;
            return distance(a, b) < self.bytes || distance(b, a) < other.bytes;
        }
        a.base == b.base || !self.is_inside_a_slot(function) || !other.is_inside_a_slot(function)
    }
}

/// Calls, atomics and fences are defs. A trap only observes memory, which does not matter to loads.
pub fn effect(opcode: Opcode) -> Option<Effect> {
    if opcode.can_store() || opcode.is_call() || opcode.other_side_effects() {
        Some(Effect::Def)
    } else {
        opcode.can_load().then_some(Effect::Use)
    }
}

/// The alias oracle. Its buckets are the function's alias regions, and one for the defs that have none.
pub struct Memory<'a> {
    pub function: &'a mut Function,
    pub addresses: Addresses,
    defs: FxHashMap<Option<AliasRegion>, Vec<Inst>>,
}

impl<'a> Memory<'a> {
    /// `insts` are the reachable instructions, each after those that dominate it.
    pub fn new(function: &'a mut Function, insts: &[ir::Inst]) -> Self {
        let mut memory = Self { function, addresses: Addresses::default(), defs: FxHashMap::default() };
        for &inst in insts {
            memory.addresses.learn(&memory.function.dfg, inst);
            if effect(memory.function.dfg.insts[inst].opcode()) == Some(Effect::Def) {
                let region = memory.transfer(inst).and_then(|store| store.flags.alias_region());
                memory.defs.entry(region).or_default().push(Inst::new(inst.index()));
            }
        }
        memory
    }

    pub fn transfer(&self, inst: ir::Inst) -> Option<Transfer> {
        Transfer::of(self.function, &self.addresses, inst)
    }
}

impl Oracle for Memory<'_> {
    type Location = Transfer;
    type Key = Option<AliasRegion>;

    fn clobbers(&mut self, inst: Inst, load: &Transfer) -> bool {
        self.transfer(ir::Inst::new(inst.index())).is_none_or(|store| store.may_overlap(load, self.function))
    }

    fn keys(&mut self, load: &Transfer, out: &mut Vec<Self::Key>) -> bool {
        let region = load.flags.alias_region();
        out.extend([region, None]);
        region.is_some()
    }

    fn members(&mut self, key: Self::Key, out: &mut Vec<Inst>) {
        out.extend(self.defs.get(&key).into_iter().flatten());
    }
}
