//! The module's functions, each read when it is first needed.
//!
//! They are as the source has them. The early passes neither add calls nor renumber them, and keep the flow of pointers.

use std::borrow::Cow;
use std::cell::OnceCell;

use memopt_ir::{FnFlags, Function, GlobalFlags, GlobalId, GlobalKind, Op, Value};

use super::allocator::{self, Allocator, Language};
use super::refusal::Refusal;
use crate::facts::Program;
use crate::legality::skipped::is_skipped;

/// The little that is kept of a function whose body is not needed.
pub(crate) struct Outline {
    /// How many instructions it has.
    pub(super) size: usize,
    /// What it calls by name, each once.
    pub(super) callees: Vec<GlobalId>,
    pub(super) has_indirect_call: bool,
}

impl Outline {
    pub(super) fn of(f: &Function<'_>) -> Self {
        let mut outline = Self { size: 0, callees: Vec::new(), has_indirect_call: false };
        for inst in f.blocks().flat_map(|block| f.insts(block)) {
            outline.size += 1;
            if !f.op(inst).is_call() || f.call(inst).is_intrinsic || f.call(inst).is_assembly {
                continue;
            }
            match f.operands(inst).last().and_then(|&callee| f.as_global(callee)) {
                Some(callee) => outline.callees.push(callee),
                None => outline.has_indirect_call = true,
            }
        }
        outline.callees.sort_unstable();
        outline.callees.dedup();
        outline
    }
}

pub(super) struct Bodies<'a> {
    pub program: &'a Program<'a>,
    pub allocator: Allocator,
    pub language: Language,
    /// By global, the bodies that need not be read again.
    unedited: &'a [Option<&'a Function<'a>>],
    /// By global.
    functions: Vec<OnceCell<Option<Box<Cow<'a, Function<'a>>>>>>,
    /// By global: of the functions that were summarized, and so verified, and of the others.
    summaries: Vec<Option<&'a Outline>>,
    outlines: Vec<OnceCell<Option<Outline>>>,
}

impl<'a> Bodies<'a> {
    pub fn new(
        program: &'a Program<'a>,
        unedited: &'a [Option<&'a Function<'a>>],
        summarized: &[(GlobalId, &'a Outline)],
    ) -> Self {
        let module = program.module;
        let mut summaries = vec![None; module.globals().len()];
        for &(id, outline) in summarized {
            summaries[id.index()] = Some(outline);
        }
        Self {
            program,
            allocator: Allocator::new(module),
            language: allocator::language(module),
            unedited,
            functions: module.globals().map(|_| OnceCell::new()).collect(),
            summaries,
            outlines: module.globals().map(|_| OnceCell::new()).collect(),
        }
    }

    fn read(&self, id: GlobalId) -> Option<Cow<'a, Function<'a>>> {
        if let Some(f) = self.unedited[id.index()] {
            return Some(Cow::Borrowed(f));
        }
        let global = self.program.module.global(id);
        let has_body = global.kind == GlobalKind::Function && global.flags.has(GlobalFlags::DEFINED);
        has_body.then(|| Function::parse(self.program.module, id).ok().map(Cow::Owned))?
    }

    /// A function that may be analyzed and changed.
    pub fn get(&self, id: GlobalId) -> Result<&Function<'a>, Refusal> {
        let is_valid = |f: &Function<'_>| self.summaries[id.index()].is_some() || f.verify().is_ok();
        let read = || self.read(id).filter(|f| is_valid(f) && is_ordinary(f)).map(Box::new);
        let f = self.functions[id.index()].get_or_init(read).as_deref().ok_or(Refusal::UnusualFunction)?;
        Ok(f)
    }

    /// None for a function that has no body, or one that cannot be read.
    pub fn outline(&self, id: GlobalId) -> Option<&Outline> {
        let outline = || match self.functions[id.index()].get() {
            Some(Some(f)) => Some(Outline::of(f)),
            _ => self.read(id).as_deref().map(Outline::of),
        };
        self.summaries[id.index()].or_else(|| self.outlines[id.index()].get_or_init(outline).as_ref())
    }
}

/// Whether its instructions show all that it does, and may be added to.
fn is_ordinary(f: &Function<'_>) -> bool {
    let is_unusual = |inst: Value| match f.op(inst) {
        Op::CatchSwitch | Op::CatchPad | Op::CleanupPad => true,
        op => op.is_call() && f.call(inst).attrs.flags.has(FnFlags::RETURNS_TWICE),
    };
    !is_skipped(f)
        && !f.header().attrs.flags.any(FnFlags::SANITIZED | FnFlags::UNKNOWN | FnFlags::RETURNS_TWICE)
        && !f.blocks().flat_map(|block| f.insts(block)).any(is_unusual)
}
