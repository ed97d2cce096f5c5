//! Findings of what takes most of memory's time: allocations, copies and cache misses.
//!
//! Each module is [surveyed](Survey::of) by itself. The findings are made once all surveys are merged, since a call path
//! or the uses of a struct may span several modules.

mod allocations;
mod calls;
mod copies;
mod decisions;
mod misses;
mod paths;
mod point;
mod structs;
mod usage;

use memopt_ir::{GlobalId, Value};
use memopt_opt::inquiry::Inquiry;
use rustc_hash::FxHashMap;

use self::calls::Calls;
use self::misses::Missing;
use self::paths::Source;
use self::point::Standing;
use self::structs::Structs;
use crate::debug::{Debug, Names};
use crate::finding::{Finding, Reason};
use crate::insts::instructions;
use crate::location::Location;
use crate::profile::{Counts, Profile, Shape, SiteId};
use crate::settings::Settings;
use crate::subject::Subject;

/// With a profile, a finding must take this much of the time, and this many cycles, to be worth a reader's.
const LEAST_SHARE: f64 = 0.001;
const LEAST_CYCLES: f64 = 1000.0;
/// The user cannot edit a dependency, but should know if it takes this much of the time.
const LEAST_SHARE_IN_DEPENDENCY: f64 = 0.02;

/// What some modules have of allocations, copies and misses.
#[derive(Debug, Default)]
pub(crate) struct Survey {
    calls: Calls,
    misses: FxHashMap<SiteId, Missing>,
    structs: Structs,
}

/// A finding, and whose code it is in.
struct Cost {
    finding: Finding,
    standing: Standing,
}

/// One module, while it is surveyed. A function is known by the index of its subject.
struct Surveyor<'a, 'm> {
    debug: &'a Debug<'m>,
    subjects: &'a mut [Subject<'m>],
    counts: &'a [Option<Counts>],
    by_id: FxHashMap<GlobalId, usize>,
    names: FxHashMap<usize, Names<'a, 'm>>,
    site_ids: FxHashMap<usize, FxHashMap<Value, SiteId>>,
}

/// An instruction of the module that is surveyed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct At {
    subject: usize,
    inst: Value,
}

impl Surveyor<'_, '_> {
    fn site_id(&mut self, at: At) -> SiteId {
        let f = self.subjects[at.subject].case.original();
        self.site_ids.entry(at.subject).or_insert_with(|| Shape::of(f).sites().collect())[&at.inst]
    }

    /// The instructions of a function, in order.
    fn instructions(&self, subject: usize) -> Vec<At> {
        let f = self.subjects[subject].case.original();
        instructions(f).map(|inst| At { subject, inst }).collect()
    }
}

impl Survey {
    pub fn of<'m>(
        debug: &Debug<'m>,
        inquiry: &Inquiry<'m>,
        subjects: &mut [Subject<'m>],
        counts: &[Option<Counts>],
        profile: Option<&Profile>,
    ) -> Self {
        let by_id = subjects.iter().map(Subject::id).zip(0..).collect();
        let mut surveyor =
            Surveyor { debug, subjects, counts, by_id, names: FxHashMap::default(), site_ids: FxHashMap::default() };
        let mut survey = Self { calls: surveyor.calls(inquiry, profile), ..Self::default() };
        if let Some(profile) = profile {
            survey.misses = surveyor.misses(profile);
            survey.structs = surveyor.structs();
        }
        survey
    }

    pub fn merge(&mut self, other: Self) {
        self.calls.merge(other.calls);
        self.misses.extend(other.misses);
        self.structs.merge(other.structs);
    }

    /// Whether a finding may be placed in this file.
    pub fn points_into(&self, file: &str) -> bool {
        let calls = self.calls.sites.values().map(|call| &call.point);
        calls.chain(self.misses.values().map(|missing| &missing.point)).any(|point| point.location().file == file)
    }

    /// `total` is the estimated cycles of the profiled run.
    pub fn findings(&self, settings: &Settings, total: Option<f64>) -> Vec<Finding> {
        let mut costs = misses::findings(&self.misses);
        costs.extend(self.structs.findings());
        costs.extend(allocations_and_copies(&paths::sources(&self.calls, settings.profile.as_ref()), settings));
        let is_wanted = |Cost { finding, standing }: &Cost| {
            let share = total.map(|total| finding.cycles / total);
            let is_costly = share.is_none_or(|share| share >= LEAST_SHARE && finding.cycles >= LEAST_CYCLES);
            let is_library = match standing {
                Standing::Own => false,
                Standing::Dependency => share.is_none_or(|share| share < LEAST_SHARE_IN_DEPENDENCY),
                Standing::Standard => true,
            };
            is_costly && settings.admits(finding, is_library)
        };
        costs.into_iter().filter(is_wanted).map(|cost| cost.finding).collect()
    }
}

/// What a clone or a regrowth copies goes with its allocation, and is charged to that.
fn allocations_and_copies(sources: &[Source<'_>], settings: &Settings) -> Vec<Cost> {
    let mut costs = Vec::new();
    let mut copying: FxHashMap<&Location, usize> = FxHashMap::default();
    for source in sources.iter().filter(|source| !source.is_copy) {
        let cost = allocations::finding(source);
        if source.clones() || cost.finding.reason == Reason::Regrowth {
            copying.entry(source.call().point.location()).or_insert(costs.len());
        }
        costs.push(cost);
    }
    for source in sources.iter().filter(|source| source.is_copy) {
        let Some(cost) = copies::finding(source, settings.as_compiled) else { continue };
        match copying.get(&cost.finding.location).filter(|_| source.steps[0].size.is_none()) {
            Some(&allocation) => costs[allocation].finding.cycles += cost.finding.cycles,
            None => costs.push(cost),
        }
    }
    costs
}
