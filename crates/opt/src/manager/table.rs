//! Every pass, with the phase at which it runs.

use std::fmt;
use std::sync::Arc;

use crate::body::Body;
use crate::editor::Editor;
use crate::module_passes::heap::HeapToStack;
use crate::module_passes::plan::AnyModulePass;
use crate::passes::{
    adce, addressing, borrow_copies, copies, dse, gvn, gvn_hoist, inline_alloc, inline_mem, licm, mldst_motion,
    numbering, prefetch, print, shrink_wrap, simplifycfg, sroa, untag_puns,
};

pub(crate) const DEFAULT: &str = "sroa,simplifycfg,borrow-copies,heap-to-stack,gvn<quick>,gvn-hoist,mldst-motion,\
     memcpyopt,dse,licm,loop-versioning,adce,separate-const-offset-from-gep,sink-addr,prefetch,untag-puns";

pub(crate) static ALL: &[Pass] = &[
    transform(Phase::Early, "sroa", &["mem2reg"], sroa::run),
    transform(Phase::Early, "simplifycfg", &[], simplifycfg::run),
    transform(Phase::Early, "borrow-copies", &[], borrow_copies::run),
    module_pass("heap-to-stack", &HeapToStack),
    transform(Phase::Main, "adce", &["dce"], adce::run),
    transform(Phase::Main, "early-cse", &[], numbering::early_cse),
    transform(Phase::Main, "licm", &[], licm::run),
    transform(Phase::Main, "loop-versioning", &[], licm::add_versions),
    transform(Phase::Main, "gvn", &["newgvn"], gvn::run),
    transform(Phase::Main, "gvn<quick>", &[], gvn::run_quickly),
    transform(Phase::Main, "memcpyopt", &[], copies::run),
    transform(Phase::Main, "separate-const-offset-from-gep", &[], addressing::separate_offsets),
    transform(Phase::Main, "sink-addr", &[], addressing::sink_addresses),
    transform(Phase::Main, "gvn-hoist", &[], gvn_hoist::run),
    transform(Phase::Main, "mldst-motion", &[], mldst_motion::run),
    transform(Phase::Main, "dse", &[], dse::run),
    transform(Phase::Main, "prefetch", &[], prefetch::run),
    transform(Phase::Main, "inline-mem", &[], inline_mem::run),
    transform(Phase::Lowering, "inline-alloc", &[], inline_alloc::run),
    transform(Phase::Main, "untag-puns", &[], untag_puns::run),
    transform(Phase::Late, "shrink-wrap", &[], shrink_wrap::run),
    Pass { name: "verify", aliases: &[], phase: Phase::Main, action: Action::Verify },
    printer("print<memoryssa>", print::memory_ssa),
    printer("print<memoryssa-walker>", print::walker),
    printer("aa-eval", print::alias_results),
    printer("dot-cfg-mssa", print::dot),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// It needs to know nothing of other functions. At the start of a pipeline, it runs before they are summarized.
    Early,
    /// It plans edits on the summaries of all functions, wherever it is named.
    Plan,
    /// It runs in the pipeline's order, and knows what calls may do.
    Main,
    /// It shows memory that calls are believed not to touch. So it runs once after the main passes, wherever it is named.
    Lowering,
    /// It runs once after all others, wherever it is named.
    Late,
}

/// Another crate's function pass.
pub(crate) type GuestPass = dyn Fn(&mut Editor<'_, '_>) + Send + Sync;

#[derive(Clone)]
pub(crate) enum Action {
    Transform(fn(&mut Body<'_>)),
    Guest(Arc<GuestPass>),
    Module(Arc<dyn AnyModulePass>),
    BuiltInModule(&'static dyn AnyModulePass),
    Print(fn(&mut Body<'_>)),
    Verify,
}

#[derive(Clone)]
pub(crate) struct Pass {
    pub name: &'static str,
    /// Other names that `opt` has for the job.
    pub aliases: &'static [&'static str],
    pub phase: Phase,
    pub action: Action,
}

impl Pass {
    pub fn changes_code(&self) -> bool {
        !matches!(self.action, Action::Print(_) | Action::Verify)
    }
}

impl fmt::Debug for Pass {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name)
    }
}

const fn transform(phase: Phase, name: &'static str, aliases: &'static [&'static str], run: fn(&mut Body<'_>)) -> Pass {
    Pass { name, aliases, phase, action: Action::Transform(run) }
}

const fn module_pass(name: &'static str, pass: &'static dyn AnyModulePass) -> Pass {
    Pass { name, aliases: &[], phase: Phase::Plan, action: Action::BuiltInModule(pass) }
}

const fn printer(name: &'static str, run: fn(&mut Body<'_>)) -> Pass {
    Pass { name, aliases: &[], phase: Phase::Main, action: Action::Print(run) }
}
