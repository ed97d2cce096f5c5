//! Finds, folds, ranks and completes the findings of one module.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use memopt_ir::{Error, FnFlags, Linkage, Module};
use memopt_opt::inquiry::Inquiry;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::costs::Survey;
use crate::debug::{Debug, Names};
use crate::describe::{Describer, Instance};
use crate::finding::Finding;
use crate::fixes::{self, Group};
use crate::profile::{Counts, key_of};
use crate::report::Report;
use crate::settings::Settings;
use crate::subject::{self, Subject};
use crate::{causes, draw};

/// Explains a module, for [`Report::merge`] to complete. Findings that have no source line point into its text, which is called `name`.
///
/// # Errors
/// If a function is not valid IR.
pub fn explain(module: &Module<'_>, name: &str, settings: &Settings) -> Result<Report, Error> {
    let (inquiry, debug) = (Inquiry::new(module), Debug::new(module, name));
    let (mut subjects, skipped) = subject::examine(module, &inquiry)?;
    let mut report = Report::default();
    for (id, error) in skipped {
        report.notes.insert(format!("`{}` is left out: {error}", debug.function_name(id)));
    }
    let definitions = || module.definitions().iter().copied();
    if definitions().any(|id| module.global(id).attrs.flags.has(FnFlags::OPTNONE)) {
        report
            .notes
            .insert("functions that were compiled without optimization are left out: compile with `-O2`".into());
    }
    if !subjects.is_empty() && definitions().all(|id| module.debug_node(id).is_none()) {
        let how = "for source lines and names, compile with `-g`, or with `-C debuginfo=2` for Rust";
        report.notes.insert(format!("without debug information, findings point into the IR: {how}"));
    }

    let exported = definitions().filter(|&id| module.global(id).linkage != Linkage::Local);
    report.writers = exported.filter(|&id| inquiry.is_seen_to_write(id)).map(|id| debug.symbol(id)).collect();

    let look_up = |subject: &Subject<'_>| settings.profile.as_ref()?.counts(subject.case.original());
    let counts: Vec<Option<Counts>> = subjects.iter().map(look_up).collect();
    if let Some(profile) = &settings.profile {
        let unmatched = subjects.iter().zip(&counts).filter(|(_, counts)| counts.is_none()).map(|pair| pair.0);
        report.unprofiled = unmatched
            .map(|subject| {
                (debug.function_name(subject.id()), profile.namesakes(subject.case.original()).cloned().collect())
            })
            .collect();
        let matched = subjects.iter().zip(&counts).filter(|(_, counts)| counts.is_some());
        report.matched = matched.map(|(subject, _)| key_of(subject.case.original())).collect();
        report.profiled = Some(counts.iter().flatten().count());
    }

    let describe = |(index, subject)| describe(&debug, subject, index, counts[index].as_ref(), settings);
    let mut instances: Vec<Instance> = subjects.par_iter_mut().enumerate().flat_map_iter(describe).collect();
    for Instance { finding, .. } in &instances {
        let wasted = report.repeats.entry(finding.symbol.clone()).or_default();
        *wasted = wasted.saturating_add(finding.measured.map_or(0, |measured| measured.wasted));
    }
    instances.retain(|instance| settings.admits(&instance.finding, instance.is_library));
    report.survey = Survey::of(&debug, &inquiry, &mut subjects, &counts, settings.profile.as_ref());
    let mut groups = fold(instances);
    let wanted = causes::promote(&mut groups, settings.top);
    let rest = groups.split_off(wanted);
    report.callees = fixes::callees(&debug, &subjects);
    fixes::check(&debug, &mut subjects, &counts, &mut groups);
    if settings.drawings {
        add_drawings(&debug, &mut subjects, &mut groups);
    }
    // Together with its copies in other modules, one of the rest may yet come out on top.
    let rest =
        rest.into_iter().map(|group| Finding { fixes_checked: group.lead.obstacle.is_none(), ..group.lead.finding });
    report.findings = groups.into_iter().map(|group| group.lead.finding).chain(rest).collect();
    report.top = settings.top;
    if report.survey.points_into(name) || report.findings.iter().any(|finding| finding.location.file == name) {
        report.texts.insert(name.to_owned(), module.source().to_vec());
    }
    Ok(report)
}

fn describe<'m>(
    debug: &Debug<'m>,
    subject: &mut Subject<'m>,
    index: usize,
    counts: Option<&Counts>,
    settings: &Settings,
) -> Vec<Instance> {
    let removed = subject.case.removed.iter().filter(|_| settings.as_compiled);
    let removed: Vec<_> = removed.filter_map(|&(site, estimate)| Some((subject.at(site)?, estimate))).collect();
    let obstacles = subject.case.obstacles.len();
    if obstacles == 0 && removed.is_empty() {
        return Vec::new();
    }
    let (names, has_profile) = (Names::new(debug, &subject.case), settings.profile.is_some());
    let mut describer = Describer { debug, subject, index, names, counts, has_profile };
    let mut instances: Vec<_> = (0..obstacles).filter_map(|index| describer.obstacle(index)).collect();
    instances.extend(removed.into_iter().filter_map(|(access, estimate)| describer.removable(access, estimate)));
    // A pass may have made several of one access, and a profile has one count for them all.
    instances.sort_by(|a, b| {
        a.access.cmp(&b.access).then(a.obstacle.is_some().cmp(&b.obstacle.is_some())).then(a.finding.rank(&b.finding))
    });
    instances.dedup_by_key(|instance| instance.access);
    instances
}

/// Folds the copies of each source access into the heaviest, and ranks the results.
fn fold(mut instances: Vec<Instance>) -> Vec<Group> {
    instances.sort_by(|a, b| a.finding.rank(&b.finding));
    let (mut groups, mut places) = (Vec::<Group>::new(), FxHashMap::default());
    for instance in instances {
        match places.entry(instance.finding.identity.clone()) {
            Entry::Vacant(place) => {
                place.insert(groups.len());
                groups.push(Group { copies: vec![instance.access], lead: instance });
            }
            Entry::Occupied(place) => {
                let Group { lead, copies } = &mut groups[*place.get()];
                lead.finding.absorb(&instance.finding);
                copies.extend((lead.subject == instance.subject).then_some(instance.access));
            }
        }
    }
    groups.sort_by(|a, b| a.lead.finding.rank(&b.lead.finding));
    groups
}

fn add_drawings<'m>(debug: &Debug<'m>, subjects: &mut [Subject<'m>], groups: &mut [Group]) {
    let mut drawings = FxHashMap::default();
    for Group { lead, .. } in groups {
        let (subject, Some(index)) = (&mut subjects[lead.subject], lead.obstacle) else { continue };
        let drawing =
            drawings.entry(lead.subject).or_insert_with(|| Arc::new(draw::function(debug, &mut subject.case)));
        let obstacle = &subject.case.obstacles[index];
        let marked = [Some(obstacle.access), obstacle.blocker, obstacle.partner];
        lead.finding.drawing = Some((drawing.clone(), marked.map(|inst| inst.map(|inst| inst.index()))));
    }
}
