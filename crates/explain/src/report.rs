//! The findings of any number of modules.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::costs::Survey;
use crate::finding::{Finding, Identity, Reason};
use crate::fixes::{self, Callees};
use crate::profile::Key;
use crate::settings::Settings;
use crate::summary::Summary;
use crate::words;

/// Ranked findings, ready to be written in any format.
#[derive(Debug, Default)]
pub struct Report {
    /// Costliest first.
    pub(crate) findings: Vec<Finding>,
    /// None without a profile.
    pub(crate) summary: Option<Summary>,
    /// What findings are yet to be made of, once all modules are in.
    pub(crate) survey: Survey,
    /// By function, how many of its accesses the profile shows to be wasted.
    pub(crate) repeats: BTreeMap<String, u64>,
    pub(crate) top: Option<usize>,
    pub(crate) notes: BTreeSet<String>,
    /// The IR that findings point into, by name.
    pub(crate) texts: BTreeMap<String, Vec<u8>>,
    /// The functions that other modules can call, and that are seen to write memory.
    pub(crate) writers: BTreeSet<String>,
    pub(crate) callees: Callees,
    /// With a profile, how many functions it matches.
    pub(crate) profiled: Option<usize>,
    /// The functions that it does not match, and those that it has under the same name.
    pub(crate) unprofiled: Vec<(String, Vec<Key>)>,
    /// The functions that it matches.
    pub(crate) matched: BTreeSet<Key>,
}

impl Report {
    /// One report for several modules. An access in a header is one finding, however many of them include it.
    pub fn merge(reports: impl IntoIterator<Item = Self>, settings: &Settings) -> Self {
        let (mut all, mut findings) = (Self::default(), Vec::new());
        for report in reports {
            findings.extend(report.findings);
            all.survey.merge(report.survey);
            all.repeats.extend(report.repeats);
            all.top = report.top;
            all.notes.extend(report.notes);
            all.texts.extend(report.texts);
            all.writers.extend(report.writers);
            all.callees.extend(report.callees);
            all.profiled = report.profiled.map(|count| count + all.profiled.unwrap_or(0));
            all.unprofiled.extend(report.unprofiled);
            all.matched.extend(report.matched);
        }
        for finding in &mut findings {
            finding.fixes.retain(|fix| fix.harmless.as_ref().is_none_or(|callee| !all.writers.contains(callee)));
            fixes::advise_inlining(finding, &all.callees);
        }
        findings.sort_by(|a, b| b.fixes_checked.cmp(&a.fixes_checked).then_with(|| a.rank(b)));
        let mut places: FxHashMap<Identity, usize> = FxHashMap::default();
        // The linker keeps one body of an inline function, and the profile gave each module its whole count.
        let mut seen = rustc_hash::FxHashSet::default();
        findings.retain(|finding| {
            // Two files may each have a `main`, or a static function of one name.
            let body_file = finding.inlining.last().map(|outermost| outermost.location.file.clone());
            seen.insert((finding.identity.clone(), finding.symbol.clone(), body_file))
        });
        for finding in findings {
            match places.entry(finding.identity.clone()) {
                Entry::Occupied(place) => all.findings[*place.get()].absorb(&finding),
                Entry::Vacant(place) => {
                    place.insert(all.findings.len());
                    all.findings.push(finding);
                }
            }
        }
        all.add_costs(settings);
        all.findings.sort_by(Finding::rank);
        all
    }

    /// Adds the summary, the findings that span modules, and each finding's share of the time.
    fn add_costs(&mut self, settings: &Settings) {
        if let Some(profile) = &settings.profile {
            self.summary = Summary::of(profile, self.repeats.values().fold(0, |sum, &more| more.saturating_add(sum)));
            if self.summary.is_none() {
                let how = "profile the program again to see allocations, copies, misses and shares of the time";
                self.notes.insert(format!("the profile is in format 1, which counts only accesses: {how}"));
            }
        }
        let total = self.summary.as_ref().map(|summary| summary.cycles);
        let costs = std::mem::take(&mut self.survey).findings(settings, total);
        // A large copy's own finding says that memopt removes it.
        let copies = costs.iter().filter(|finding| finding.reason == Reason::LargeCopy);
        let copies: BTreeSet<_> = copies.map(|finding| (&finding.location, finding.access)).collect();
        self.findings.retain(|finding| {
            finding.reason != Reason::Removable || !copies.contains(&(&finding.location, finding.access))
        });
        self.findings.extend(costs);
        for finding in &mut self.findings {
            finding.share = total.filter(|_| finding.measured.is_some()).map(|total| finding.cycles / total);
        }
    }

    /// Whether a profile was given that matches none of the functions.
    pub fn has_foreign_profile(&self) -> bool {
        self.profiled == Some(0) && !self.unprofiled.is_empty()
    }

    /// What the reader should know about the report as a whole.
    pub fn notes(&self) -> Vec<String> {
        // A namesake that another module has is another function, and no older version of this one.
        let has_older = |namesakes: &[Key]| namesakes.iter().any(|key| !self.matched.contains(key));
        let changed: Vec<_> = self.unprofiled.iter().filter(|(_, namesakes)| has_older(namesakes)).collect();
        let stale = changed.first().map(|(name, _)| {
            let functions = words::counted(changed.len() as u64, "function", "functions");
            format!("the profile is of other code for {functions}, such as `{name}`, whose findings are not measured")
        });
        self.notes.iter().cloned().chain(stale).collect()
    }

    pub(crate) fn shown(&self) -> &[Finding] {
        &self.findings[..self.top.unwrap_or(usize::MAX).min(self.findings.len())]
    }
}
