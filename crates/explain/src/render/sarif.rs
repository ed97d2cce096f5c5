//! Findings as SARIF 2.1.0, for editors and code review.

use serde_json::{Value, json};

use super::sources::Sources;
use crate::finding::{Finding, Location, Reason};
use crate::report::Report;
use crate::words;

impl Report {
    /// The findings as a SARIF log.
    pub fn sarif(&self) -> String {
        let mut sources = Sources::new(self);
        let rules =
            Reason::ALL.map(|(_, name, summary)| json!({ "id": name, "shortDescription": { "text": summary } }));
        let results: Vec<_> = self.shown().iter().map(|finding| result(finding, &mut sources)).collect();
        let driver = json!({ "name": "memopt", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
        super::pretty(&json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{ "tool": { "driver": driver }, "columnKind": "unicodeCodePoints", "results": results }],
        }))
    }
}

fn result(finding: &Finding, sources: &mut Sources<'_>) -> Value {
    let mut sentences = vec![finding.message.clone(), finding.explanation.clone(), words::cost(finding)];
    sentences
        .extend(finding.fixes.iter().map(|fix| format!("Fix: {}", words::help(fix).collect::<Vec<_>>().join("; "))));
    let related = finding.marks().enumerate().map(|(id, mark)| {
        json!({ "id": id, "physicalLocation": physical(&mark.location, sources), "message": message(&mark.label) })
    });
    let related: Vec<_> = related.collect();
    json!({
        "ruleId": finding.reason.name(),
        "ruleIndex": finding.reason as usize,
        "level": "note",
        "message": message(&sentences.join("\n")),
        "locations": [{
            "physicalLocation": physical(&finding.location, sources),
            "logicalLocations": [{ "kind": "function", "fullyQualifiedName": finding.function, "decoratedName": finding.symbol }],
        }],
        "relatedLocations": related,
        "properties": { "kind": finding.kind, "weight": finding.weight, "fixes": finding.fixes },
    })
}

/// In a message, brackets would make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}");
    json!({ "text": text })
}

fn physical(location: &Location, sources: &mut Sources<'_>) -> Value {
    let mut region = json!({ "startLine": location.line.max(1) });
    if let Some((line, range)) = sources.underline(location) {
        region["startColumn"] = json!(line[..range.start].chars().count() + 1);
        region["endColumn"] = json!(line[..range.end].chars().count() + 1);
    }
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    let scheme = if location.file.starts_with('/') { "file://" } else { "" };
    let uri = scheme.to_owned() + &location.file.bytes().map(escape).collect::<String>();
    json!({ "artifactLocation": { "uri": uri }, "region": region })
}
