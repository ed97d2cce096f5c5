//! The passes, and the default pipeline.

mod adce;
mod addressing;
mod copies;
mod dse;
mod gvn;
mod gvn_hoist;
mod licm;
mod load_pre;
mod mldst_motion;
mod numbering;
pub(crate) mod print;
mod shrink_wrap;
mod simplifycfg;
mod sroa;
mod triage;

use crate::Editor;
use crate::body::Body;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Transforms,
    Verifies,
    Prints,
    /// Runs after all others, wherever it is named.
    Finishes,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Run {
    Own(fn(&mut Body<'_>)),
    /// Another crate's pass.
    Guest(fn(&mut Editor<'_, '_>)),
}

impl Run {
    pub fn on(self, body: &mut Body<'_>) {
        match self {
            Self::Own(pass) => {
                let spent_before = body.budget.spent();
                body.budget.start_pass();
                pass(body);
                let is_reached = body.budget.end_pass();
                body.journal.count("steps charged to the budget", body.budget.spent() - spent_before);
                body.journal.count("functions that reached their budget", is_reached.into());
            }
            Self::Guest(pass) => pass(&mut Editor::new(body)),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pass {
    pub name: &'static str,
    /// Other names that `opt` has for the job.
    pub aliases: &'static [&'static str],
    pub kind: Kind,
    pub run: Run,
}

const fn transform(name: &'static str, aliases: &'static [&'static str], run: fn(&mut Body<'_>)) -> Pass {
    Pass { name, aliases, kind: Kind::Transforms, run: Run::Own(run) }
}

const fn printer(name: &'static str, run: fn(&mut Body<'_>)) -> Pass {
    Pass { name, aliases: &[], kind: Kind::Prints, run: Run::Own(run) }
}

pub(crate) static ALL: &[Pass] = &[
    transform("sroa", &["mem2reg"], sroa::run),
    transform("simplifycfg", &[], simplifycfg::run),
    transform("adce", &["dce"], adce::run),
    transform("early-cse", &[], numbering::early_cse),
    transform("licm", &[], licm::run),
    transform("loop-versioning", &[], licm::add_versions),
    transform("gvn", &["newgvn"], gvn::run),
    transform("gvn<quick>", &[], gvn::run_quickly),
    transform("memcpyopt", &[], copies::run),
    transform("separate-const-offset-from-gep", &[], addressing::separate_offsets),
    transform("sink-addr", &[], addressing::sink_addresses),
    Pass { name: "verify", aliases: &[], kind: Kind::Verifies, run: Run::Own(|_| {}) },
    transform("gvn-hoist", &[], gvn_hoist::run),
    transform("mldst-motion", &[], mldst_motion::run),
    transform("dse", &[], dse::run),
    Pass { name: "shrink-wrap", aliases: &[], kind: Kind::Finishes, run: Run::Own(shrink_wrap::run) },
    printer("print<memoryssa>", print::memory_ssa),
    printer("print<memoryssa-walker>", print::walker),
    printer("aa-eval", print::alias_results),
    printer("dot-cfg-mssa", print::dot),
];

pub(crate) const DEFAULT: &str = "sroa,simplifycfg,gvn<quick>,gvn-hoist,mldst-motion,memcpyopt,dse,licm,\
     loop-versioning,adce,separate-const-offset-from-gep,sink-addr";
