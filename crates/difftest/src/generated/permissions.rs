//! Collects what a run of the model permits an optimized program to do to shared memory.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::memory::Pointer;
use super::tree::*;
use crate::trace::{Bytes, FIRST_GLOBAL, MAPPING, PUBLISHED, Permissions, Permitted, byte_range};

pub struct Recorder<'t> {
    globals: &'t [Global],
    periods: Vec<Permitted>,
    arguments: Vec<Argument<'t>>,
    /// By object, the bytes written in the current period, in case the object is published.
    recent_writes: FxHashMap<usize, Bytes>,
}

/// An argument of a finished call. What it permits is known only when the run has weakened the parameter's promises.
pub struct Argument<'t> {
    pub param: &'t Param,
    pub pointer: Pointer,
    /// The bytes of its object that the call wrote through it.
    pub written: Bytes,
    pub periods: Range<usize>,
}

impl<'t> Recorder<'t> {
    pub fn new(globals: &'t [Global]) -> Self {
        Recorder {
            globals,
            periods: vec![Permitted::default()],
            arguments: Vec::new(),
            recent_writes: FxHashMap::default(),
        }
    }

    /// The number of the current period.
    pub fn period(&self) -> usize {
        self.periods.len() - 1
    }

    /// The trace's number for the object, if it is shared.
    fn shared(&self, pointer: Pointer) -> Option<usize> {
        let index = pointer.object.checked_sub(1)?;
        Some(if self.globals.get(index)?.mapped_align.is_some() { MAPPING } else { FIRST_GLOBAL + index })
    }

    pub fn access(&mut self, pointer: Pointer, size: u64, effect: u8) {
        let bytes = byte_range(pointer.offset as u64, size);
        if let Some(object) = self.shared(pointer) {
            self.permit(self.period(), object, bytes, effect);
        } else if effect & WRITE != 0 {
            *self.recent_writes.entry(pointer.object).or_default() |= bytes;
        }
    }

    pub fn publish(&mut self, block: Pointer) {
        let written = self.recent_writes.get(&block.object).copied().unwrap_or(0);
        self.permit(self.period(), PUBLISHED, written, WRITE);
    }

    fn permit(&mut self, period: usize, object: usize, bytes: Bytes, effect: u8) {
        let period = &mut self.periods[period];
        let written = if effect & WRITE != 0 { bytes } else { 0 };
        period.owned[object] |= written;
        if object == MAPPING {
            period.readable |= bytes;
            period.writable |= written;
        }
    }

    pub fn synchronize(&mut self, follows_call: bool) {
        self.recent_writes.clear();
        self.periods.push(Permitted { follows_call, ..Permitted::default() });
    }

    /// Notes a finished access. One to private memory synchronizes with nothing, and an optimizer may remove it.
    pub fn order(&mut self, pointer: Pointer, order: Order) {
        if matches!(order, Order::Paired | Order::Sequential) && self.shared(pointer).is_some() {
            self.synchronize(false);
        }
    }

    pub fn passed(&mut self, argument: Argument<'t>) {
        // The parameter's attributes may let the callee make its writes last of all.
        *self.recent_writes.entry(argument.pointer.object).or_default() |= argument.written;
        self.arguments.push(argument);
    }

    pub fn finish(mut self) -> Permissions {
        for argument in std::mem::take(&mut self.arguments) {
            self.permit_by_attributes(&argument);
        }
        let mapping_align = self.globals.iter().find_map(|global| global.mapped_align).unwrap_or(1);
        Permissions { periods: self.periods, mapping_align }
    }

    fn permit_by_attributes(&mut self, argument: &Argument) {
        let Some(object) = self.shared(argument.pointer) else { return };
        let is_writable = matches!(argument.param.passing, Passing::Result { .. });
        let is_noalias = argument.param.promises.has(Promise::NoAlias);
        let size = if is_writable { RECORD } else { argument.param.dereferenceable.get() };
        let dereferenceable = if size > 0 { byte_range(argument.pointer.offset as u64, size) } else { 0 };
        for period in argument.periods.clone() {
            // `writable` permits a store at entry, and later ones while no other thread can reach the bytes.
            let may_store = is_writable && (is_noalias || period == argument.periods.start);
            self.permit(period, object, dereferenceable, if may_store { WRITE } else { READ });
            if is_noalias {
                // Bytes that are written through a `noalias` parameter are private for the whole call.
                self.periods[period].owned[object] |= argument.written;
            }
        }
    }
}
