//! Finds the phis that only ever carry one value, through any web of other phis, in linear time.

use memopt_cfg::Dominators;
use memopt_ir::{Function, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Copy, PartialEq)]
enum Carried {
    Nothing,
    One(Value),
    Several,
}

impl Carried {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, either) | (either, Self::Nothing) => either,
            _ if self == other => self,
            _ => Self::Several,
        }
    }
}

#[derive(Default)]
pub(super) struct UniformPhis {
    carried: FxHashMap<Value, Carried>,
    /// The phis that lie between a value and a phi that was said to carry it. An edit is followed through them.
    passed: FxHashSet<Value>,
}

impl UniformPhis {
    pub fn reset(&mut self, value_count: usize) {
        self.unsettle(value_count);
        self.passed.clear();
    }

    /// Has each web solved anew. The answers that were given stay in use.
    pub fn unsettle(&mut self, value_count: usize) {
        crate::tables::recycle(&mut self.carried, value_count / 32);
    }

    /// Forgets what a value carries, and returns whether an answer came through it.
    #[inline]
    pub fn forget(&mut self, value: Value) -> bool {
        let was_passed = !self.passed.is_empty() && self.passed.remove(&value);
        if was_passed {
            self.carried.remove(&value);
        }
        was_passed
    }

    /// The one value that the phi carries.
    pub fn value_of(&mut self, f: &Function<'_>, dominators: &Dominators, phi: Value) -> Option<Value> {
        let inputs = f.operands(phi);
        let mut plain = inputs.iter().filter(|&&input| f.op(input) != Op::Phi);
        let first = plain.next();
        let value = if inputs.iter().all(|&input| input == inputs[0]) {
            *inputs.first()?
        } else if plain.any(|other| Some(other) != first) {
            return None;
        } else {
            self.solve(f, phi);
            let Carried::One(value) = self.carried[&phi] else { return None };
            self.mark_passed(f, phi);
            value
        };
        // An answer from earlier in a pass may name a value that has been erased or moved since.
        let is_above = dominators.strictly_dominates(f.block_of(value), f.block_of(phi));
        (f.op(value) != Op::Erased && is_above).then_some(value)
    }

    fn mark_passed(&mut self, f: &Function<'_>, phi: Value) {
        let mut pending: SmallVec<[Value; 8]> = smallvec![phi];
        while let Some(member) = pending.pop() {
            if f.op(member) == Op::Phi && self.passed.insert(member) {
                pending.extend_from_slice(f.operands(member));
            }
        }
    }

    /// Settles the phi and every unsettled phi that feeds it.
    fn solve(&mut self, f: &Function<'_>, phi: Value) {
        if self.carried.contains_key(&phi) {
            return;
        }
        self.carried.insert(phi, Carried::Nothing);
        let mut web: SmallVec<[Value; 8]> = smallvec![phi];
        let mut next = 0;
        while let Some(&member) = web.get(next) {
            next += 1;
            let mut carried = Carried::Nothing;
            for &input in f.operands(member) {
                carried = carried.join(match f.op(input) {
                    Op::Phi => *self.carried.entry(input).or_insert_with(|| {
                        web.push(input);
                        Carried::Nothing
                    }),
                    _ => Carried::One(input),
                });
            }
            self.carried.insert(member, carried);
        }
        while let Some(member) = web.pop() {
            let carried = self.carried[&member];
            for user in f.users(member) {
                if let Some(known) = self.carried.get_mut(&user).filter(|known| known.join(carried) != **known) {
                    *known = known.join(carried);
                    web.push(user);
                }
            }
        }
    }
}
