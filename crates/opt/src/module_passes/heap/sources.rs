//! Walks back from a pointer to the allocations that it may come from. Two things need that.
//!
//! The blocks that one `realloc` may get are lives of one variable, so they share a buffer.
//!
//! `end - start` is a length and no pointer, so it may be stored anywhere. But `block - other` is a pointer in
//! disguise, which `other` turns back into one. So a difference is unmarked only if both sides always point to objects
//! that are followed: whatever it is then added to has the same marks. `block - null` is a pointer too. So if the right
//! side may be null, as the start of an empty vector is, the block counts as lent, and must be seen to be freed.
//!
//! The distance from one block to another is longer once one of them is on the stack, and may no longer fit an `int`.

use memopt_ir::{Function, Op, Value};
use rustc_hash::FxHashSet;

use super::contexts::Site;
use super::escape::{Escape, bases, drops_high_bits};
use super::offsets::Offsets;
use crate::body::HeapRefusal as Refusal;
use crate::facts::{Known, Language};
use crate::legality::allocator::Primitive;

#[derive(Default)]
struct Sources {
    allocations: Vec<Site>,
    /// Whether the pointer may also be one that is not followed.
    has_others: bool,
    may_be_null: bool,
}

/// What has become of a difference on its way through arithmetic.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Width {
    Whole,
    Cut,
    /// It was cut, and is now a part of a sum or the like.
    CutAndMixed,
}

impl Width {
    fn after(self, f: &Function<'_>, inst: Value) -> Self {
        let mixes = matches!(f.op(inst), Op::Add | Op::Sub | Op::Mul | Op::Xor)
            && f.operands(inst).iter().all(|&operand| f.op(operand) != Op::Int);
        match self {
            Self::Whole if drops_high_bits(f, inst) => Self::Cut,
            Self::Cut if mixes => Self::CutAndMixed,
            _ => self,
        }
    }
}

fn is_from_call(f: &Function<'_>, mut value: Value) -> bool {
    while matches!(f.op(value), Op::Gep | Op::PtrToInt | Op::Freeze) {
        value = f.operand(value, 0);
    }
    f.op(value).is_call()
}

impl Escape<'_, '_> {
    /// Takes in the allocations that are tied to those so far. If there are none, marks the differences that need it.
    pub fn settle_sources(&mut self) -> Result<(), Refusal> {
        let reallocs: Vec<Site> =
            self.releases.iter().copied().filter(|&call| self.primitive(call) == Some(Primitive::Realloc)).collect();
        let first_operand = |call: &Site| call.context.at(self.contexts.function(call.context).operand(call.value, 0));
        let mut allocations = self.sources(reallocs.iter().map(first_operand).collect())?.allocations;

        self.contexts.charge(self.differences.len() + self.releases.len())?;
        let mut disguised = Vec::new();
        for difference in self.differences.clone() {
            match self.sources_of_length(difference)? {
                Some(more) => allocations.extend(more),
                None => disguised.push(difference),
            }
        }
        allocations.into_iter().for_each(|allocation| self.add_allocation(allocation));
        if !self.has_pending() {
            for difference in disguised {
                let operands = self.contexts.function(difference.context).operands(difference.value);
                self.derive(difference, operands, Offsets::ANY);
            }
        }
        Ok(())
    }

    /// The allocations that make a difference a length, once they are followed. None if it may be a pointer.
    fn sources_of_length(&mut self, difference: Site) -> Result<Option<Vec<Site>>, Refusal> {
        let f = self.contexts.function(difference.context);
        let sides = [0, 1].map(|index| difference.context.at(f.operand(difference.value, index)));
        let [left, right] = sides.map(|side| self.pointees(side));
        let has_same_objects =
            left.len() == right.len() && left.iter().all(|a| right.iter().any(|b| a.object == b.object));
        if !has_same_objects {
            return Ok(None);
        }
        if self.has_one_base(sides)? {
            self.is_lent |= self.has_local_null(sides[1])?;
            return Ok(Some(Vec::new()));
        }
        // What a call has just returned is not the block that the other side points to.
        if sides.iter().any(|side| is_from_call(f, side.value)) || self.is_narrow_offset(difference)? {
            return Ok(None);
        }
        let (left, right) = (self.sources(vec![sides[0]])?, self.sources(vec![sides[1]])?);
        let is_length = !left.has_others && !right.has_others;
        self.is_lent |= is_length && right.may_be_null;
        Ok(is_length.then(|| [left.allocations, right.allocations].concat()))
    }

    /// Whether its function cuts a difference short, and then moves a pointer by it, or lets other code do so.
    fn is_narrow_offset(&self, difference: Site) -> Result<bool, Refusal> {
        let f = self.contexts.function(difference.context);
        let program = self.contexts.bodies.program;
        let mut pending = vec![(difference.value, Width::Whole)];
        let mut seen = FxHashSet::default();
        while let Some((value, width)) = pending.pop() {
            for user in f.users(value) {
                self.contexts.charge(1)?;
                let leaves = match f.op(user) {
                    op if op.is_call() => !f.call(user).is_intrinsic && !program.is_library_call(f, user),
                    op => matches!(op, Op::Ret | Op::Store),
                };
                match f.op(user) {
                    _ if leaves && width == Width::Cut => return Ok(true),
                    Op::Gep | Op::IntToPtr if width != Width::Whole => return Ok(true),
                    Op::Gep | Op::IntToPtr | Op::ICmp => {}
                    op if op.is_arithmetic() || op == Op::Phi => {
                        let next = (user, width.after(f, user));
                        pending.extend(seen.insert(next).then_some(next));
                    }
                    _ => {}
                }
            }
        }
        Ok(false)
    }

    /// The values of its function that a value points into the same object as one of. None if it is a base itself.
    fn local_bases(&self, value: Site) -> Option<Vec<Value>> {
        let f = self.contexts.function(value.context);
        let is_marked = |operand: &&Value| self.is_marked(value.context.at(**operand));
        if f.op(value.value) == Op::Add {
            let marked: Vec<Value> = f.operands(value.value).iter().filter(is_marked).copied().collect();
            return (marked.len() == 1).then_some(marked);
        }
        let has_marked_index =
            f.op(value.value) == Op::Gep && f.operands(value.value)[1..].iter().any(|index| is_marked(&index));
        bases(f, value.value).filter(|_| !has_marked_index).map(<[Value]>::to_vec)
    }

    /// Whether a value is null, or the aligned nothing that an empty `Vec` points to.
    fn is_no_object(&self, value: Site) -> bool {
        match self.contexts.function(value.context).op(value.value) {
            Op::Zero | Op::Int | Op::Undef | Op::Poison => true,
            op => op == Op::Opaque && self.contexts.bodies.language == Language::Rust,
        }
    }

    /// Whether a value is no object, and is one that the program may go on to use.
    fn is_null(&self, value: Site) -> bool {
        let op = self.contexts.function(value.context).op(value.value);
        self.is_no_object(value) && !matches!(op, Op::Undef | Op::Poison)
    }

    /// Whether a value may become null on the way from its base.
    fn has_local_null(&self, value: Site) -> Result<bool, Refusal> {
        let mut pending = vec![value];
        let mut seen = FxHashSet::default();
        while let Some(value) = pending.pop() {
            self.contexts.charge(1)?;
            if self.is_null(value) {
                return Ok(true);
            }
            if seen.insert(value) {
                pending.extend(self.local_bases(value).into_iter().flatten().map(|base| value.context.at(base)));
            }
        }
        Ok(false)
    }

    /// Whether two values of one function are offsets from one pointer.
    fn has_one_base(&self, sides: [Site; 2]) -> Result<bool, Refusal> {
        let mut pending = sides.to_vec();
        let mut seen = FxHashSet::default();
        let mut base = None;
        while let Some(value) = pending.pop() {
            self.contexts.charge(1)?;
            if !seen.insert(value) || self.is_no_object(value) {
                continue;
            }
            match self.local_bases(value) {
                Some(bases) => pending.extend(bases.into_iter().map(|base| value.context.at(base))),
                None if base.replace(value).is_some() => return Ok(false),
                None => {}
            }
        }
        Ok(true)
    }

    fn sources(&mut self, mut pending: Vec<Site>) -> Result<Sources, Refusal> {
        let mut sources = Sources::default();
        let mut seen = FxHashSet::default();
        while let Some(value) = pending.pop() {
            self.contexts.charge(1)?;
            sources.may_be_null |= self.is_null(value);
            if !seen.insert(value) || self.is_no_object(value) {
                continue;
            }
            let f = self.contexts.function(value.context);
            if let Some(bases) = self.local_bases(value) {
                pending.extend(bases.into_iter().map(|base| value.context.at(base)));
            } else if let Some(primitive) = self.primitive(value) {
                sources.allocations.push(value);
                if primitive == Primitive::Realloc {
                    pending.push(value.context.at(f.operand(value.value, 0)));
                }
            } else {
                let inputs = match f.op(value.value) {
                    Op::Alloca => self.holders.contains_key(&value).then(Vec::new),
                    Op::Argument => self.contexts.argument(value).map(|argument| vec![argument]),
                    Op::Load => Some(self.stored_values(value, &mut sources)?),
                    Op::Call | Op::Invoke => self.returned_values(value)?,
                    _ => None,
                };
                sources.has_others |= inputs.is_none();
                pending.extend(inputs.unwrap_or_default());
            }
        }
        Ok(sources)
    }

    fn returned_values(&mut self, call: Site) -> Result<Option<Vec<Site>>, Refusal> {
        let Ok(callee) = self.contexts.enter(call) else { return Ok(None) };
        let f = self.contexts.function(callee);
        self.contexts.charge(f.blocks().count())?;
        let returns = f.blocks().map(|block| f.terminator(block)).filter(|&inst| f.op(inst) == Op::Ret);
        Ok(Some(returns.map(|inst| callee.at(f.operand(inst, 0))).collect()))
    }

    /// What the stores to holders may have left for a load.
    fn stored_values(&self, load: Site, sources: &mut Sources) -> Result<Vec<Site>, Refusal> {
        let f = self.contexts.function(load.context);
        let address = load.context.at(f.operand(load.value, 0));
        sources.has_others |= !self.is_always_in_holder(address)?;
        let mut values = Vec::new();
        for place in self.places(address, f.types().store_size(f.ty(load.value))) {
            let writers = &self.holders[&place.holder].writers;
            self.contexts.charge(writers.len())?;
            for (&writer, _) in writers.iter().filter(|(_, bytes)| bytes.overlaps(place.bytes)) {
                let f = self.contexts.function(writer.context);
                let stored = (f.op(writer.value) == Op::Store).then(|| writer.context.at(f.operand(writer.value, 0)));
                let is_memset = self.contexts.bodies.program.known(f, writer.value) == Known::Memset;
                sources.may_be_null |= is_memset;
                sources.has_others |= stored.is_none() && !is_memset;
                values.extend(stored);
            }
        }
        values.sort_unstable();
        Ok(values)
    }

    fn is_always_in_holder(&self, address: Site) -> Result<bool, Refusal> {
        let mut pending = vec![address];
        let mut seen = FxHashSet::default();
        while let Some(address) = pending.pop() {
            self.contexts.charge(1)?;
            if !seen.insert(address) || self.holders.contains_key(&address) {
                continue;
            }
            let f = self.contexts.function(address.context);
            let passed = (f.op(address.value) == Op::Argument).then(|| self.contexts.argument(address)).flatten();
            match (passed, bases(f, address.value)) {
                (Some(argument), _) => pending.push(argument),
                (None, Some(bases)) => pending.extend(bases.iter().map(|&base| address.context.at(base))),
                (None, None) => return Ok(false),
            }
        }
        Ok(true)
    }
}
