//! A fix as an edit of IR, which can be made again in any copy of the function, and what it does to generated code.

use memopt_ir::{Attribute, AttributeArgument, Edits, Function, GlobalId, Header, Memory, Module};
use memopt_opt::inquiry::{Inquiry, LocalCopy, Waste};
use serde::Serialize;

use crate::insts::instructions;

/// A change to one function of one input.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Experiment {
    pub input: String,
    /// Its symbol.
    pub function: String,
    pub change: Change,
}

/// Functions are known by their symbols, and instructions by their positions in the function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Change {
    /// This parameter is `noalias`.
    Restrict(usize),
    /// The callee does no more than this to memory.
    Promise {
        callee: String,
        memory: Memory,
    },
    LocalCopy {
        waste: Waste,
        access: usize,
        blocker: Option<usize>,
        partner: Option<usize>,
    },
    /// The callee, which this input defines, is inlined.
    Inline {
        callee: String,
        input: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Better,
    Same,
    Worse,
}

/// What the function executes with a fix, as ratios to what it does without.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Outcome {
    pub verdict: Verdict,
    pub instructions: f64,
    pub accesses: f64,
}

impl Change {
    pub fn local_copy(f: &Function<'_>, copy: &LocalCopy) -> Option<Self> {
        let position = |inst| instructions(f).position(|other| other == inst);
        let (blocker, partner) = (copy.blocker.and_then(position), copy.partner.and_then(position));
        Some(Self::LocalCopy { waste: copy.waste, access: position(copy.access)?, blocker, partner })
    }

    /// The text of a module with the change made to a function. None if it cannot be made there.
    pub fn apply(&self, text: &[u8], function: &str) -> Option<Vec<u8>> {
        let module = Module::parse(text).ok()?;
        let find = |symbol: &str| module.find_global(symbol.as_bytes());
        let edits = match self {
            Self::Restrict(index) => edit_header(&module, find(function)?, |header| {
                header.parameters[*index].attributes.push(Attribute::flag("noalias"));
            }),
            Self::Promise { memory, .. } if memory.any(Memory::WRITES) => None,
            Self::Promise { callee, memory } => edit_header(&module, find(callee)?, |header| promise(header, *memory)),
            Self::Inline { callee, .. } => edit_header(&module, find(callee)?, |header| {
                header.properties.attributes.push(Attribute::flag("alwaysinline"));
            }),
            &Self::LocalCopy { waste, access, blocker, partner } => {
                let f = Function::parse(&module, find(function)?).ok()?;
                let at = |position| instructions(&f).nth(position);
                let copy = LocalCopy {
                    waste,
                    access: at(access)?,
                    blocker: blocker.and_then(at),
                    partner: partner.and_then(at),
                };
                Inquiry::new(&module).with_local_copy(&f, &copy)
            }
        };
        Some(module.write(&[edits?]).concat())
    }
}

fn edit_header(module: &Module<'_>, id: GlobalId, edit: impl FnOnce(&mut Header)) -> Option<Edits> {
    let (mut types, mut edits) = (module.new_types(), Edits::default());
    let mut header = module.header(id, &mut types).ok()?;
    edit(&mut header);
    edits.set_header(module, &header, &types).ok()?;
    Some(edits)
}

/// What clang makes of `pure` and `const`.
fn promise(header: &mut Header, memory: Memory) {
    let effects = if memory == Memory::NONE { "none" } else { "read" };
    let attributes = &mut header.properties.attributes;
    attributes.retain(|attribute| !attribute.is("memory"));
    attributes.push(Attribute::Keyword("memory".into(), AttributeArgument::Other(effects.into())));
    attributes.extend(["nounwind", "willreturn"].map(Attribute::flag));
}
