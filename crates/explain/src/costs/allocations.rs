//! Findings of allocations: blocks that are short-lived, that regrow, that are needless clones, or that are just many.

use memopt_opt::inquiry::HeapRefusal;

use super::paths::Source;
use super::point::{Account, Standing};
use super::{Cost, decisions};
use crate::cycles;
use crate::debug::Language;
use crate::finding::{Category, Details, Fix, Reason};
use crate::location::Mark;
use crate::profile::{SHORT_LIFE, Tally};
use crate::words::{self, bytes, percent};

/// A container's first block is no regrowth, so this share of regrowths means that many containers grow.
const REGROWING: f64 = 0.3;
const SHORT_LIVED: f64 = 0.5;
/// A larger buffer is a risk to the stack.
const LARGEST_LOCAL_BUFFER: u64 = 1024;

const NOT_CONSIDERED: &str = "memopt leaves it on the heap, as this module does not show its `malloc` and its `free`; with LTO, the answer may differ";

pub(super) fn finding(source: &Source<'_>) -> Cost {
    let call = source.call();
    let reason = reason(source);
    let guessed = Tally { calls: source.estimate.round().max(1.0) as u64, ..Tally::default() };
    let account = Account {
        reason,
        category: Category::Allocation,
        access: "allocation",
        message: message(source, reason),
        evidence: source.tally.map_or_else(|| guessed_evidence(source, reason), |tally| evidence(&tally, reason)),
        explanation: explanation(reason).into(),
        cycles: cycles::of_allocations(&source.tally.unwrap_or(guessed)),
        measured: source.measured(),
        details: Details {
            bytes: source.tally.map(|tally| tally.bytes),
            largest: largest(source),
            regrown: source.tally.map(|tally| tally.regrown),
            short_lived: source.tally.map(|tally| tally.short_lived),
            ..Details::default()
        },
    };
    let mut cost = call.point.cost(account, source.estimate, source.copies);
    cost.finding.decision = Some(decision(source));
    cost.finding.places = places(source);
    cost.finding.fixes = fixes(source, reason);
    cost
}

fn largest(source: &Source<'_>) -> Option<u64> {
    source.tally.map(|tally| tally.largest).or(source.steps[0].size)
}

fn is_short_lived(source: &Source<'_>) -> bool {
    let Some(tally) = source.tally else {
        let would_fit_frame = |outcome| matches!(outcome, Ok(()) | Err(HeapRefusal::TooLarge | HeapRefusal::FrameFull));
        let call = source.call();
        return source.verdict.is_some_and(|verdict| would_fit_frame(verdict.outcome))
            || call.is_freed && call.escape.is_none();
    };
    tally.short_lived as f64 >= SHORT_LIVED * tally.calls.saturating_sub(tally.regrown).max(1) as f64
}

fn reason(source: &Source<'_>) -> Reason {
    let call = source.call();
    let regrows = match source.tally {
        Some(tally) => tally.regrown as f64 >= REGROWING * tally.calls as f64,
        None => source.steps.iter().any(|step| step.grows),
    };
    if regrows {
        Reason::Regrowth
    } else if source.clones() && call.is_only_read && call.is_freed {
        Reason::ReadOnlyClone
    } else if is_short_lived(source) {
        Reason::ShortLivedAllocation
    } else {
        Reason::Allocation
    }
}

fn message(source: &Source<'_>, reason: Reason) -> String {
    let call = source.call();
    let subject = call.point.subject(if source.clones() { "a clone" } else { "a block" });
    let when = if call.is_in_loop { "on every iteration" } else { "on every call" };
    let when = if source.tally.is_some() { "again and again" } else { when };
    match reason {
        Reason::Regrowth => format!("{} is moved to a larger block as it grows", call.point.subject("a container")),
        Reason::ReadOnlyClone if call.point.variable.is_some() => format!("{subject} is a clone that is only read"),
        Reason::ReadOnlyClone => "a clone is only read".to_owned(),
        Reason::ShortLivedAllocation => format!("{subject} is allocated and freed {when}"),
        _ => format!("{subject} is allocated {when}"),
    }
}

fn explanation(reason: Reason) -> &'static str {
    match reason {
        Reason::Regrowth => "each time that it is full, it gets a new block and its contents are copied",
        Reason::ReadOnlyClone => "nothing here changes the clone, so the original would serve",
        Reason::ShortLivedAllocation => "each block is freed soon after it is made, so one could serve for all",
        _ => "the blocks live on, and each costs a call of the allocator",
    }
}

fn evidence(tally: &Tally, reason: Reason) -> String {
    let average = tally.bytes / tally.calls.max(1);
    let mut text = format!("{} of {}", words::counted(tally.calls, "allocation", "allocations"), bytes(average));
    if tally.largest > average {
        text += &format!(" on average, and at most {}", bytes(tally.largest));
    }
    if tally.regrown > 0 {
        text += &format!("; {} replaced a smaller block", words::grouped(tally.regrown));
    }
    let is_freed_soon = matches!(reason, Reason::ShortLivedAllocation | Reason::ReadOnlyClone);
    if let Some(age) = tally.ages.checked_div(tally.short_lived).filter(|_| is_freed_soon) {
        let blocks = tally.calls.saturating_sub(tally.regrown).max(tally.short_lived);
        let share = percent(tally.short_lived as f64 / blocks as f64);
        text += &match tally.ages {
            0 => format!("; {share} were freed before the next allocation"),
            _ => format!("; {share} were freed within about {} more", age.saturating_add(1).min(SHORT_LIFE)),
        };
    }
    text
}

fn guessed_evidence(source: &Source<'_>, reason: Reason) -> String {
    if reason == Reason::Regrowth {
        return "it may grow in this loop".to_owned();
    }
    let size = largest(source).map(|size| format!(" of {}", bytes(size))).unwrap_or_default();
    format!("an estimated {}{size} a call", words::counted(source.estimate.round() as u64, "allocation", "allocations"))
}

fn decision(source: &Source<'_>) -> String {
    let allocation = source.steps[0];
    if allocation.is_removed {
        return "memopt removes the block altogether, in a build with LTO".to_owned();
    }
    let block = match source.verdict.map(|verdict| verdict.outcome) {
        Some(Ok(())) => "memopt gives it a small buffer on the stack, in a build with LTO".to_owned(),
        Some(Err(refusal)) => format!("memopt leaves it on the heap, as {}", decisions::of_block(refusal)),
        None => NOT_CONSIDERED.to_owned(),
    };
    match allocation.kept_clone {
        Some(refusal) => format!("{block}; it cannot use the original instead, as {}", decisions::of_clone(refusal)),
        None => block,
    }
}

fn places(source: &Source<'_>) -> Vec<Mark> {
    let call = source.call();
    let mut inner = source.steps.iter().map(|step| &step.point).filter(|point| point.standing == Standing::Own);
    let wrapper = inner.next().filter(|point| point.location() != call.point.location());
    let escape = match source.verdict {
        Some(verdict) if verdict.outcome.is_ok() => None,
        verdict => verdict.and_then(|verdict| verdict.escape.as_ref()).or(call.escape.as_ref()),
    };
    let escape = escape.map(|location| Mark { location: location.clone(), label: "the block escapes here".into() });
    let wrapper = wrapper.map(|point| point.mark("the allocator is called here".into()));
    escape.into_iter().chain(wrapper).chain(source.caller()).collect()
}

fn fixes(source: &Source<'_>, reason: Reason) -> Vec<Fix> {
    let point = &source.call().point;
    let it = point.subject("it");
    let mut fixes = Vec::new();
    if reason == Reason::Regrowth {
        let how = match point.language {
            Language::Rust => "with `with_capacity` or `reserve`",
            Language::Cpp => "with `reserve`",
            Language::C => "by starting with a larger block",
        };
        let most = largest(source).map(|size| format!(": it grew to {}", bytes(size))).unwrap_or_default();
        fixes.push(Fix::new("reserve", format!("give {it} its room at once, {how}{most}"), None));
    } else if source.clones() && !source.call().is_written {
        let advice = format!("use {} in place of the clone", borrowed(point.language));
        fixes.push(Fix::new("borrow", advice, Some("neither of the two changes while it is in use")));
    }
    if reason != Reason::ReadOnlyClone && is_short_lived(source) {
        if let Some(size) = largest(source).filter(|&size| size <= LARGEST_LOCAL_BUFFER && fixes.is_empty()) {
            let view = match point.language {
                Language::Rust => "a slice of it, or use a `SmallVec`",
                Language::Cpp => "a `std::span` or a `std::string_view` of it",
                Language::C => "a pointer to it",
            };
            let advice = format!("keep the contents in a local array of {}, and pass {view}", bytes(size));
            fixes.push(Fix::new(
                "slice",
                advice,
                Some("it is not kept after the function returns, and that anything larger still goes to the heap"),
            ));
        }
        let place = if source.call().is_in_loop && reason != Reason::Regrowth {
            "outside the loop"
        } else {
            "in the caller, or in a longer-lived object"
        };
        let advice = format!("keep one block for {it} {place}, and clear it for each use");
        fixes.push(Fix::new("reuse", advice, Some("each use is over before the next begins")));
    } else if reason == Reason::Allocation {
        let advice = "take the blocks from one array or arena, and free that as a whole".to_owned();
        fixes.push(Fix::new("arena", advice, Some("the blocks can all be freed together")));
    }
    if source.steps[0].is_removed || source.verdict.is_some_and(|verdict| verdict.outcome.is_ok()) {
        let how = if point.language == Language::Rust {
            "`cargo memopt` and `lto = \"fat\"`"
        } else {
            "`memopt cc` and `-flto`"
        };
        fixes.push(Fix::new("memopt", format!("build with {how}"), None));
    }
    if matches!(reason, Reason::ShortLivedAllocation | Reason::Allocation) {
        fixes.push(Fix::new(
            "fast-heap",
            "build with memopt and `MEMOPT_HEAP=fast`, which makes allocation cheaper".into(),
            None,
        ));
    }
    fixes
}

/// What serves in place of a copy that is only read.
pub(super) fn borrowed(language: Language) -> &'static str {
    match language {
        Language::Rust => "a reference or a slice",
        Language::Cpp => "a `const` reference or a view",
        Language::C => "a pointer to the original",
    }
}
