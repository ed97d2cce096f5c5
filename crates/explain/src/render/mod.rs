//! Writes a report in each format.

mod charts;
mod html;
mod project;
mod sarif;
mod sources;
mod terminal;

use crate::causes::Cause;
use crate::finding::Finding;
use crate::report::Report;
use crate::summary::Summary;

impl Report {
    /// The findings as JSON.
    pub fn json(&self) -> String {
        #[derive(serde::Serialize)]
        struct Document<'a> {
            version: u32,
            summary: Option<Summary>,
            causes: Vec<Cause<'a>>,
            findings: &'a [Finding],
        }
        pretty(&Document {
            version: 1,
            summary: self.summary.clone(),
            causes: self.shared_causes(),
            findings: self.shown(),
        })
    }
}

fn pretty(document: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(document).expect("a report is plain data") + "\n"
}
