//! The face that a function and its analyses show to other crates.

use std::ops::Deref;

use memopt_ir::{Block, Error, Function, Module, Op, Value};

use crate::body::{Body, Journal, Workspace};
use crate::program::{Link, Program};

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
/// [`analyze`] and [`Pipeline::push`](crate::Pipeline::push) provide one.
pub struct Editor<'a, 'm> {
    body: &'a mut Body<'m>,
    is_analyzed: bool,
}

impl<'m> Deref for Editor<'_, 'm> {
    type Target = Function<'m>;

    fn deref(&self) -> &Function<'m> {
        &self.body.f
    }
}

impl<'a, 'm> Editor<'a, 'm> {
    pub(crate) fn new(body: &'a mut Body<'m>) -> Self {
        Self { body, is_analyzed: false }
    }

    /// The nearest thing before a load or a store that may write its memory, however far away.
    ///
    /// `None` for any other instruction, and in a block that cannot be reached. Whether the access is volatile or
    /// atomic is for the caller to check.
    pub fn clobber(&mut self, access: Value) -> Option<Clobber> {
        let body = &mut *self.body;
        if !std::mem::replace(&mut self.is_analyzed, true) {
            body.commit();
        }
        if !matches!(body.op(access), Op::Load | Op::Store) || !body.dominators.is_reachable(body.block_of(access)) {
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
        self.is_analyzed = false;
        self.body.forget_analyses();
        &mut self.body.f
    }
}

/// Shows each function of a module to `visit`, in source order. Edits are not kept.
///
/// ```
/// use memopt_ir::{Module, Op};
/// use memopt_opt::Clobber;
///
/// let module = Module::parse(
///     b"define i32 @f(ptr noalias %p, ptr %q) {
///         store i32 1, ptr %p
///         store i32 2, ptr %q
///         %v = load i32, ptr %p
///         ret i32 %v
///       }",
/// )?;
/// let mut answers = Vec::new();
/// memopt_opt::analyze(&module, |f| {
///     let load = f.insts(f.entry()).find(|&inst| f.op(inst) == Op::Load).unwrap();
///     if let Some(Clobber::Instruction(writer)) = f.clobber(load) {
///         answers.push(f.spell_instruction(writer));
///     }
/// })?;
/// assert!(answers[0].contains("store i32 1, ptr %p"));
/// # Ok::<(), memopt_ir::Error>(())
/// ```
///
/// # Errors
/// At the first function that is not valid IR, or that the reader does not know.
pub fn analyze(module: &Module<'_>, mut visit: impl FnMut(&mut Editor<'_, '_>)) -> Result<(), Error> {
    let program = Program::new(module, Link::Ordinary);
    let mut workspace = Workspace::new(&program);
    for &id in module.definitions() {
        let f = Function::parse(module, id)?;
        f.verify()?;
        workspace.alias.check_metadata(&f)?;
        let mut body = Body::new(f, &program, workspace, Journal::default());
        visit(&mut Editor::new(&mut body));
        workspace = body.finish().0;
    }
    Ok(())
}
