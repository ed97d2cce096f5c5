//! Findings as SARIF 2.1.0, for editors and code review.

use std::env;
use std::os::unix::ffi::OsStrExt;

use serde_json::{Value, json};

use super::sources::Sources;
use crate::finding::{Finding, Reason};
use crate::location::Location;
use crate::report::Report;
use crate::words;

/// The usual name for the folder from which relative paths start.
const BASE: &str = "%SRCROOT%";

impl Report {
    /// The findings as a SARIF log.
    pub fn sarif(&self) -> String {
        let mut sources = Sources::new(self);
        let rules =
            Reason::ALL.map(|(_, name, summary)| json!({ "id": name, "shortDescription": { "text": summary } }));
        let results: Vec<_> = self.shown().iter().map(|finding| result(finding, &mut sources)).collect();
        let driver = json!({ "name": "memopt", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
        let run = json!({
            "tool": { "driver": driver },
            "originalUriBaseIds": { BASE: base() },
            "columnKind": "unicodeCodePoints",
            "results": results,
        });
        super::pretty(&json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [run],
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

/// In a message, braces would make a placeholder.
fn message(text: &str) -> Value {
    json!({ "text": without_links(text).replace('{', "{{").replace('}', "}}") })
}

/// Escapes the brackets of what would be read as a link, such as `table[i](x)`. Viewers show any other backslash.
fn without_links(text: &str) -> String {
    let mut open = Vec::new();
    let mut links = Vec::new();
    for (at, bracket) in text.match_indices(['[', ']']) {
        if bracket == "[" {
            open.push(at);
        } else if let Some(start) = open.pop()
            && text[at + 1..].starts_with('(')
        {
            links.push(start..=at);
        }
    }
    let mut escaped = String::new();
    for (at, character) in text.char_indices() {
        if matches!(character, '[' | ']' | '\\') && links.iter().any(|link| link.contains(&at)) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// The working directory. If that is gone, a viewer asks for it.
fn base() -> Value {
    match env::current_dir() {
        Ok(folder) => json!({ "uri": uri(folder.join("").as_os_str().as_bytes()) }),
        Err(_) => json!({}),
    }
}

fn uri(path: &[u8]) -> String {
    let escape = |&byte: &u8| match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    let scheme = if path.starts_with(b"/") { "file://" } else { "" };
    scheme.to_owned() + &path.iter().map(escape).collect::<String>()
}

fn physical(location: &Location, sources: &mut Sources<'_>) -> Value {
    let mut region = json!({ "startLine": location.line.max(1) });
    if let Some((line, range)) = sources.underline(location) {
        region["startColumn"] = json!(line[..range.start].chars().count() + 1);
        region["endColumn"] = json!(line[..range.end].chars().count() + 1);
    }
    let mut artifact = json!({ "uri": uri(location.file.as_bytes()) });
    if !location.file.starts_with('/') {
        artifact["uriBaseId"] = json!(BASE);
    }
    json!({ "artifactLocation": artifact, "region": region })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_would_be_a_link_is_escaped() {
        for text in ["out[x] and (y)", r"'\n' in a[b[i]]", "](x)"] {
            assert_eq!(without_links(text), text);
        }
        assert_eq!(without_links(r"a[0], t[k['\0']](x)"), r"a[0], t\[k\['\\0'\]\](x)");
    }
}
