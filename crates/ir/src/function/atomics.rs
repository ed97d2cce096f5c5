//! Reads, changes and adds atomic instructions.

use super::{Function, Op, Ordering, Position, Text, Value};
use crate::error::{Error, Result};
use crate::read::Cursor;
use crate::{Atomic, Type, TypeKind};

impl Function<'_> {
    /// What makes an instruction atomic, or None if it is not.
    ///
    /// # Errors
    /// If its text has syntax that the reader only skips.
    pub fn atomic(&self, inst: Value) -> Result<Option<Atomic>> {
        let node = self.node(inst);
        if node.ordering == Ordering::NotAtomic {
            return Ok(None);
        }
        // The reader leaves zero there.
        if let Some(index) = node.extra.checked_sub(1) {
            return Ok(Some(self.built.atomics[index as usize].clone()));
        }
        let body = self.details[inst.index()].body;
        let cursor = Cursor::new(&self.module.source[..body.end as usize], body.start as usize);
        let last_operand = self.operand_spans[super::run(node.first_operand, node.operand_count)].last();
        Atomic::read(cursor, node.op, last_operand.map(|span| span.end as usize))
            .map(Some)
            .map_err(Error::into_unsupported)
    }

    /// Changes what makes an access or a fence atomic. With None, a load or a store becomes a plain one.
    ///
    /// # Panics
    /// If the instruction cannot be so: only an `atomicrmw` has an operation, and only a `cmpxchg` a second ordering.
    pub fn set_atomic(&mut self, inst: Value, atomic: Option<Atomic>) {
        let op = self.op(inst);
        let suits = atomic.as_ref().map_or(matches!(op, Op::Load | Op::Store), |atomic| {
            matches!(op, Op::Load | Op::Store | Op::Fence | Op::CmpXchg | Op::AtomicRmw)
                && atomic.operation.is_some() == (op == Op::AtomicRmw)
                && atomic.failure.is_some() == (op == Op::CmpXchg)
        });
        assert!(suits, "a '{}' cannot be {atomic:?}", op.keyword());
        self.node_mut(inst).ordering = atomic.as_ref().map_or(Ordering::NotAtomic, Atomic::class);
        self.built.atomics.extend(atomic);
        self.node_mut(inst).extra = self.built.atomics.len() as u32;
        self.touch(inst, Text::Stale);
    }

    /// Adds a `fence`, an `atomicrmw` or a `cmpxchg`, aligned to the size of its value. For an atomic load or store,
    /// [insert](Self::insert) a plain one and [make it atomic](Self::set_atomic).
    ///
    /// # Panics
    /// If `op` is none of the three, or `atomic` or the operands do not suit it.
    pub fn insert_atomic(&mut self, position: Position, op: Op, operands: &[Value], atomic: Atomic) -> Value {
        let accessed = operands.last().map_or(Type::VOID, |&value| self.ty(value));
        let ty = match (op, operands.len()) {
            (Op::Fence, 0) | (Op::AtomicRmw, 2) => accessed,
            (Op::CmpXchg, 3) => {
                self.types.intern(TypeKind::Struct { name: b"", fields: [accessed, Type::I1].into(), packed: false })
            }
            (_, count) => panic!("no atomic '{}' with {count} operands can be added", op.keyword()),
        };
        let inst = self.insert(position, op, ty, operands);
        self.node_mut(inst).align =
            self.types.store_size(accessed).map_or(0, |size| size.next_power_of_two().ilog2() as u8);
        self.set_atomic(inst, Some(atomic));
        inst
    }
}
