//! Questions about memory: clobbers, aliasing, and what a call may touch.

use memopt_ir::{Block, GlobalId, ModRef, Op, Value};

use super::Editor;
use crate::analysis::alias::{Barrier, Location, Part, Query, RootId};
use crate::body::Body;
use crate::facts::{Extent, Known};

/// What last may have written the memory that an access names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clobber {
    /// Nothing since the function was entered.
    Entry,
    /// This instruction, which runs before the access on every path. It may write only part of the memory, or none.
    Instruction(Value),
    /// Something on one of the paths that meet at the start of this block, and nothing since.
    Merge(Block),
}

/// Whether two accesses touch the same memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AliasResult {
    /// They share no byte, whichever iterations of a loop they run in.
    No,
    /// They may share some.
    May,
    /// One dominates the other, which touches exactly the bytes that the first did when it last ran.
    Must,
}

/// Memory that a call may read or write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Touched {
    /// The object that the argument with this index points into.
    Argument(usize),
    /// This global.
    Global(GlobalId),
    /// The new object that the call returns.
    Result,
    /// Any memory that code outside the function can reach, whether or not the call is also given a pointer to it.
    Escaped,
    /// State that no pointer can reach, such as the allocator's.
    Inaccessible,
}

impl Editor<'_, '_> {
    /// The nearest thing before a load or a store that may write its memory, however far away.
    ///
    /// `None` for any other instruction, and in a block that cannot be reached. Whether the access is volatile or
    /// atomic is for the caller to check.
    pub fn clobber(&mut self, access: Value) -> Option<Clobber> {
        let body = &mut *self.body;
        if !is_reachable_access(body, access) {
            return None;
        }
        let location = body.location(access);
        let found = body.clobber_anywhere(body.state_before(access), location);
        Some(match body.inst_of(found) {
            Some(writer) => Clobber::Instruction(writer),
            None if found == body.ssa().live_on_entry() => Clobber::Entry,
            None => Clobber::Merge(body.ssa().block(found)),
        })
    }

    /// Whether two loads or stores touch the same memory. `None` as for [`clobber`](Self::clobber).
    ///
    /// TBAA tags play no part, since storage may be reused at another type.
    pub fn alias(&mut self, a: Value, b: Value) -> Option<AliasResult> {
        let body = &mut *self.body;
        if !is_reachable_access(body, a) || !is_reachable_access(body, b) {
            return None;
        }
        let (first, second) = (body.parts(a)[0], body.location(b));
        let is_same_place = first.location.pointer == second.pointer && first.location.size() == second.size();
        let is_ordered = a == b || body.is_available(a, b) || body.is_available(b, a);
        Some(if is_same_place && is_ordered && second.size().is_some() {
            AliasResult::Must
        } else if body.touches(a, &first, &in_any_iteration(body, second)) {
            AliasResult::May
        } else {
            AliasResult::No
        })
    }

    /// What any instruction may do to the memory that a load or a store names, in any iteration of a loop.
    ///
    /// `None` as for [`clobber`](Self::clobber), or if `inst` cannot be reached. TBAA tags play no part.
    pub fn mod_ref(&mut self, inst: Value, access: Value) -> Option<ModRef> {
        let body = &mut *self.body;
        if !is_reachable_access(body, access) || !body.dominators().is_reachable(body.block_of(inst)) {
            return None;
        }
        let location = body.location(access);
        Some(body.mod_ref(inst, &in_any_iteration(body, location), ModRef::BOTH))
    }

    /// All that a call may read or write, going by its attributes and by what is known of the callee's body.
    ///
    /// `None` for any other instruction.
    pub fn touched_by(&mut self, call: Value) -> Option<Vec<(Touched, ModRef)>> {
        let body = &mut *self.body;
        if !body.op(call).is_call() {
            return None;
        }
        let mut touched: Vec<(Touched, ModRef)> = Vec::new();
        let parts = body.parts(call).to_vec();
        for (index, part) in parts.iter().enumerate().filter(|(_, part)| part.barrier != Barrier::OrderOnly) {
            let memory = describe(body, call, index, part);
            match touched.iter_mut().find(|(other, _)| *other == memory) {
                Some((_, effect)) => *effect |= part.effect,
                None => touched.push((memory, part.effect)),
            }
        }
        Some(touched)
    }
}

fn is_reachable_access(body: &Body<'_>, inst: Value) -> bool {
    matches!(body.op(inst), Op::Load | Op::Store) && body.dominators().is_reachable(body.block_of(inst))
}

/// A query that any instruction may be compared with. Round a cycle, one name of an address has many values.
fn in_any_iteration(body: &Body<'_>, mut location: Location) -> Query {
    let varies = |location: &Location| body.loops().in_cycle(body.alias().anchor(location));
    if varies(&location) {
        location = body.alias().without_indices(&location);
    }
    if varies(&location) {
        location.extent = Extent::Anywhere;
    }
    Query::new(location.untyped(), body.entry())
}

/// The memory of the call's part that has this index.
fn describe(body: &Body<'_>, call: Value, index: usize, part: &Part) -> Touched {
    let root = part.location.pointer.root;
    let Some(base) = body.alias().root(root).base else {
        return if root == RootId::INACCESSIBLE { Touched::Inaccessible } else { Touched::Escaped };
    };
    match (part.argument, body.known(call)) {
        (Some(argument), _) => Touched::Argument(argument as usize),
        (None, Known::Memcpy | Known::Memmove | Known::Memset) => Touched::Argument(index),
        (None, Known::LifetimeStart | Known::LifetimeEnd) => Touched::Argument(body.call_arguments(call).len() - 1),
        (None, _) if base == call => Touched::Result,
        (None, _) => body.as_global(base).map_or(Touched::Escaped, Touched::Global),
    }
}
