//! Findings as one self-contained page. All that comes from the program is JSON, which the page shows as text.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::project::Project;
use super::sources::Sources;
use crate::causes::Cause;
use crate::drawing::Drawing;
use crate::finding::{Finding, Fix, Reason};
use crate::location::Location;
use crate::report::Report;
use crate::summary::Summary;
use crate::words;

/// How many lines are kept on each side of a place.
const CONTEXT: u32 = 12;

const SCRIPTS: [&str; 11] = [
    include_str!("../../page/src/dom.js"),
    include_str!("../../page/src/layout.js"),
    include_str!("../../page/src/viewport.js"),
    include_str!("../../page/src/path.js"),
    include_str!("../../page/src/graph.js"),
    include_str!("../../page/src/source.js"),
    include_str!("../../page/src/struct.js"),
    include_str!("../../page/src/finding.js"),
    include_str!("../../page/src/summary.js"),
    include_str!("../../page/src/filters.js"),
    include_str!("../../page/src/page.js"),
];

/// What `page/src/types.d.ts` describes.
#[derive(serde::Serialize)]
struct Data<'r> {
    notes: Vec<String>,
    measured: bool,
    summary: Option<Summary>,
    causes: Vec<Value>,
    reasons: BTreeMap<&'r str, &'r str>,
    findings: Vec<Value>,
    sources: Vec<(String, BTreeMap<u32, String>)>,
    drawings: Vec<&'r Drawing>,
}

impl Report {
    /// The findings as a web page. It has drawings if they were [asked for](crate::Settings::drawings).
    pub fn html(&self) -> String {
        let mut page = Page { sources: Sources::new(self), lines: BTreeMap::new(), project: Project::of(self.shown()) };
        let (mut drawings, mut places) = (Vec::new(), FxHashMap::default());
        let mut findings = Vec::new();
        for finding in self.shown() {
            let mut data = page.finding(finding);
            if let Some((drawing, marked)) = &finding.drawing {
                let place = *places.entry(Arc::as_ptr(drawing)).or_insert_with(|| {
                    drawings.push(drawing.as_ref());
                    drawings.len() - 1
                });
                data["drawing"] = json!([place, marked]);
            }
            findings.push(data);
        }
        let reasons: BTreeMap<_, _> = Reason::ALL.iter().map(|&(_, name, summary)| (name, summary)).collect();
        let data = Data {
            notes: self.notes(),
            measured: self.profiled.is_some(),
            summary: self.summary.clone(),
            causes: self.shared_causes().iter().map(|cause| page.cause(cause)).collect(),
            reasons,
            findings,
            sources: page.lines.into_iter().map(|(file, lines)| (page.project.file(file), lines)).collect(),
            drawings,
        };
        let data = serde_json::to_string(&data).expect("a report is plain data");
        // Only `<` can end a script element or change how it is read.
        let data = data.replace('<', "\\u003c");
        let style = include_str!("../../page/src/page.css");
        let (head, body) = include_str!("../../page/src/page.html").split_once("</head>").expect("the page has a head");
        let (body, end) = body.split_once("</body>").expect("the page has a body");
        format!(
            "{head}<style>\n{style}</style>\n</head>{body}<script id=\"data\" type=\"application/json\">{data}</script>\n\
             <script type=\"module\">\n{}</script>\n</body>{end}",
            SCRIPTS.concat()
        )
    }
}

struct Page<'r> {
    sources: Sources<'r>,
    project: Project,
    /// The lines that the page can show, by file and number.
    lines: BTreeMap<&'r str, BTreeMap<u32, String>>,
}

impl<'r> Page<'r> {
    fn finding(&mut self, finding: &'r Finding) -> Value {
        let blocker = finding.blocker.as_ref().map(|blocker| &blocker.mark);
        let mut marks = vec![self.mark(&finding.location, &words::cost(finding), "access")];
        for mark in finding.marks() {
            let is_blocker = blocker.is_some_and(|blocker| std::ptr::eq(blocker, mark));
            marks.push(self.mark(&mark.location, &mark.label, if is_blocker { "blocker" } else { "related" }));
        }
        for fix in &finding.fixes {
            // The loop is marked already, and the advice names it.
            let location =
                fix.location.iter().filter(|&location| finding.places.iter().all(|place| place.location != *location));
            let locations: Vec<_> =
                if fix.declarations.is_empty() { location.collect() } else { fix.declarations.iter().collect() };
            marks.extend(locations.into_iter().map(|location| self.mark(location, &fix.advice, "fix")));
        }
        let notes = words::inlining(finding).into_iter().chain(words::missing_cures(finding));
        let notes: Vec<_> = notes.map(|note| self.project.prose(&note)).collect();
        let fixes: Vec<_> = finding.fixes.iter().map(|fix| self.help(fix)).collect();
        let blocker = finding.blocker.as_ref().and_then(|blocker| blocker.name.as_ref());
        let outermost = finding.inlining.last().map_or(&finding.function, |frame| &frame.function);
        let names: Vec<_> = finding.variable.iter().chain(blocker).collect();
        json!({
            "message": finding.message, "function": finding.function, "outermost": outermost, "reason": finding.reason,
            "kind": finding.kind, "category": finding.category, "explanation": self.project.prose(&finding.explanation),
            "cycles": finding.cycles, "share": finding.share, "layout": finding.layout,
            "names": names, "marks": marks, "notes": notes, "fixes": fixes,
        })
    }

    fn help(&self, fix: &Fix) -> Vec<String> {
        words::help(fix).map(|line| self.project.prose(&line)).collect()
    }

    fn cause(&self, cause: &Cause<'_>) -> Value {
        json!({
            "title": self.project.prose(&cause.title), "findings": cause.findings, "lead": cause.lead,
            "cycles": cause.cycles, "share": cause.share, "advice": cause.fix.map(|fix| self.project.prose(&fix.advice)),
        })
    }

    fn mark(&mut self, location: &'r Location, label: &str, role: &str) -> Value {
        let Location { file, line, .. } = location;
        let lines = self.lines.entry(file).or_default();
        for number in line.saturating_sub(CONTEXT)..=line.saturating_add(CONTEXT) {
            if !lines.contains_key(&number) {
                lines.extend(self.sources.line(file, number).map(|text| (number, text)));
            }
        }
        // JavaScript counts in UTF-16.
        let span = self
            .sources
            .underline(location)
            .map(|(text, range)| [range.start, range.end].map(|at| text[..at].encode_utf16().count()));
        json!({ "file": self.project.file(file), "line": line, "span": span, "label": self.project.prose(label), "role": role })
    }
}
