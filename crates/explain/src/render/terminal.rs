//! Findings in the style of rustc's diagnostics.

use std::collections::BTreeMap;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::charts;
use super::sources::Sources;
use crate::finding::Finding;
use crate::location::Location;
use crate::report::Report;
use crate::words;

/// Lines that are further apart are shown as separate excerpts.
const NEAR: u32 = 40;

/// Some lines of a file, and the places in them.
struct Excerpt<'f> {
    file: &'f str,
    first_line: u32,
    text: String,
    marks: Vec<(Range<usize>, &'f str, bool)>,
}

impl Report {
    /// The findings as diagnostics for a terminal.
    pub fn terminal(&self, has_colour: bool) -> String {
        let (renderer, mut sources) =
            (if has_colour { Renderer::styled() } else { Renderer::plain() }, Sources::new(self));
        let entries = self.entries();
        let show = |(finding, note): &(&Finding, Option<String>)| {
            render(finding, note.as_deref(), &mut sources, &renderer) + "\n\n"
        };
        let mut text = self.summary.as_ref().map(charts::summary).unwrap_or_default();
        text.extend(entries.iter().map(show));
        let all = words::counted(self.findings.len() as u64, "finding", "findings");
        text += &match entries.len() {
            shown if shown < self.findings.len() => {
                format!("{shown} of {all} shown: see more with `--top N` or `--all`\n")
            }
            _ => all + "\n",
        };
        text
    }
}

/// The text with nothing that a terminal would act on. Every character keeps its length in bytes.
fn inert(text: &str) -> String {
    let replace = |c: char| match c {
        '\t' => c,
        '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        '\u{61c}' => '¿',
        _ if c.is_ascii_control() => '?',
        _ if c.is_control() => '¿',
        _ => c,
    };
    text.chars().map(replace).collect()
}

fn render(finding: &Finding, cause: Option<&str>, sources: &mut Sources<'_>, renderer: &Renderer) -> String {
    let cost = words::cost(finding);
    let own = (&finding.location, cost.as_str(), true);
    let marks = [own].into_iter().chain(finding.marks().map(|mark| (&mark.location, mark.label.as_str(), false)));
    let (readable, unreadable): (Vec<_>, Vec<_>) = marks.partition(|mark| sources.underline(mark.0).is_some());

    let share = finding.share.map(|share| format!(" ({} of the time)", words::percent(share))).unwrap_or_default();
    let title = format!("{} in `{}`{share}", finding.message, finding.function);
    let mut group = Group::with_title(Level::WARNING.primary_title(inert(&title)).id(finding.reason.name()));
    let place = |location: &Location| format!("{}:{}:{}", location.file, location.line, location.column);
    let mut notes = Vec::new();
    for (location, label, is_primary) in unreadable {
        if is_primary {
            let origin = Origin::path(inert(&location.file)).line(location.line as usize);
            group = group.element(origin.char_column(location.column as usize));
        }
        notes.push(if is_primary { label.to_owned() } else { format!("{}: {label}", place(location)) });
    }
    for excerpt in excerpts(readable, sources) {
        let annotate = |(range, label, is_primary): (_, &str, _)| {
            if is_primary { AnnotationKind::Primary } else { AnnotationKind::Context }.span(range).label(inert(label))
        };
        let snippet = Snippet::source(excerpt.text).line_start(excerpt.first_line as usize).path(inert(excerpt.file));
        group = group.element(snippet.annotations(excerpt.marks.into_iter().map(annotate)));
    }
    notes.extend(
        words::inlining(finding).into_iter().chain([finding.explanation.clone()]).chain(words::missing_cures(finding)),
    );
    notes.extend(cause.map(str::to_owned));
    group = group.elements(notes.iter().map(|note| Level::NOTE.message(inert(note))));
    let drawing = finding.layout.iter().flat_map(charts::layout).map(|line| inert(&line)).collect::<Vec<_>>();
    group = group.elements((!drawing.is_empty()).then(|| Level::NOTE.message(drawing.join("\n"))));
    let help = |fix| Level::HELP.message(words::help(fix).map(|line| inert(&line)).collect::<Vec<_>>().join("\n"));
    renderer.render(&[group.elements(finding.fixes.iter().map(help))])
}

/// The excerpt with the access comes first.
fn excerpts<'f>(marks: Vec<(&'f Location, &'f str, bool)>, sources: &mut Sources<'_>) -> Vec<Excerpt<'f>> {
    let mut by_line: BTreeMap<_, Vec<_>> = BTreeMap::new();
    marks.into_iter().for_each(|mark| by_line.entry((mark.0.file.as_str(), mark.0.line)).or_default().push(mark));
    let (mut excerpts, mut last_line) = (Vec::<Excerpt<'_>>::new(), 0);
    for ((file, line), marks) in by_line {
        if excerpts.last().is_none_or(|last| last.file != file || line - last_line > NEAR) {
            excerpts.push(Excerpt { file, first_line: line, text: String::new(), marks: Vec::new() });
            last_line = line - 1;
        }
        let excerpt = excerpts.last_mut().expect("there is one now");
        let mut start = 0;
        for number in std::mem::replace(&mut last_line, line) + 1..=line {
            start = excerpt.text.len();
            excerpt.text += &(inert(&sources.line(file, number).unwrap_or_default()) + "\n");
        }
        for (location, label, is_primary) in marks {
            let range = sources.underline(location).map(|(_, range)| start + range.start..start + range.end);
            excerpt.marks.extend(range.map(|range| (range, label, is_primary)));
        }
    }
    excerpts.sort_by_key(|excerpt| !excerpt.marks.iter().any(|mark| mark.2));
    excerpts
}
