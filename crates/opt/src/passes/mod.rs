//! The passes, and the default pipeline.

mod numbering;
pub(crate) mod print;

use crate::body::Body;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Transforms,
    Verifies,
    Prints,
}

#[derive(Debug)]
pub(crate) struct Pass {
    pub name: &'static str,
    /// Other names that `opt` has for the job.
    pub aliases: &'static [&'static str],
    pub kind: Kind,
    pub run: fn(&mut Body<'_>),
}

const fn transform(name: &'static str, aliases: &'static [&'static str], run: fn(&mut Body<'_>)) -> Pass {
    Pass { name, aliases, kind: Kind::Transforms, run }
}

const fn printer(name: &'static str, run: fn(&mut Body<'_>)) -> Pass {
    Pass { name, aliases: &[], kind: Kind::Prints, run }
}

pub(crate) static ALL: &[Pass] = &[
    transform("early-cse", &[], numbering::early_cse),
    Pass { name: "verify", aliases: &[], kind: Kind::Verifies, run: |_| {} },
    printer("print<memoryssa>", print::memory_ssa),
    printer("print<memoryssa-walker>", print::walker),
    printer("aa-eval", print::alias_results),
    printer("dot-cfg-mssa", print::dot),
];

pub(crate) const DEFAULT: &str = "early-cse";
