//! Groups findings by what is in their way, since one change may cure them all.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::finding::{Finding, Fix, Reason};
use crate::fixes::Group;
use crate::location::Location;
use crate::report::Report;
use crate::words;

/// How many of a cause's other findings a note lists.
const LISTED: usize = 4;
/// A cause may be costly over all modules and middling in each. So for each finding that is to be shown, a module
/// tries the fixes of this many causes.
const CAUSES_PER_FINDING: usize = 4;

/// Findings that have one blocker.
#[derive(Debug, Serialize)]
pub(crate) struct Cause<'r> {
    pub title: String,
    /// The indices of its findings, costliest first.
    pub findings: Vec<usize>,
    /// How many it has, with any that `findings` leaves out.
    pub count: usize,
    pub cycles: f64,
    pub share: Option<f64>,
    /// The fix that the most of them have, if several do.
    pub fix: Option<&'r Fix>,
    /// The finding that stands for the rest.
    #[serde(skip)]
    pub lead: usize,
}

#[derive(PartialEq, Eq, Hash)]
enum Key<'r> {
    /// Every call of a function.
    Callee(&'r str),
    /// One blocker. All of a macro has one location, so it has a name too.
    Blocker(&'r Location, Option<&'r str>),
    /// The finding with this index, which has no blocker.
    Alone(usize),
}

fn callee(finding: &Finding) -> Option<&str> {
    finding.blocker.as_ref().filter(|blocker| blocker.kind == "call")?.name.as_deref()
}

impl<'r> Key<'r> {
    /// The calls of a function are one cause only if it can be cured as a whole. Those of `malloc` cannot.
    fn of(index: usize, finding: &'r Finding, is_curable: impl Fn(&str) -> bool) -> Self {
        match (callee(finding), &finding.blocker) {
            (Some(callee), _) if is_curable(callee) => Self::Callee(callee),
            (_, Some(blocker)) => Self::Blocker(&blocker.mark.location, blocker.name.as_deref()),
            (_, None) => Self::Alone(index),
        }
    }
}

impl Report {
    /// Each finding is in one cause. The costliest comes first.
    pub(crate) fn causes(&self) -> Vec<Cause<'_>> {
        let curable = self.findings.iter().filter(|finding| finding.fixes.iter().any(|fix| fix.changes_callee));
        let curable: FxHashSet<&str> = curable.filter_map(callee).collect();
        let groups = group(self.findings.iter(), |callee| curable.contains(callee));
        groups.into_iter().map(|members| Cause::new(&self.findings, members)).collect()
    }

    /// What a terminal lists: the lead of each of the top causes, with a note on the others. With no limit, those
    /// others follow it.
    pub(crate) fn entries(&self) -> Vec<(&Finding, Option<String>)> {
        let mut entries = Vec::new();
        for cause in self.causes().iter().take(self.top.unwrap_or(usize::MAX)) {
            entries.push((&self.findings[cause.lead], cause.note(&self.findings)));
            let others = cause.findings.iter().filter(|&&index| index != cause.lead && self.top.is_none());
            entries.extend(others.map(|&index| (&self.findings[index], None)));
        }
        entries
    }

    /// The causes that have several findings, each with those of them that are shown.
    pub(crate) fn shared_causes(&self) -> Vec<Cause<'_>> {
        let mut causes = self.causes();
        for cause in &mut causes {
            cause.findings.retain(|&index| index < self.shown().len());
        }
        causes.retain(|cause| cause.count > 1 && !cause.findings.is_empty());
        causes
    }
}

/// The indices of the findings of each cause, from the costliest cause down.
fn group<'r>(findings: impl Iterator<Item = &'r Finding>, is_curable: impl Fn(&str) -> bool) -> Vec<Vec<usize>> {
    let mut places = FxHashMap::default();
    let mut groups: Vec<(f64, Vec<usize>)> = Vec::new();
    for (index, finding) in findings.enumerate() {
        let place = *places.entry(Key::of(index, finding, &is_curable)).or_insert(groups.len());
        if place == groups.len() {
            groups.push((0.0, Vec::new()));
        }
        let (cycles, members) = &mut groups[place];
        *cycles += finding.cycles;
        members.push(index);
    }
    groups.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    groups.into_iter().map(|(_, members)| members).collect()
}

/// Moves to the front the findings that a report of the `top` may show, and says how many they are.
pub(crate) fn promote(groups: &mut Vec<Group>, top: Option<usize>) -> usize {
    let Some(top) = top.filter(|&top| top < groups.len()) else { return groups.len() };
    let mut is_wanted: Vec<bool> = (0..groups.len()).map(|index| index < top).collect();
    // Which callees can be cured is not known yet.
    for is_curable in [true, false] {
        let causes = group(groups.iter().map(|group| &group.lead.finding), |_| is_curable);
        for members in causes.iter().take(top.saturating_mul(CAUSES_PER_FINDING)) {
            is_wanted[members[0]] = true;
        }
        // Any one of a callee's findings may be the one that shows that inlining it helps.
        for &member in causes.iter().take(top).flatten() {
            is_wanted[member] |= groups[member].lead.finding.reason == Reason::OpaqueCall;
        }
    }
    let mut is_wanted = is_wanted.into_iter();
    let rest: Vec<Group> = groups.extract_if(.., |_| is_wanted.next() == Some(false)).collect();
    let wanted = groups.len();
    groups.extend(rest);
    wanted
}

impl<'r> Cause<'r> {
    fn new(all: &'r [Finding], findings: Vec<usize>) -> Self {
        let members = || findings.iter().map(|&index| &all[index]);
        let mut holders: FxHashMap<&str, usize> = FxHashMap::default();
        for fix in members().flat_map(|finding| &finding.fixes) {
            *holders.entry(&fix.advice).or_default() += 1;
        }
        // Of equals, `min_by_key` takes the first, which is the best fix of the costliest finding.
        let fixes = findings.iter().flat_map(|&index| all[index].fixes.iter().map(move |fix| (index, fix)));
        let shared = fixes.filter(|(_, fix)| fix.changes_callee || holders[fix.advice.as_str()] > 1);
        let best = shared.min_by_key(|(_, fix)| (!fix.changes_callee, std::cmp::Reverse(holders[fix.advice.as_str()])));
        let lead = best.map_or(findings[0], |(index, _)| index);
        let is_one_place = members().all(|finding| blocker_location(finding) == blocker_location(&all[lead]));
        Self {
            title: title(&all[lead], is_one_place),
            count: findings.len(),
            cycles: members().map(|finding| finding.cycles).sum(),
            share: members().filter_map(|finding| finding.share).reduce(|sum, share| sum + share),
            fix: best.map(|(_, fix)| fix),
            lead,
            findings,
        }
    }

    /// What to say beside the lead of the findings that it stands for.
    fn note(&self, all: &[Finding]) -> Option<String> {
        let others: Vec<&Finding> =
            self.findings.iter().filter(|&&index| index != self.lead).map(|&index| &all[index]).collect();
        if others.is_empty() {
            return None;
        }
        let name = |finding: &&Finding| {
            let value = words::quoted(finding.variable.as_deref(), &format!("a {}", finding.access));
            format!("{value} at {}", words::place(&finding.location))
        };
        let (mut list, mut unlisted) = (Vec::new(), 0);
        for name in others.iter().map(name) {
            // Findings on one line can have the same name.
            if list.contains(&name) {
                continue;
            }
            if list.len() < LISTED {
                list.push(name);
            } else {
                unlisted += 1;
            }
        }
        if unlisted > 0 {
            list.push(format!("{} more", words::grouped(unlisted)));
        }
        let total = self.share.map(|share| format!(", with {} of the time in all", words::percent(share)));
        let (title, count) = (&self.title, words::grouped(self.count as u64));
        Some(format!(
            "{count} findings have one cause, {title}{}: also {}",
            total.unwrap_or_default(),
            words::list(&list)
        ))
    }
}

fn blocker_location(finding: &Finding) -> Option<&Location> {
    finding.blocker.as_ref().map(|blocker| &blocker.mark.location)
}

fn title(lead: &Finding, is_one_place: bool) -> String {
    let Some(blocker) = &lead.blocker else { return lead.message.clone() };
    let name = blocker.name.as_deref();
    match is_one_place {
        true => format!("the {} at {}", words::blocker(blocker.kind, name), words::place(&blocker.mark.location)),
        false => format!("the {}", words::blocker("calls", name)),
    }
}
