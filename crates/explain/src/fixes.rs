//! Tries the fixes of each finding, and words those that work.

use memopt_ir::{GlobalId, Value, ValueFlags};
use memopt_opt::inquiry::{Assumption, Cause, Site, Waste};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::debug::{Debug, Language, Names};
use crate::describe::Instance;
use crate::finding::{Finding, Fix};
use crate::profile::Counts;
use crate::subject::Subject;
use crate::words::quoted;

/// A trial optimizes a whole function, so trying everything in a huge one would take quadratic time. The heaviest
/// findings go first, until they have cost as much as this many runs on the module, plus a fixed allowance of values.
const ROUNDS: usize = 8;
const ALLOWANCE: usize = 1_000_000;

/// A finding's heaviest copy, and all of its copies in that function.
pub(crate) struct Group {
    pub lead: Instance,
    pub copies: Vec<Value>,
}

/// What one trial removed. Many findings may share it.
struct Removal {
    gone: FxHashSet<Value>,
    /// Whether the profile shows that one of them is needed. A promise holds for all that it removes, or not at all.
    is_refuted: bool,
}

impl Removal {
    fn new(subject: &Subject<'_>, sites: &[Site], counts: Option<&Counts>) -> Self {
        let gone: FxHashSet<Value> = sites.iter().filter_map(|&site| subject.at(site)).collect();
        let refutes = |counts: &Counts| gone.iter().any(|&access| counts.of(access, None).confirms_blocker());
        Self { is_refuted: counts.is_some_and(refutes), gone }
    }
}

/// Gives each finding the fixes that remove its access. They come heaviest first.
pub(crate) fn check<'m>(
    debug: &Debug<'m>,
    subjects: &mut [Subject<'m>],
    counts: &[Option<Counts>],
    groups: &mut [Group],
) {
    let size = |subject: &Subject<'_>| subject.case.cost_of_trial();
    let mut budget = subjects.iter().map(size).sum::<usize>() * ROUNDS + ALLOWANCE;
    let (mut planned, mut wanted) = (FxHashSet::default(), Vec::new());
    for (place, Group { lead, .. }) in groups.iter_mut().enumerate() {
        let subject = &mut subjects[lead.subject];
        for assumption in lead.obstacle.map(|index| subject.case.assumptions(index)).unwrap_or_default() {
            if !is_expressible(debug, subject, assumption) {
                continue;
            }
            if size(subject) <= budget && planned.insert((lead.subject, assumption)) {
                budget -= size(subject);
            }
            match planned.contains(&(lead.subject, assumption)) {
                true => wanted.push((place, assumption)),
                false => lead.finding.fixes_checked = false,
            }
        }
    }
    let trials: Vec<_> = subjects.iter().map(|subject| subject.case.trials()).collect();
    let planned: Vec<_> = planned.into_iter().collect();
    let run = |&(subject, assumption): &(usize, _)| ((subject, assumption), trials[subject].run(assumption));
    let results: Vec<_> = planned.par_iter().with_max_len(1).map(run).collect();
    let removal = |(key @ (subject, _), sites): ((usize, Assumption), Vec<Site>)| {
        (key, Removal::new(&subjects[subject], &sites, counts[subject].as_ref()))
    };
    let results: FxHashMap<_, Removal> = results.into_iter().map(removal).collect();

    let mut names = FxHashMap::default();
    for (place, assumption) in wanted {
        let Group { lead, copies } = &mut groups[place];
        let subject = &subjects[lead.subject];
        let Removal { gone, is_refuted } = &results[&(lead.subject, assumption)];
        if !gone.contains(&lead.access) {
            continue;
        }
        let names = names.entry(lead.subject).or_insert_with(|| Names::new(debug, &subject.case));
        let mut fix = advise(debug, subject, names, &lead.finding, assumption);
        fix.also_removes = gone.len() - copies.iter().filter(|access| gone.contains(access)).count();
        if fix.condition.is_some() && *is_refuted {
            lead.finding.fixes_withheld += 1;
        } else {
            lead.finding.fixes.push(fix);
        }
    }
    for Group { lead, .. } in groups {
        // Changes to the source come first, since they serve every build.
        lead.finding.fixes.sort_by_key(|fix| fix.condition.is_none());
        lead.finding.withhold_contradicted();
    }
}

/// Whether the user can say this in the language, in code that is theirs.
fn is_expressible(debug: &Debug<'_>, subject: &Subject<'_>, assumption: Assumption) -> bool {
    let (module, is_rust) = (debug.module, debug.language(subject.id()) == Language::Rust);
    let is_theirs = |id: GlobalId| match module.debug_node(id) {
        Some(node) => debug.declaration(node).is_some(),
        // With debug information, clang describes every declaration but those of the C library.
        None => module.debug_node(subject.id()).is_none() && !module.global(id).is_intrinsic(),
    };
    match assumption {
        Assumption::Restrict(index) => {
            let attrs = &module.global(subject.id()).parameters[index].attrs;
            let is_raw_pointer =
                !attrs.flags.has(ValueFlags::NONNULL) && attrs.dereferenceable == 0 && attrs.align == 0;
            is_theirs(subject.id()) && (!is_rust || is_raw_pointer)
        }
        Assumption::Pure(callee) | Assumption::Const(callee) | Assumption::Static(callee) => {
            !is_rust && is_theirs(callee)
        }
        Assumption::LocalCopy(_) => true,
    }
}

fn advise<'m>(
    debug: &Debug<'m>,
    subject: &Subject<'m>,
    names: &Names<'_, 'm>,
    finding: &Finding,
    assumption: Assumption,
) -> Fix {
    let fix = Fix::new;
    let declared = |id| debug.declaration(debug.module.debug_node(id)?);
    match assumption {
        Assumption::Restrict(index) => {
            let (function, language) = (debug.function_name(subject.id()), debug.language(subject.id()));
            let parameter = names.parameter(index, debug.module.debug_node(subject.id()));
            let location = parameter.as_ref().and_then(|found| debug.declaration(found.1)).or(declared(subject.id()));
            let name = parameter.map_or_else(|| format!("parameter {}", index + 1), |found| format!("`{}`", found.0));
            let (kind, advice) = match language {
                Language::Rust => ("reference", format!("make {name} of `{function}` a `&mut` or `&` reference")),
                Language::Cpp if name == "`this`" => {
                    ("restrict", format!("put `__restrict` after the parameters of `{function}`"))
                }
                Language::Cpp => ("restrict", format!("declare {name} of `{function}` `__restrict`")),
                Language::C => ("restrict", format!("declare {name} of `{function}` `restrict`")),
            };
            let condition =
                format!("during a call, memory that is reached through {name} and modified is reached in no other way");
            fix(kind, advice, Some(condition), location)
        }
        Assumption::Pure(callee) | Assumption::Const(callee) => {
            let (kind, promise) = match assumption {
                Assumption::Pure(_) => ("pure", "it writes no memory, throws nothing and always returns"),
                _ => ("const", "its result depends on its arguments alone, it has no effects and it always returns"),
            };
            let advice = format!("declare `{}` `__attribute__(({kind}))`", debug.function_name(callee));
            Fix { harmless: Some(debug.symbol(callee)), ..fix(kind, advice, Some(promise.into()), declared(callee)) }
        }
        Assumption::Static(callee) => {
            let advice = format!("make `{}` `static`, or put it in an unnamed namespace", debug.function_name(callee));
            let advice = match debug.language(subject.id()) {
                Language::Cpp => advice,
                _ => format!("make `{}` `static`", debug.function_name(callee)),
            };
            fix("static", advice, Some("no other file calls or replaces this definition".into()), declared(callee))
        }
        Assumption::LocalCopy(index) => {
            let (obstacle, value) = (&subject.case.obstacles[index], quoted(finding.variable.as_deref(), "the value"));
            let value = finding.owner.as_ref().map_or(value, |owner| format!("what is needed of `{owner}`"));
            let is_guarded = matches!(obstacle.cause, Cause::MayFault | Cause::ConditionalStore);
            let (advice, condition) = match obstacle.waste {
                Waste::StoreInLoop => (
                    format!("keep {value} in a local variable during the loop, and store it once afterwards"),
                    "nothing else uses that memory during the loop, and that it may be written even if the loop would not",
                ),
                Waste::InvariantLoad => (
                    format!("copy {value} to a local variable before the loop"),
                    if is_guarded {
                        "its address is valid before the loop"
                    } else {
                        "nothing else changes it during the loop"
                    },
                ),
                _ => (
                    format!("keep {value} in a local variable, and use that here"),
                    "nothing else changes it in between",
                ),
            };
            fix("local-copy", advice, Some(condition.into()), None)
        }
    }
}
