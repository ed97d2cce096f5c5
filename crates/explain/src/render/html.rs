//! Findings as one self-contained page. All that comes from the program is JSON, which the page shows as text.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::sources::Sources;
use crate::drawing::Drawing;
use crate::finding::{Finding, Location, Reason};
use crate::report::Report;
use crate::words;

/// How many lines are kept on each side of a place.
const CONTEXT: u32 = 12;

const SCRIPTS: [&str; 5] = [
    include_str!("../../page/src/dom.js"),
    include_str!("../../page/src/layout.js"),
    include_str!("../../page/src/graph.js"),
    include_str!("../../page/src/source.js"),
    include_str!("../../page/src/page.js"),
];

/// What `page/src/types.d.ts` describes.
#[derive(serde::Serialize)]
struct Data<'r> {
    notes: Vec<String>,
    measured: bool,
    reasons: BTreeMap<&'r str, &'r str>,
    findings: Vec<Value>,
    sources: Vec<(&'r str, BTreeMap<u32, String>)>,
    drawings: Vec<&'r Drawing>,
}

impl Report {
    /// The findings as a web page. It has drawings if they were [asked for](crate::Settings::drawings).
    pub fn html(&self) -> String {
        let mut page = Page { sources: Sources::new(self), lines: BTreeMap::new() };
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
        let (notes, measured, sources) = (self.notes(), self.profiled.is_some(), page.lines.into_iter().collect());
        let data = Data { notes, measured, reasons, findings, sources, drawings };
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
            marks.extend(fix.location.as_ref().map(|location| self.mark(location, &fix.advice, "fix")));
        }
        let notes: Vec<_> = words::inlining(finding).into_iter().chain(words::missing_cures(finding)).collect();
        let fixes: Vec<Vec<_>> = finding.fixes.iter().map(|fix| words::help(fix).collect()).collect();
        json!({
            "message": finding.message, "function": finding.function, "symbol": finding.symbol, "reason": finding.reason,
            "kind": finding.kind, "explanation": finding.explanation, "weight": finding.weight,
            "marks": marks, "notes": notes, "fixes": fixes,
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
        json!({ "file": file, "line": line, "span": span, "label": label, "role": role })
    }
}
