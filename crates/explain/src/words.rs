//! What findings say.

use memopt_ir::Op;
use memopt_opt::inquiry::{AccessKind, Cause, Declined, Waste};

use crate::debug::{Language, Owner, demangle};
use crate::experiment::{Outcome, Verdict};
use crate::finding::{Finding, Fix, Reason};
use crate::location::Location;

pub(crate) const BUILD_WITH_MEMOPT: &str = "build with `memopt cc` or `cargo memopt`";
pub(crate) const MEMOPT_REMOVES_IT: &str = "memopt removes it, with no change to the source";

pub(crate) fn access(kind: AccessKind) -> &'static str {
    match kind {
        AccessKind::Load => "load",
        AccessKind::Store => "store",
        AccessKind::Copy => "copy",
        AccessKind::Fill => "fill",
    }
}

/// For what is no plain access.
pub(crate) fn operation(op: Op) -> &'static str {
    match op.keyword() {
        _ if op.is_call() => "call",
        "atomicrmw" | "cmpxchg" => "atomic update",
        keyword => keyword,
    }
}

pub(crate) fn kind(waste: Option<Waste>) -> &'static str {
    match waste {
        Some(Waste::Reload) => "reload",
        Some(Waste::InvariantLoad) => "invariant-load",
        Some(Waste::StoreInLoop) => "store-in-loop",
        Some(Waste::OverwrittenStore) => "overwritten-store",
        Some(Waste::Copy) => "copy",
        None => "removable",
    }
}

pub(crate) fn verb(reads: bool) -> &'static str {
    if reads { "read" } else { "change" }
}

pub(crate) fn without_metadata(instruction: &str) -> &str {
    instruction.split(", !").next().unwrap_or(instruction).trim()
}

/// The name in backquotes, or else the fallback.
pub(crate) fn quoted(name: Option<&str>, fallback: &str) -> String {
    name.map_or_else(|| fallback.to_owned(), |name| format!("`{name}`"))
}

pub(crate) fn message(waste: Option<Waste>, access: &str, variable: Option<&str>, owner: Option<Owner>) -> String {
    let value = quoted(variable, "a value");
    let value = if owner == Some(Owner::Vtable) { format!("the vtable pointer of {value}") } else { value };
    match waste {
        Some(Waste::Reload) => format!("{value} is loaded again"),
        Some(Waste::InvariantLoad) => format!("{value} is loaded on every iteration"),
        Some(Waste::StoreInLoop) => format!("{value} is stored on every iteration"),
        Some(Waste::OverwrittenStore) => format!("{value} is stored and then overwritten"),
        Some(Waste::Copy) => format!("{} is filled through a temporary copy", quoted(variable, "memory")),
        None => format!("a needless {access} {} {value}", if access == "load" { "of" } else { "to" }),
    }
}

/// As in "load of `x`" or "call to `f`".
pub(crate) fn blocker(kind: &str, name: Option<&str>) -> String {
    let preposition = if kind == "load" { "of" } else { "to" };
    name.map_or_else(|| kind.to_owned(), |name| format!("{kind} {preposition} `{name}`"))
}

pub(crate) fn partner_label(waste: Waste, is_load: bool) -> &'static str {
    match waste {
        Waste::OverwrittenStore => "it is overwritten here",
        Waste::Copy => "the temporary is filled here",
        _ if is_load => "it was loaded here",
        _ => "it was stored here",
    }
}

pub(crate) fn reason(cause: Cause) -> Reason {
    match cause {
        Cause::SameType => Reason::SameType,
        Cause::Char => Reason::CharAccess,
        Cause::Untyped => Reason::UntypedAccess,
        Cause::VariableIndex => Reason::VariableIndex,
        Cause::Escaped(_) => Reason::Escaped,
        Cause::OpaqueCall(_) => Reason::OpaqueCall,
        Cause::ReplaceableCall(_) => Reason::ReplaceableCall,
        Cause::VisibleCall(..) => Reason::VisibleCall,
        Cause::Synchronization => Reason::Synchronization,
        Cause::MayFault => Reason::MayFault,
        Cause::ConditionalStore => Reason::ConditionalStore,
        Cause::RegisterPressure => Reason::RegisterPressure,
    }
}

/// Why the blocker could not be ruled out.
pub(crate) fn explanation(finding: &Finding, language: Language) -> String {
    let blocker = finding.blocker.as_ref();
    let name = blocker.and_then(|blocker| blocker.name.as_deref());
    let (callee, is_call) = (quoted(name, "the callee"), blocker.is_some_and(|blocker| blocker.kind == "call"));
    let both = match (&finding.variable, name) {
        (Some(own), Some(other)) if own != other && finding.access != "copy" => format!("`{own}` and `{other}`"),
        _ => "the two accesses".to_owned(),
    };
    match finding.reason {
        Reason::SameType => format!("{both} have the same type, so they may be the same memory"),
        Reason::CharAccess => format!("a `char` pointer may point into any object, so {both} may overlap"),
        Reason::UntypedAccess if language == Language::Rust => {
            format!("{both} may overlap: the compiler tells pointers apart only by a function's reference parameters")
        }
        Reason::UntypedAccess => {
            format!("no type tells {both} apart, as happens with a union, a `memcpy` or `-fno-strict-aliasing`")
        }
        Reason::VariableIndex => format!("{both} are in one object, at indices that may coincide"),
        Reason::Escaped if is_call => format!("the object's address has escaped, so {callee} may reach it"),
        Reason::Escaped => "the object's address has escaped, so other pointers may point to it".into(),
        Reason::OpaqueCall if name.is_none() => "the call goes through a pointer, so it may do anything".into(),
        Reason::OpaqueCall => format!("{callee} has no body in this module, so it may do anything"),
        Reason::VisibleCall if blocker.is_some_and(|blocker| blocker.inside.is_some()) => {
            format!("{callee} is not inlined, and what it touches may be the same memory")
        }
        Reason::VisibleCall => {
            format!("{callee} is not inlined: nothing in it was found to touch this, but a call is judged as a whole")
        }
        Reason::ReplaceableCall => {
            format!("{callee} does not touch it, but the linker may pick another definition of the function")
        }
        Reason::Synchronization => "it synchronizes with other threads, which may use the same memory".into(),
        Reason::MayFault => "it does not run on every path, and on the others its address may be invalid".into(),
        Reason::ConditionalStore => {
            "the loop may end without storing, or stop midway, so one store after it would not do the same".into()
        }
        Reason::RegisterPressure => "no register is free to hold the value, so keeping it would cost a spill".into(),
        // The others are not of a blocker, and have their own words.
        _ => String::new(),
    }
}

/// Why memopt did not get round the blocker with a second version of the loop.
pub(crate) fn declined(why: Declined) -> &'static str {
    match why {
        Declined::ForSize => "the function is optimized for size",
        Declined::TooLarge => "it would add too much code",
        Declined::NotHot => "the loop is not expected to be hot",
        Declined::CannotCopy => "the loop cannot be copied, or has been unrolled or vectorized already",
        Declined::UnknownRange => "the range of addresses that the loop touches is not known when it starts",
        Declined::AlwaysOverlaps => "the two ranges of addresses always overlap, so a test could never pass",
        Declined::TestTooCostly => "a test for overlap would cost more than it saves",
        Declined::NoRegister => "no register is free to hold the value",
        Declined::WorkBeforeGuard => "an iteration has other effects before it reaches the load",
    }
}

/// A count with its thousands set apart.
pub(crate) fn grouped(count: u64) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub(crate) fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", grouped(count), if count == 1 { one } else { many })
}

pub(crate) fn times(count: u64) -> String {
    if count == 1 { "once".to_owned() } else { format!("{} times", grouped(count)) }
}

/// A number of bytes, in a unit that suits it.
pub(crate) fn bytes(count: u64) -> String {
    match count {
        ..100_000 => counted(count, "byte", "bytes"),
        100_000..10_000_000 => format!("{} kB", grouped(count / 1000)),
        _ => format!("{} MB", grouped(count / 1_000_000)),
    }
}

/// A share, no more exactly than an estimate deserves.
pub(crate) fn percent(share: f64) -> String {
    match 100.0 * share {
        ..0.05 => "under 0.1%".to_owned(),
        percent @ ..9.95 => format!("{percent:.1}%"),
        percent => format!("{percent:.0}%"),
    }
}

/// How often the access runs.
pub(crate) fn cost(finding: &Finding) -> String {
    if let Some(evidence) = &finding.evidence {
        return evidence.clone();
    }
    let mut text = match finding.measured {
        None if finding.estimate < 0.95 => "estimated to run less than once a call".to_owned(),
        None => format!("estimated to run {} a call", times(finding.estimate.round() as u64)),
        Some(measured) if measured.runs == 0 => "never ran".to_owned(),
        Some(measured) => {
            let verdict = match (measured.changed, measured.overlapped) {
                (0, 0) if measured.repeats == 0 || finding.access != "load" => String::new(),
                (0, 0) => "; the value never changed".to_owned(),
                (0, overlapped) => format!("; the blocker touched it {}", times(overlapped)),
                (changed, _) => format!("; the value changed {}", times(changed)),
            };
            format!("ran {}{verdict}", times(measured.runs))
        }
    };
    if finding.copies > 1 {
        let noun = if finding.owner.is_some() { "accesses" } else { "copies" };
        text += &format!(" ({} {noun})", grouped(finding.copies as u64));
    }
    text
}

pub(crate) fn place(location: &Location) -> String {
    format!("{}:{}", location.file, location.line)
}

/// As in "a, b and c".
pub(crate) fn list(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

/// The advice with what it gains, what it asks for, and where it is to be written.
pub(crate) fn help(fix: &Fix) -> impl Iterator<Item = String> {
    let others = counted(fix.also_removes as u64, "other access", "other accesses");
    let gain = if fix.also_removes > 0 { format!(" (also removes {others})") } else { String::new() };
    let condition = fix.condition.as_ref().map(|condition| format!("be sure that {condition}"));
    let places: Vec<String> = fix.declarations.iter().map(place).collect();
    let noun = if places.len() == 1 { "declaration" } else { "declarations" };
    let declarations = (!places.is_empty()).then(|| format!("change the {noun} at {}", list(&places)));
    let outcome = fix.without_memopt.as_ref().map(|outcome| match outcome.verdict {
        Verdict::Better => format!("it helps without memopt: {}", effect(fix, outcome)),
        _ => "without memopt, it makes no clear difference to the generated code".to_owned(),
    });
    [format!("{}{gain}", fix.advice)].into_iter().chain(condition).chain(declarations).chain(outcome)
}

/// As in "`f` then executes 5.0% fewer instructions and 20% fewer memory accesses".
pub(crate) fn effect(fix: &Fix, outcome: &Outcome) -> String {
    // It need not be the finding's function, which may have been inlined.
    let symbol = fix.experiment.as_ref().map(|experiment| &experiment.function);
    let function = symbol.map(|symbol| demangle(symbol).unwrap_or_else(|| symbol.clone()));
    let function = quoted(function.as_deref(), "the function");
    let change = |ratio: f64| match 100.0 * (ratio - 1.0) {
        -0.05..0.05 => "as many".to_owned(),
        ..0.0 => format!("{} fewer", percent(1.0 - ratio)),
        _ => format!("{} more", percent(ratio - 1.0)),
    };
    format!(
        "{function} then executes {} instructions and {} memory accesses",
        change(outcome.instructions),
        change(outcome.accesses)
    )
}

/// What to say of the cures that are not shown.
pub(crate) fn missing_cures(finding: &Finding) -> impl Iterator<Item = String> {
    finding.decision.iter().chain(&finding.versioning).chain(&finding.fix_notes).cloned().chain(missing_fixes(finding))
}

fn missing_fixes(finding: &Finding) -> Option<String> {
    if finding.fixes_withheld > 0 {
        let fixes = counted(finding.fixes_withheld as u64, "fix is", "fixes are");
        return Some(format!("{fixes} withheld, because the profile shows that the memory really is shared"));
    }
    if !finding.fixes_checked {
        return Some("not every fix was tried: narrow the report with `--function` or `--top`".into());
    }
    finding.fixes.is_empty().then(|| "no fix was found".into())
}

/// The calls through which the access was inlined, from the innermost out.
pub(crate) fn inlining(finding: &Finding) -> Option<String> {
    let anchor = finding.inlining.iter().position(|frame| frame.location == finding.location)?;
    let mut text = format!("in `{}`", finding.function);
    if let Some(called) = anchor.checked_sub(1) {
        text = format!("in `{}`, inlined into `{}`", finding.inlining[called].function, finding.function);
    }
    for frame in &finding.inlining[anchor + 1..] {
        text += &format!(", inlined into `{}` at {}:{}", frame.function, frame.location.file, frame.location.line);
    }
    Some(text)
}
