//! The face that a function and its analyses show to other crates.

mod memory;
mod rules;

use std::ops::Deref;

use memopt_cfg::{Dominators, Loops};
use memopt_ir::{Function, Value};

pub use self::memory::{AliasResult, Clobber, Touched};
use crate::body::Body;

/// A function with its analyses and memopt's rules of legality. It dereferences to the [`Function`], for reading.
///
/// [`analyze`](crate::analyze) and [`Pipeline::push`](crate::Pipeline::push) provide one.
///
/// # A stale answer does not compile
///
/// Each query describes the function as it is now. An analysis is borrowed from the editor, so it can be asked for
/// again after an edit:
///
/// ```
/// fn pass(f: &mut memopt_opt::Editor, from: memopt_ir::Block, to: memopt_ir::Block) -> bool {
///     let new = f.function_mut().split_predecessors(to, &[from]);
///     let dominators = f.dominators();
///     dominators.dominates(new, to)
/// }
/// ```
///
/// But it cannot be kept across one:
///
/// ```compile_fail,E0502
/// fn pass(f: &mut memopt_opt::Editor, from: memopt_ir::Block, to: memopt_ir::Block) -> bool {
///     let dominators = f.dominators();
///     let new = f.function_mut().split_predecessors(to, &[from]);
///     dominators.dominates(new, to)
/// }
/// ```
///
/// An edit goes through the editor, which drops what it outdates:
///
/// ```
/// fn pass(f: &mut memopt_opt::Editor, load: memopt_ir::Value, address: memopt_ir::Value) {
///     f.function_mut().set_operand(load, 0, address);
/// }
/// ```
///
/// No edit reaches the function unseen:
///
/// ```compile_fail,E0596
/// fn pass(f: &mut memopt_opt::Editor, load: memopt_ir::Value, address: memopt_ir::Value) {
///     f.set_operand(load, 0, address);
/// }
/// ```
///
/// Queries may follow the last use of the function that was lent for editing:
///
/// ```
/// fn pass(f: &mut memopt_opt::Editor, load: memopt_ir::Value, store: memopt_ir::Value) {
///     let function = f.function_mut();
///     function.erase(store);
///     f.clobber(load);
/// }
/// ```
///
/// They may not come before it, when their results would be cached and then outdated:
///
/// ```compile_fail,E0499
/// fn pass(f: &mut memopt_opt::Editor, load: memopt_ir::Value, store: memopt_ir::Value) {
///     let function = f.function_mut();
///     f.clobber(load);
///     function.erase(store);
/// }
/// ```
pub struct Editor<'a, 'm> {
    body: &'a mut Body<'m>,
}

impl<'m> Deref for Editor<'_, 'm> {
    type Target = Function<'m>;

    fn deref(&self) -> &Function<'m> {
        self.body
    }
}

impl<'a, 'm> Editor<'a, 'm> {
    pub(crate) fn new(body: &'a mut Body<'m>) -> Self {
        Self { body }
    }

    /// The dominator tree.
    pub fn dominators(&self) -> &Dominators {
        self.body.dominators()
    }

    /// The natural loops.
    pub fn loops(&self) -> &Loops {
        self.body.loops()
    }

    /// Whether a value can be used just before `user`.
    pub fn is_available(&self, value: Value, user: Value) -> bool {
        self.body.is_available(value, user)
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
