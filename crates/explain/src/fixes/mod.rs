//! Tries the fixes of each finding, and words those that work.

mod inlining;
mod local_copy;
mod promises;
mod region;

use memopt_ir::{GlobalId, Memory, Value};
use memopt_opt::inquiry::{Assumption, Site};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::inlining::{Callees, advise as advise_inlining, callees};
use self::local_copy::{Advice, Adviser};
use self::region::GlobalUses;
use crate::debug::{Debug, Language, Names};
use crate::describe::Instance;
use crate::experiment::{Change, Experiment};
use crate::finding::Fix;
use crate::inlinable::Inlinable;
use crate::profile::Counts;
use crate::subject::Subject;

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

impl Fix {
    /// Adds how to make the fix in a function's IR.
    fn tried_by(self, debug: &Debug<'_>, function: GlobalId, change: Change) -> Self {
        let experiment = Experiment { input: debug.input.to_owned(), function: debug.symbol(function), change };
        Self { experiment: Some(experiment), ..self }
    }
}

/// An assumption for the function of the subject with this index.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Trial {
    subject: usize,
    assumption: Assumption,
}

/// A trial that may give a finding a fix.
struct Candidate {
    group: usize,
    trial: Trial,
    /// If not, the trial only shows whether inlining the callee could help.
    is_expressible: bool,
}

type NamesBySubject<'a, 'm> = FxHashMap<usize, Names<'a, 'm>>;

/// Gives each finding the fixes that remove its access. They come heaviest first.
pub(crate) fn check<'m>(
    debug: &Debug<'m>,
    subjects: &mut [Subject<'m>],
    counts: &[Option<Counts>],
    groups: &mut [Group],
) {
    let mut names = NamesBySubject::default();
    let candidates = plan(debug, subjects, &mut names, groups);
    let removals = run(subjects, counts, &candidates);
    let mut globals = GlobalUses::new(subjects);
    for Candidate { group, trial, is_expressible } in candidates {
        let (Group { lead, copies }, Removal { gone, is_refuted }) = (&mut groups[group], &removals[&trial]);
        if !gone.contains(&lead.access) {
            continue;
        }
        let also_removes = gone.len() - copies.iter().filter(|access| gone.contains(access)).count();
        let (subject, names) = (&subjects[trial.subject], &names[&trial.subject]);
        if let Some(callee) = inlinable_callee(debug, subject, trial.assumption).filter(|_| !is_refuted) {
            let inlinable = Inlinable::new(debug, subject.case.original(), lead.access, callee, also_removes);
            lead.finding.inlinable = Some(Box::new(inlinable));
        }
        let fix = match trial.assumption {
            _ if !is_expressible => None,
            Assumption::Restrict(index) => Some(promises::restrict(debug, subject, names, index)),
            Assumption::Pure(callee) => Some(promises::attribute(debug, subject, callee, Memory::READS)),
            Assumption::Const(callee) => Some(promises::attribute(debug, subject, callee, Memory::NONE)),
            Assumption::Static(callee) => Some(promises::internal_linkage(debug, subject, callee)),
            Assumption::LocalCopy(obstacle) => {
                let mut adviser = Adviser { debug, subjects, names, globals: &mut globals, lead };
                match adviser.advise(obstacle) {
                    Some(Advice::Fix(fix)) => Some(*fix),
                    Some(Advice::Objection(why)) => {
                        lead.finding.fix_notes.push(why);
                        None
                    }
                    None => None,
                }
            }
        };
        match fix {
            Some(fix) if fix.condition.is_none() => lead.finding.fixes.push(fix),
            Some(_) if *is_refuted => lead.finding.fixes_withheld += 1,
            Some(fix) => lead.finding.fixes.push(Fix { also_removes, ..fix }),
            None => {}
        }
    }
    for Group { lead, .. } in groups {
        // Changes to the source come first, since they serve every build.
        lead.finding.fixes.sort_by_key(|fix| fix.kind == "memopt");
        lead.finding.withhold_contradicted();
    }
}

/// Chooses the trials that the budget allows, and marks the findings that it leaves out.
fn plan<'a, 'm>(
    debug: &'a Debug<'m>,
    subjects: &mut [Subject<'m>],
    names: &mut NamesBySubject<'a, 'm>,
    groups: &mut [Group],
) -> Vec<Candidate> {
    let size = |subject: &Subject<'_>| subject.case.cost_of_trial();
    let mut budget = subjects.iter().map(size).sum::<usize>() * ROUNDS + ALLOWANCE;
    let (mut planned, mut candidates) = (FxHashSet::default(), Vec::new());
    for (group, Group { lead, .. }) in groups.iter_mut().enumerate() {
        let (subject, Some(obstacle)) = (&mut subjects[lead.subject], lead.obstacle) else { continue };
        let names = names.entry(lead.subject).or_insert_with(|| Names::new(debug, &subject.case));
        for assumption in subject.case.assumptions(obstacle) {
            let is_expressible = promises::is_expressible(debug, subject, names, assumption)
                && !denies_purpose_of_call(subject, obstacle, assumption);
            if !is_expressible && inlinable_callee(debug, subject, assumption).is_none() {
                continue;
            }
            let trial = Trial { subject: lead.subject, assumption };
            if size(subject) <= budget && planned.insert(trial) {
                budget -= size(subject);
            }
            match planned.contains(&trial) {
                true => candidates.push(Candidate { group, trial, is_expressible }),
                false => lead.finding.fixes_checked = false,
            }
        }
    }
    candidates
}

fn run(subjects: &[Subject<'_>], counts: &[Option<Counts>], candidates: &[Candidate]) -> FxHashMap<Trial, Removal> {
    let trials: Vec<_> = subjects.iter().map(|subject| subject.case.trials()).collect();
    let planned = Vec::from_iter(candidates.iter().map(|candidate| candidate.trial).collect::<FxHashSet<_>>());
    let run = |&trial: &Trial| (trial, trials[trial.subject].run(trial.assumption));
    let results: Vec<(Trial, Vec<Site>)> = planned.par_iter().with_max_len(1).map(run).collect();
    let removal = |(trial, sites): (Trial, Vec<Site>)| {
        (trial, Removal::new(&subjects[trial.subject], &sites, counts[trial.subject].as_ref()))
    };
    results.into_iter().map(removal).collect()
}

/// A call whose result is unused is made for its effects, and so cannot be free of them.
fn denies_purpose_of_call(subject: &Subject<'_>, obstacle: usize, assumption: Assumption) -> bool {
    let blocker = subject.case.obstacles[obstacle].blocker;
    matches!(assumption, Assumption::Pure(_) | Assumption::Const(_))
        && blocker.is_some_and(|call| subject.case.optimized().is_unused(call))
}

/// The function that an assumption takes to be harmless, if its definition may be the user's.
fn inlinable_callee(debug: &Debug<'_>, subject: &Subject<'_>, assumption: Assumption) -> Option<GlobalId> {
    let (Assumption::Pure(callee) | Assumption::Const(callee)) = assumption else { return None };
    // rustc describes no declaration, so only the name tells.
    let may_be_theirs = match debug.language(subject.id()) {
        Language::Rust => {
            let name = debug.function_name(callee);
            !["core::", "alloc::", "std::", "__rust"].iter().any(|root| name.trim_start_matches('<').starts_with(root))
        }
        _ => promises::is_theirs(debug, subject, callee),
    };
    may_be_theirs.then_some(callee)
}
