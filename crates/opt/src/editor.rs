//! The face that a function and its analyses show to other crates.

use std::ops::Deref;

use memopt_ir::{Block, Function, Op, Value};

use crate::body::Body;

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

/// A function with its alias analysis and MemorySSA. It dereferences to the [`Function`], for reading.
///
/// [`analyze`](crate::analyze) and [`Pipeline::push`](crate::Pipeline::push) provide one.
pub struct Editor<'a, 'm> {
    body: &'a mut Body<'m>,
}

impl<'m> Deref for Editor<'_, 'm> {
    type Target = Function<'m>;

    fn deref(&self) -> &Function<'m> {
        &self.body
    }
}

impl<'a, 'm> Editor<'a, 'm> {
    pub(crate) fn new(body: &'a mut Body<'m>) -> Self {
        Self { body }
    }

    /// The nearest thing before a load or a store that may write its memory, however far away.
    ///
    /// `None` for any other instruction, and in a block that cannot be reached. Whether the access is volatile or
    /// atomic is for the caller to check.
    pub fn clobber(&mut self, access: Value) -> Option<Clobber> {
        let body = &mut *self.body;
        if !matches!(body.op(access), Op::Load | Op::Store) || !body.dominators().is_reachable(body.block_of(access)) {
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

    /// Counts a rewrite of `inst` that is about to be made, for [statistics](crate::Options::statistics).
    ///
    /// False, and the rewrite must not be made, once the [limit](crate::Options::rewrite_limit) is reached.
    pub fn permit(&mut self, description: &'static str, inst: Value) -> bool {
        self.body.permit(description, inst)
    }

    /// Removes an instruction that has no uses and does not end its block. The analyses stay valid.
    pub fn erase(&mut self, inst: Value) {
        self.body.erase(inst);
    }

    /// Makes the users of `old` use `new`, which must have the same value, and removes `old`. The analyses stay valid.
    pub fn replace_and_erase(&mut self, old: Value, new: Value) {
        self.body.replace_and_erase(old, new);
    }

    /// The function, for any other edit. The next query analyzes it all again, so make such edits in batches.
    pub fn function_mut(&mut self) -> &mut Function<'m> {
        self.body.function_mut()
    }
}
