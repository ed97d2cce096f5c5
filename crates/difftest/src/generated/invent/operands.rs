//! Invents variables, values, conditions and addresses.

use std::cell::Cell;

use super::{GLOBAL_SIZE, Inventor, TABLE_LENGTH};
use crate::generated::tags::{SCOPES, TBAA};
use crate::generated::tree::*;
use crate::generated::types::Type;

/// Somewhere that a function accesses more than once.
#[derive(Clone)]
pub struct Place {
    pub address: Address,
    pub ty: Type,
    pub tbaa: Option<usize>,
    pub scopes: Option<usize>,
}

impl Place {
    pub fn shifted(&self, bytes: i64) -> Place {
        Place { address: self.address.shifted(bytes), ..self.clone() }
    }

    /// Element `(var & mask) + add` of an array that starts here.
    pub fn element(&self, var: Var, mask: Option<u8>, add: i64) -> Place {
        let element = if self.ty == Type::I24 { Type::I32 } else { self.ty };
        let index = Some((Amount { var: Some(var), mask, add }, element));
        Place { address: Address { index, ..self.address.clone() }, ..self.clone() }
    }
}

impl Inventor<'_> {
    pub fn data_type(&mut self) -> Type {
        self.pick(&self.style.types)
    }

    pub fn word_type(&mut self) -> Type {
        Some(self.data_type()).filter(|ty| ty.is_word()).unwrap_or(self.style.types[0])
    }

    pub fn fresh(&mut self, ty: Type) -> Var {
        self.function.vars.push(ty);
        self.assignable.push(self.function.vars.len() - 1);
        self.function.vars.len() - 1
    }

    /// A variable to assign. Assigning an old one is what makes phis.
    pub fn target(&mut self, ty: Type) -> Var {
        let old: Vec<_> = self.assignable.iter().copied().filter(|&var| self.function.vars[var] == ty).collect();
        if old.is_empty() || self.chance(25) { self.fresh(ty) } else { self.pick(&old) }
    }

    /// A variable to read.
    pub fn source(&mut self, ty: Type) -> Var {
        let old: Vec<_> = (NUMBER..self.function.vars.len()).filter(|&var| self.function.vars[var] == ty).collect();
        if old.is_empty() { self.fresh(ty) } else { self.pick(&old) }
    }

    /// A word whose value the optimizer probably does not know.
    pub fn unknown(&mut self) -> Var {
        match self.rng.u8(..3) {
            0 if !self.counters.is_empty() => self.counters[self.rng.usize(..self.counters.len())],
            1 => NUMBER,
            _ => {
                let words = (0..self.function.vars.len()).filter(|&var| self.function.vars[var].is_word());
                self.pick(&words.collect::<Vec<_>>())
            }
        }
    }

    pub fn operand(&mut self, ty: Type) -> Operand {
        match self.rng.u8(..10) {
            0 => Operand::Const(0),
            _ if ty == Type::Ptr => Operand::Var(self.source(ty)),
            1 => Operand::Const(u128::MAX / 255 * self.pick(&[1, 0xff])),
            2 | 3 => Operand::Const(self.rng.u128(..8)),
            4 | 5 => Operand::Const(self.rng.u128(..)),
            _ => Operand::Var(self.source(ty)),
        }
    }

    pub fn small_amount(&mut self, add: i64) -> Amount {
        Amount { var: Some(self.unknown()), mask: Some(self.pick(&[1, 3, 3])), add }
    }

    pub fn length(&mut self) -> Amount {
        let least = self.pick(&[0, 1, 8]);
        if self.chance(15) {
            self.small_amount(least)
        } else {
            Amount::fixed(self.pick(&[2, 4, 8, 8, 12, 16, 16, 24, 32]))
        }
    }

    pub fn condition(&mut self) -> Condition {
        use Predicate::*;
        let ty = if self.chance(30) { Type::Ptr } else { self.data_type() };
        if (ty.is_integer() || matches!(ty, Type::Ptr | Type::F32 | Type::F64)) && self.chance(35) {
            let predicate = self.pick(&[Equal, Unequal, Below, Less][..if ty.is_integer() { 4 } else { 2 }]);
            return Condition { var: self.source(ty), mask: None, predicate, with: self.operand(ty) };
        }
        let (var, mask) = (self.unknown(), self.pick(&[1, 3]));
        let with = Operand::Const(self.rng.u128(..=u128::from(mask)));
        Condition { var, mask: Some(mask), predicate: self.pick(&[Equal, Unequal, Below]), with }
    }

    pub fn rare_condition(&mut self) -> Condition {
        let (var, mask) = (self.unknown(), self.pick(&[3, 7]));
        Condition { var, mask: Some(mask), predicate: Predicate::Equal, with: Operand::Const(self.rng.u128(1..4)) }
    }

    pub fn slot(&mut self) -> usize {
        let element = if self.chance(30) { Type::I8 } else { self.data_type() };
        let size: u64 = self.pick(&[4, 8, 16, 16, 16, 32, 32]);
        let count = size.div_ceil(element.size().next_power_of_two());
        let align = self.pick(&[1, 8, 16, 16]);
        self.function.slots.push(Slot { element, count, align });
        self.function.slots.len() - 1
    }

    /// A constant offset from some base, probably with room for `size` bytes.
    pub fn fixed_address(&mut self, size: u64) -> Address {
        let base = match self.rng.u8(..10) {
            0..3 if !self.open_slots.is_empty() => Base::Slot(self.open_slots[self.rng.usize(..self.open_slots.len())]),
            0..7 if self.index != MAIN => Base::Var(self.source(Type::Ptr)),
            3 => Base::Var(self.source(Type::Ptr)),
            _ => Base::Global(self.rng.usize(..self.table())),
        };
        let room = if let Base::Slot(slot) = base { self.function.slots[slot].size() } else { GLOBAL_SIZE };
        let step = if self.chance(self.style.misaligned) { 1 } else { size.next_power_of_two().min(8) };
        let offset = match base {
            Base::Var(_) if self.chance(4) => -(step as i64),
            _ => (step * self.rng.u64(..=(room.saturating_sub(size) / step).min(16 / step).min(5))) as i64,
        };
        Address { typed: self.chance(25), inbounds: Cell::new(self.chance(80)), ..Address::at(base, offset) }
    }

    /// An address for a copy, a fill or a call, often one that is also loaded or stored.
    pub fn address(&mut self, size: u64) -> Address {
        if self.chance(50) { self.place().address } else { self.fixed_address(size) }
    }

    pub fn place_at(&mut self, address: Address, ty: Type) -> Place {
        let tbaa = self.chance(self.style.tbaa).then(|| self.rng.usize(..TBAA.len()));
        let scopes = self.chance(self.style.scopes).then(|| self.rng.usize(..SCOPES.len()));
        Place { address, ty, tbaa, scopes }
    }

    /// A place that other statements will use too.
    pub fn new_place(&mut self, ty: Type) -> Place {
        let address = self.fixed_address(ty.size());
        let place = self.place_at(address, ty);
        self.places.push(place.clone());
        place
    }

    pub fn word_place(&mut self) -> Place {
        let ty = self.word_type();
        self.new_place(ty)
    }

    pub fn place(&mut self) -> Place {
        let ty = self.data_type();
        if self.places.is_empty() || self.chance(20) {
            return self.new_place(ty);
        }
        // Recent places are the likeliest to be valid still.
        let old = self.places[self.rng.usize(self.places.len().saturating_sub(4)..self.places.len())].clone();
        let variant = match self.rng.u8(..12) {
            0 => {
                let address = old.address.shifted(self.rng.i64(0..old.ty.size() as i64));
                self.place_at(address, ty)
            }
            1 => self.place_at(old.address, ty),
            2 => old.shifted(old.ty.size() as i64),
            3 => old.element(self.unknown(), Some(self.pick(&[1, 3])), self.rng.i64(0..2)),
            4 | 5 if !self.counters.is_empty() => {
                old.element(self.counters[self.counters.len() - 1], None, self.rng.i64(0..2))
            }
            _ => return old,
        };
        self.places.push(variant.clone());
        variant
    }

    pub fn table_entry(&mut self) -> Place {
        let entry = if self.chance(60) { 0 } else { self.rng.u64(..TABLE_LENGTH) };
        let address = Address::at(Base::Global(self.table()), 8 * entry as i64);
        self.place_at(address, Type::Ptr)
    }

    pub fn access(&mut self, place: &Place) -> Access {
        let orders = [Order::Volatile, Order::Unordered, Order::Monotonic, Order::Paired, Order::Sequential];
        let orders = &orders[..if place.ty.is_word() { orders.len() } else { 1 }];
        let order = if self.chance(self.style.ordered) { self.pick(orders) } else { Order::Plain };
        Access {
            address: place.address.clone(),
            order,
            align: Cell::new(if order == Order::Plain && self.chance(10) {
                1
            } else {
                place.ty.size().next_power_of_two()
            }),
            tbaa: Cell::new(place.tbaa.filter(|_| self.chance(90))),
            scopes: Cell::new(place.scopes.filter(|_| self.chance(90))),
        }
    }

    /// One side of a copy or a fill.
    pub fn bytes_at(&mut self, address: Address) -> Access {
        let order = if self.chance(self.style.ordered) { Order::Volatile } else { Order::Plain };
        Access {
            address,
            order,
            align: Cell::new(self.pick(&[1, 8, 16])),
            tbaa: Cell::new(None),
            scopes: Cell::new(None),
        }
    }
}
