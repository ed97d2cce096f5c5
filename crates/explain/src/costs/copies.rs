//! Findings of large moves, copies and fills, and of small ones that add up.

use super::Cost;
use super::allocations::borrowed;
use super::calls::CopyFacts;
use super::paths::Source;
use super::point::Account;
use crate::cycles;
use crate::debug::Language;
use crate::finding::{Category, Details, Fix, Reason};
use crate::profile::Tally;
use crate::words::{self, bytes, times};

/// `inline-mem` makes a copy or a fill of up to this many bytes without a call.
const SHORT: u64 = 32;

/// None for a copy that memopt removes, unless the code is explained as the compiler left it.
pub(super) fn finding(source: &Source<'_>, as_compiled: bool) -> Option<Cost> {
    let facts = source.steps[0].copy.as_ref();
    if facts.is_some_and(|facts| facts.is_removed) && !as_compiled {
        return None;
    }
    let size = source.steps[0].size;
    let once = Tally { calls: 1, bytes: size.unwrap_or(0), ..Tally::default() };
    let is_fill = facts.is_some_and(|facts| facts.is_fill);
    let account = Account {
        reason: Reason::LargeCopy,
        category: Category::Copies,
        access: if is_fill { "fill" } else { "copy" },
        message: message(source, facts),
        evidence: evidence(source),
        explanation: explanation(source, is_fill).into(),
        cycles: source.tally.map_or(source.estimate * cycles::of_copies(&once), |tally| cycles::of_copies(&tally)),
        measured: source.measured(),
        details: Details {
            bytes: source.tally.map(|tally| tally.bytes),
            largest: source.tally.map(|tally| tally.largest).or(size),
            type_name: facts.and_then(|facts| facts.type_name.clone()),
            ..Details::default()
        },
    };
    let mut cost = source.call().point.cost(account, source.estimate, source.copies);
    cost.finding.decision = facts.map(|facts| decision(facts, is_short(source)));
    cost.finding.places = facts.and_then(|facts| facts.obstacle.clone()).into_iter().chain(source.caller()).collect();
    cost.finding.fixes = fixes(source, facts);
    Some(cost)
}

fn is_move(source: &Source<'_>) -> bool {
    source.call().point.language == Language::Rust && source.steps[0].size.is_some() && !source.clones()
}

fn message(source: &Source<'_>, facts: Option<&CopyFacts>) -> String {
    let point = &source.call().point;
    let is_fill = facts.is_some_and(|facts| facts.is_fill);
    let what = match (source.steps[0].size, facts.and_then(|facts| facts.type_name.as_ref())) {
        (Some(size), Some(name)) => format!("a `{name}` of {}", bytes(size)),
        (Some(size), None) => format!("a block of {}", bytes(size)),
        (None, _) => "memory".to_owned(),
    };
    let verb = if is_move(source) { "moved" } else { "copied" };
    match &point.variable {
        Some(variable) if is_fill && source.steps[0].size.is_some() => format!("`{variable}`, {what}, is filled"),
        Some(variable) if is_fill => format!("`{variable}` is filled"),
        None if is_fill => format!("{what} is filled"),
        Some(variable) => format!("{what} is {verb} to `{variable}`"),
        None => format!("{what} is {verb}"),
    }
}

fn evidence(source: &Source<'_>) -> String {
    match source.tally {
        Some(tally) => {
            let average = bytes(tally.bytes / tally.calls.max(1));
            let each =
                if source.steps[0].size.is_none() { format!(", and {average} on average") } else { String::new() };
            format!("ran {}: {} in all{each}", times(tally.calls), bytes(tally.bytes))
        }
        None => format!("estimated to run {} a call", times(source.estimate.round().max(1.0) as u64)),
    }
}

fn is_short(source: &Source<'_>) -> bool {
    source.steps[0].size.is_none() && source.tally.is_some_and(|tally| tally.bytes / tally.calls.max(1) <= SHORT)
}

fn explanation(source: &Source<'_>, is_fill: bool) -> &'static str {
    if is_short(source) {
        "each is short, so most of the cost is in calling the C library so often"
    } else if is_fill {
        "every byte is written, however few are used afterwards"
    } else if source.call().is_only_read {
        "nothing here changes the copy, so the original would serve"
    } else if is_move(source) {
        "a move copies every byte of the value"
    } else {
        "every byte is read and written, however few are used afterwards"
    }
}

fn decision(facts: &CopyFacts, is_short: bool) -> String {
    match facts.refusal {
        _ if facts.is_removed => words::MEMOPT_REMOVES_IT.to_owned(),
        _ if is_short => "memopt keeps it, but its `inline-mem` can do the short ones without a call".to_owned(),
        Some(why) => format!("memopt keeps it, as {why}"),
        None if facts.is_fill => "memopt keeps it, as what it writes may be read".to_owned(),
        None => "memopt keeps it, as neither end is a temporary that could be done without".to_owned(),
    }
}

fn fixes(source: &Source<'_>, facts: Option<&CopyFacts>) -> Vec<Fix> {
    let point = &source.call().point;
    let mut fixes = Vec::new();
    if facts.is_some_and(|facts| facts.is_fill) {
        let advice = "fill only the part that will be read, or only what the last use changed".to_owned();
        fixes.push(Fix::new("shrink", advice, Some("nothing reads the rest before it is written")));
    } else if is_move(source) {
        let value = words::quoted(facts.and_then(|facts| facts.type_name.as_deref()), "value");
        let advice = format!("pass the {value} by reference, or keep it in a `Box`, so that a move copies a pointer");
        fixes.push(Fix::new("box", advice, None));
    } else if source.clones() || source.call().is_only_read || source.steps.len() == 1 && point.anchor == 0 {
        let advice = format!("use {} in place of the copy", borrowed(point.language));
        fixes.push(Fix::new("borrow", advice, Some("neither of the two changes while it is in use")));
    }
    if is_short(source) || facts.is_some_and(|facts| facts.is_removed) {
        fixes.push(Fix::new("memopt", words::BUILD_WITH_MEMOPT.into(), None));
    }
    fixes
}
