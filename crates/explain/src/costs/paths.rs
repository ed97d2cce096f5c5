//! Charges each call path to the place in the source that asked for the allocation or the copy.

use std::collections::BTreeMap;

use memopt_opt::inquiry::HeapRefusal;
use rustc_hash::FxHashSet;

use super::calls::{Call, Calls, Verdict};
use super::point::Standing;
use crate::finding::Measured;
use crate::location::{Location, Mark};
use crate::profile::{Profile, SiteId, Tally};
use crate::words::percent;

/// A caller is pointed out if this share of the calls, or more, comes through it.
const NOTABLE_CALLER: f64 = 0.5;

/// One place in the source, with all the paths that are charged to it.
pub(super) struct Source<'c> {
    pub is_copy: bool,
    /// Of the path with the most calls: from the innermost that is known out to the one that is charged.
    pub steps: Vec<&'c Call>,
    /// None without a profile.
    pub tally: Option<Tally>,
    pub estimate: f64,
    pub copies: usize,
    pub verdict: Option<&'c Verdict>,
    /// The calls that come through each caller of its function.
    callers: BTreeMap<&'c Location, u64>,
    charged: FxHashSet<SiteId>,
}

struct Path {
    is_copy: bool,
    sites: Vec<SiteId>,
    tally: Option<Tally>,
}

pub(super) fn sources<'c>(calls: &'c Calls, profile: Option<&Profile>) -> Vec<Source<'c>> {
    let mut sources = BTreeMap::new();
    for path in paths(calls, profile) {
        let known = known_steps(calls, &path.sites);
        let Some(anchor) = anchor(&known, path.is_copy) else { continue };
        let (id, call) = known[anchor];
        let is_fill = known[0].1.copy.as_ref().is_some_and(|copy| copy.is_fill);
        // All of a macro has one location, so the variable tells its blocks apart.
        let variable = call.point.variable.as_ref().filter(|_| !path.is_copy);
        let key = (call.point.location(), variable, path.is_copy, is_fill, path.is_copy && is_removed(known[0].1));
        let source = sources.entry(key).or_insert_with(|| Source {
            is_copy: path.is_copy,
            steps: known[..=anchor].iter().map(|&(_, call)| call).collect(),
            tally: None,
            estimate: 0.0,
            copies: 0,
            verdict: None,
            callers: BTreeMap::new(),
            charged: FxHashSet::default(),
        });
        if source.charged.insert(id) {
            source.estimate += call.point.estimate;
            source.copies += 1;
        }
        source.verdict = source.verdict.or_else(|| verdict(calls, &path.sites, id));
        if let Some(tally) = path.tally {
            source.tally.get_or_insert_default().add(tally);
            let caller = known[anchor + 1..].iter().find(|(_, caller)| caller.point.standing != Standing::Standard);
            if let Some((_, caller)) = caller {
                let through = source.callers.entry(caller.point.location()).or_default();
                *through = through.saturating_add(tally.calls);
            }
        }
    }
    sources.into_values().collect()
}

/// The verdict on the longest start of a path. That a block outlives a wrapper inside the charged call is no news.
fn verdict<'c>(calls: &'c Calls, sites: &[SiteId], charged: SiteId) -> Option<&'c Verdict> {
    let mut starts = (1..=sites.len()).rev().map(|end| &sites[..end]);
    let (start, verdict) = starts.find_map(|start| Some((start, calls.verdicts.get(start)?)))?;
    (start.contains(&charged) || verdict.outcome != Err(HeapRefusal::OutlivesFunction)).then_some(verdict)
}

fn is_removed(call: &Call) -> bool {
    call.copy.as_ref().is_some_and(|copy| copy.is_removed)
}

/// Those with the most calls come first.
fn paths(calls: &Calls, profile: Option<&Profile>) -> Vec<Path> {
    let guessed = calls.guesses.values().map(|sites| Path {
        is_copy: calls.sites[&sites[0]].copy.is_some(),
        sites: sites.clone(),
        tally: None,
    });
    let measured = profile.into_iter().flat_map(|profile| &profile.paths).map(|(path, &tally)| {
        let sites = [path.site].into_iter().chain(path.callers).take_while(|&site| site != 0).collect();
        Path { is_copy: path.is_copy, sites, tally: Some(tally) }
    });
    let mut paths: Vec<Path> = guessed.chain(measured).collect();
    let count = |path: &Path| path.tally.map(|tally| tally.calls);
    paths.sort_by(|a, b| count(b).cmp(&count(a)).then_with(|| a.sites.cmp(&b.sites)));
    paths
}

/// The calls of a path from the first that is in a module which was explained.
///
/// Code with no counters leaves the path as it finds it, so a step counts only if it calls the function of the last.
fn known_steps<'c>(calls: &'c Calls, sites: &[SiteId]) -> Vec<(SiteId, &'c Call)> {
    let described = sites.iter().map(|&site| Some((site, calls.sites.get(&site)?)));
    let mut known: Vec<_> = described.skip_while(Option::is_none).map_while(|step| step).collect();
    let is_broken = |[(_, inner), (_, outer)]: &[(SiteId, &Call); 2]| {
        outer.callee.as_ref().is_some_and(|callee| *callee != inner.function)
    };
    if let Some(last) = known.array_windows().position(is_broken) {
        known.truncate(last + 1);
    }
    known
}

/// The step that is charged: the first that is no wrapper, or else the last of the user's, or else the last.
fn anchor(known: &[(SiteId, &Call)], is_copy: bool) -> Option<usize> {
    let is_outside_library = |(_, call): &(SiteId, &Call)| call.point.standing != Standing::Standard;
    let asker = known.iter().position(|step| if is_copy { is_outside_library(step) } else { !step.1.is_wrapper });
    let step = asker.or_else(|| known.iter().rposition(is_outside_library)).or(known.len().checked_sub(1))?;
    if !known[..=step].iter().any(|(_, call)| call.grows) {
        return Some(step);
    }
    // Room is reserved by whoever owns the container, and not by a helper that adds to it.
    let is_helper =
        |[(_, call), caller]: &&[(SiteId, &Call); 2]| call.passes_container_on && is_outside_library(caller);
    Some(step + known[step..].array_windows().take_while(is_helper).count())
}

impl<'c> Source<'c> {
    /// The call that is charged.
    pub fn call(&self) -> &'c Call {
        self.steps[self.steps.len() - 1]
    }

    pub fn clones(&self) -> bool {
        self.steps.iter().any(|step| step.clones) && !self.steps.iter().any(|step| step.grows)
    }

    pub fn measured(&self) -> Option<Measured> {
        self.tally.map(|tally| Measured { runs: tally.calls, wasted: tally.calls, ..Measured::default() })
    }

    /// Marks the caller that most of the calls come through, if there are others.
    pub fn caller(&self) -> Option<Mark> {
        let (&location, &calls) = self.callers.iter().max_by_key(|&(_, calls)| calls)?;
        let share = calls as f64 / self.tally?.calls as f64;
        let label = format!("{} of them come through this call", percent(share));
        let is_notable = share >= NOTABLE_CALLER && self.callers.len() > 1 && location != self.call().point.location();
        is_notable.then(|| Mark { location: location.clone(), label })
    }
}
