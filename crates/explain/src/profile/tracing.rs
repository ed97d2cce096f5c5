//! Adds to one function what keeps the thread's call path, and the calls that report allocations and copies.

use memopt_cfg::Graph;
use memopt_ir::{Function, Op, Position, Type, TypeKind, Value};

use super::Shape;
use super::builder::Builder;
use super::events::{Event, Size};
use super::paths::{SiteId, event_word};
use crate::subject::Subject;

const PATH: &str = "memopt.path";
/// Where a Rust `String` has its capacity and its pointer. Should that change, the counts are wrong but no more.
const STRING_CAPACITY: u64 = 0;
const STRING_POINTER: u64 = 8;

/// A call that is an event, or else one that may lead to some.
pub(super) struct Traced {
    call: Value,
    site: SiteId,
    event: Option<Event>,
}

pub(super) fn plan(subject: &Subject<'_>, shape: &Shape) -> Vec<Traced> {
    let f = subject.case.original();
    let traced = shape.sites().filter_map(|(call, site)| {
        let event = Event::of(&subject.case, call);
        let is_ordinary_call = f.op(call).is_call() && !f.call(call).is_intrinsic && !f.call(call).is_assembly;
        (event.is_some() || is_ordinary_call).then_some(Traced { call, site, event })
    });
    traced.collect()
}

pub(super) fn insert(f: &mut Function<'_>, calls: &[Traced]) {
    if calls.is_empty() {
        return;
    }
    let path_type = f.types_mut().intern(TypeKind::Int(u128::BITS));
    let mut start = Builder::at_start(f);
    let variable = start.global(PATH, 0);
    let path = start.load_aligned(path_type, variable);
    for traced in calls {
        let mut builder = Builder::before(f, traced.call);
        match traced.event {
            Some(event) => builder.report(path, traced, event),
            None => builder.extend(path, traced.site),
        }
    }
}

/// `path` is the one by which the function was called.
impl Builder<'_, '_> {
    fn extend(&mut self, path: Value, site: SiteId) {
        let [width, site] = [SiteId::BITS, site].map(|number| self.f.int(self.f.ty(path), number.into()));
        let shifted = self.binary(Op::Shl, path, width);
        let extended = self.binary(Op::Or, shifted, site);
        let variable = self.global(PATH, 0);
        self.store_aligned(extended, variable);
    }

    fn report(&mut self, path: Value, &Traced { call, site, .. }: &Traced, event: Event) {
        let first = self.f.operand(call, 0);
        let null = self.f.zero(Type::PTR);
        let (function, details) = match event {
            Event::Free => {
                self.call("memopt.freed", Type::VOID, &[first]);
                return;
            }
            Event::Copy(length) => ("memopt.copied", vec![length]),
            Event::Allocate(size) | Event::Reallocate(size) => {
                self.move_past(call);
                let old = if matches!(event, Event::Reallocate(_)) { first } else { null };
                ("memopt.allocated", vec![call, self.block_size(call, size), old])
            }
            Event::Duplicate => {
                self.move_past(call);
                ("memopt.duplicated", vec![call])
            }
            Event::EditString => {
                let old = self.load(Type::PTR, first);
                self.move_past(call);
                ("memopt.string.edited", vec![first, old])
            }
            Event::MakeString => {
                self.move_past(call);
                let [block, size] = [STRING_POINTER, STRING_CAPACITY].map(|offset| self.offset(first, offset));
                ("memopt.allocated", vec![self.load(Type::PTR, block), self.load(Type::I64, size), null])
            }
        };
        let event = self.word(event_word(site, matches!(event, Event::Copy(_))));
        self.call(function, Type::VOID, &[vec![path, event], details].concat());
    }

    /// Goes to where a call has returned. It can then be no sibling call, but no recursion counts on one of these.
    fn move_past(&mut self, call: Value) {
        self.position = Position::Before(self.f.next(call).unwrap_or_else(|| {
            let block = self.f.block_of(call);
            let between = self.f.split_predecessors(self.f.successors(block)[0], &[block]);
            self.f.terminator(between)
        }));
    }

    fn block_size(&mut self, call: Value, size: Size) -> Value {
        match size {
            Size::Argument(index) => self.f.operand(call, index),
            Size::Product => self.binary(Op::Mul, self.f.operand(call, 0), self.f.operand(call, 1)),
            Size::Stored => self.load(Type::I64, self.f.operand(call, 1)),
        }
    }
}
