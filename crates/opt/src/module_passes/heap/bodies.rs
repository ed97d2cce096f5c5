//! The module's functions, each read when it is first needed.
//!
//! They are as the source has them. The early passes neither add calls nor renumber them, and let no pointer reach
//! anything that may keep or free it.

use std::cell::OnceCell;

use memopt_ir::{FnFlags, Function, GlobalId, Op, Value};

use crate::body::HeapRefusal as Refusal;
use crate::facts::{Language, Program};
use crate::legality::skipped::is_skipped;
use crate::module_passes::plan::Source;

/// The little that is kept of a function whose body is not needed.
pub(crate) struct Outline {
    /// How many instructions it has.
    pub(super) size: usize,
    pub(super) has_indirect_call: bool,
}

impl Outline {
    pub(super) fn of(f: &Function<'_>) -> Self {
        let is_indirect = |call: Value| {
            !f.call(call).is_intrinsic
                && !f.call(call).is_assembly
                && f.operands(call).last().is_none_or(|&callee| f.as_global(callee).is_none())
        };
        let size = f.values_with(Op::is_instruction).count();
        Self { size, has_indirect_call: f.values_with(Op::is_call).any(is_indirect) }
    }
}

pub(super) struct Bodies<'a> {
    pub program: &'a Program<'a>,
    pub language: Language,
    source: &'a dyn Source,
    /// By global.
    functions: Vec<OnceCell<Option<&'a Function<'a>>>>,
    /// By global: of the functions that were summarized, and so verified, and of the others.
    summaries: Vec<Option<&'a Outline>>,
    outlines: Vec<OnceCell<Option<Outline>>>,
}

impl<'a> Bodies<'a> {
    pub fn new(program: &'a Program<'a>, source: &'a dyn Source, summarized: &[(GlobalId, &'a Outline)]) -> Self {
        let module = program.module;
        let mut summaries = vec![None; module.globals().len()];
        for &(id, outline) in summarized {
            summaries[id.index()] = Some(outline);
        }
        Self {
            program,
            language: program.language(),
            source,
            functions: module.globals().map(|_| OnceCell::new()).collect(),
            summaries,
            outlines: module.globals().map(|_| OnceCell::new()).collect(),
        }
    }

    /// A function that may be analyzed and changed.
    pub fn get(&self, id: GlobalId) -> Result<&Function<'a>, Refusal> {
        let is_valid = || self.is_summarized(id) || self.source.is_valid(id);
        let read = || self.source.function(id).filter(|f| is_valid() && is_ordinary(f));
        self.functions[id.index()].get_or_init(read).ok_or(Refusal::UnusualFunction)
    }

    /// Whether a function's outline is there without reading it.
    pub fn is_summarized(&self, id: GlobalId) -> bool {
        self.summaries[id.index()].is_some()
    }

    /// None for a function that has no body, or one that cannot be read.
    pub fn outline(&self, id: GlobalId) -> Option<&Outline> {
        let outline = || self.source.function(id).map(Outline::of);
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
        && !f.values_with(Op::is_pad_call_or_terminator).any(is_unusual)
}
