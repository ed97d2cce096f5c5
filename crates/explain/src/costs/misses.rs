//! Findings of accesses that miss the cache.

use std::collections::BTreeMap;

use memopt_ir::{Function, MetadataKind, Module, Op, Value};
use memopt_opt::inquiry::{Inquiry, PrefetchRefusal};
use rustc_hash::FxHashMap;

use super::point::{Account, Point};
use super::{At, Cost, Surveyor, decisions};
use crate::cycles;
use crate::debug::Language;
use crate::finding::{Category, Details, Fix, Measured, Reason};
use crate::insts::LoadOrStore;
use crate::layout::LINE_SIZE;
use crate::profile::{FEWEST_MISSES, Misses, Profile, SiteId};
use crate::words::{self, bytes};

/// An unrolled loop shares the misses of an access among its copies.
const FEWEST_IN_A_COPY: u64 = FEWEST_MISSES / 16;
/// How many instructions back an address is searched for a load.
const LONGEST_COMPUTATION: usize = 4;

/// An access that missed often.
#[derive(Debug)]
pub(super) struct Missing {
    pub point: Point,
    is_store: bool,
    runs: u64,
    misses: Misses,
    /// The distance from one run of the source's access to the next, if it is constant.
    stride: Option<u64>,
    pattern: Pattern,
    /// None if the pass did not consider it.
    prefetch: Option<Result<(), PrefetchRefusal>>,
}

/// Where an address comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pattern {
    /// An index that is loaded, as in `a[b[i]]`.
    Indirect,
    /// A pointer that is loaded, or that the caller passes.
    Linked,
    Other,
}

/// Whether a value is computed, in at most `steps`, from a load that `is_near`.
fn is_loaded(f: &Function<'_>, value: Value, is_near: &impl Fn(Value) -> bool, steps: usize) -> bool {
    match f.op(value) {
        Op::Load => is_near(value),
        op if op.is_arithmetic_or_phi() && steps > 0 => {
            f.operands(value).iter().take(LONGEST_COMPUTATION).any(|&operand| is_loaded(f, operand, is_near, steps - 1))
        }
        _ => false,
    }
}

impl Surveyor<'_, '_> {
    pub(super) fn misses(&mut self, profile: &Profile) -> FxHashMap<SiteId, Missing> {
        let mut found = Vec::new();
        for (subject, counts) in self.counts.iter().enumerate() {
            let Some(counts) = counts else { continue };
            let places = self.instructions(subject).into_iter().enumerate();
            for (place, at) in places.filter(|(_, at)| counts.misses(at.inst).scattered >= FEWEST_IN_A_COPY) {
                let runs = counts.runs(at.inst).unwrap_or(0);
                found.extend(self.missing(at, runs, counts.misses(at.inst)).map(|missing| (place, at, missing)));
            }
        }
        // `prefetch` decides by the profile, so it is asked about the module that a build would give it.
        let has_marks = found.iter().any(|(.., missing)| missing.misses.scattered >= FEWEST_MISSES);
        let weighted = has_marks.then(|| profile.weigh(self.debug.module).ok()).flatten();
        let module = weighted.as_ref().and_then(|weighted| Module::parse(&weighted.text).ok());
        let inquiry = module.as_ref().map(Inquiry::new);
        let mut prefetches = FxHashMap::default();
        let mut misses = FxHashMap::default();
        for (place, at, missing) in found {
            let ask = || inquiry.as_ref()?.prefetches(self.subjects[at.subject].id()).ok();
            let outcomes = prefetches.entry(at.subject).or_insert_with(|| ask().unwrap_or_default());
            let prefetch = outcomes.get(place).copied().flatten();
            misses.insert(self.site_id(at), Missing { prefetch, ..missing });
        }
        misses
    }

    fn missing(&mut self, at: At, runs: u64, misses: Misses) -> Option<Missing> {
        let mut point = self.point(at);
        let accessed = self.with_names(at.subject, |names, case| names.accessed(case, at.inst, point.subprogram));
        point.variable = accessed.map(|accessed| accessed.text);

        let case = &mut self.subjects[at.subject].case;
        let address = case.address(LoadOrStore::of(case.original(), at.inst)?.address);
        let (f, (_, loops)) = (case.original(), case.flow());
        let block = f.block_of(at.inst);
        let is_near = |load: Value| loops.common_depth(block, f.block_of(load)) >= loops.block_depth(block).min(1);
        let is_loaded = |value| is_loaded(f, value, &is_near, LONGEST_COMPUTATION);
        let pattern = match address {
            Some(address) if address.indices.iter().any(|&(index, _)| is_loaded(index)) => Pattern::Indirect,
            Some(address) if is_loaded(address.base) => Pattern::Linked,
            Some(address) if f.op(address.base) == Op::Argument && address.indices.is_empty() => Pattern::Linked,
            _ => Pattern::Other,
        };
        // Each copy in an unrolled loop strides over the others.
        let line = |inst| f.metadata(inst, MetadataKind::Dbg);
        let is_copy =
            |&other: &Value| f.op(other) == f.op(at.inst) && line(other).is_some() && line(other) == line(at.inst);
        let unrolled = f.insts(block).filter(is_copy).count().max(1) as u64;
        let stride = misses.stride().map(|stride| stride / unrolled);
        Some(Missing { point, is_store: f.op(at.inst) == Op::Store, runs, misses, stride, pattern, prefetch: None })
    }
}

pub(super) fn findings(accesses: &FxHashMap<SiteId, Missing>) -> Vec<Cost> {
    let mut ranked: Vec<_> = accesses.iter().collect();
    ranked.sort_by_key(|&(id, missing)| (std::cmp::Reverse(missing.misses.scattered), id));
    let mut copies: BTreeMap<_, Vec<&Missing>> = BTreeMap::new();
    for (_, missing) in ranked {
        copies.entry((missing.point.location(), missing.is_store)).or_default().push(missing);
    }
    let misses_often = |copies: &&Vec<&Missing>| {
        copies.iter().fold(0, |sum, copy| copy.misses.scattered.saturating_add(sum)) >= FEWEST_MISSES
    };
    copies.values().filter(misses_often).map(|copies| finding(copies)).collect()
}

/// The copy that missed most comes first.
fn finding(copies: &[&Missing]) -> Cost {
    let lead = copies[0];
    let mut misses = Misses::default();
    copies.iter().for_each(|copy| misses.add(copy.misses));
    let runs = copies.iter().fold(0_u64, |runs, copy| runs.saturating_add(copy.runs));
    let mut evidence = format!("missed {} of {} times", words::grouped(misses.scattered), words::grouped(runs));
    evidence += &lead
        .stride
        .map_or(", at irregular addresses".into(), |stride| format!(", with a stride of {}", bytes(stride)));
    if let Some(used) = misses.used_bytes() {
        evidence += &format!("; {used} of each line's {LINE_SIZE} bytes were used");
    }
    let account = Account {
        reason: Reason::CacheMiss,
        category: Category::Misses,
        access: if lead.is_store { "store" } else { "load" },
        message: format!("{} misses the cache", lead.point.subject(if lead.is_store { "a store" } else { "a load" })),
        evidence,
        explanation: explanation(lead).into(),
        cycles: copies.iter().map(|copy| cycles::of_misses(&copy.misses)).sum(),
        measured: Some(Measured { runs, wasted: misses.scattered, ..Measured::default() }),
        details: Details {
            misses: Some(misses.scattered),
            stride: lead.stride,
            line_use: misses.used_bytes(),
            ..Details::default()
        },
    };
    let mut cost = lead.point.cost(account, copies.iter().map(|copy| copy.point.estimate).sum(), copies.len());
    cost.finding.decision = Some(match lead.prefetch {
        Some(Ok(())) => "memopt prefetches it, in a build that uses this profile".to_owned(),
        Some(Err(refusal)) => format!("memopt does not prefetch it, as {}", decisions::of_prefetch(refusal)),
        None if lead.misses.scattered < FEWEST_MISSES => {
            "memopt does not prefetch it, as it misses too seldom".to_owned()
        }
        None => "memopt does not prefetch it, as no loop of its function leads up to it".to_owned(),
    });
    cost.finding.fixes = fixes(lead);
    cost
}

fn explanation(missing: &Missing) -> &'static str {
    match missing.pattern {
        _ if missing.stride.is_some() => "each access goes to another line, and leaves most of it unused",
        Pattern::Indirect => {
            "the access is indirect: its index is loaded, so the processor cannot tell where it will go"
        }
        Pattern::Linked => "it follows a pointer, so it cannot start until that is known",
        Pattern::Other => "it goes all over more memory than the cache holds",
    }
}

fn fixes(missing: &Missing) -> Vec<Fix> {
    let fix = |kind, advice: &str| Fix::new(kind, advice.to_owned(), None);
    let locality = match missing.pattern {
        _ if missing.stride.is_some() => "go through memory in order: swap the loops, or transpose the data",
        Pattern::Indirect => "sort or renumber the indices so that neighbours are near, or make the elements smaller",
        Pattern::Linked => {
            "keep the objects in one array in the order of their use, or keep what is needed beside the pointer"
        }
        Pattern::Other => "make the elements smaller, or work on one part of the data at a time",
    };
    let by_hand = match missing.point.language {
        Language::Rust => "prefetch the address some iterations ahead, with `_mm_prefetch` or the like",
        _ => "prefetch the address some iterations ahead, with `__builtin_prefetch`",
    };
    let prefetch = match missing.prefetch {
        Some(Ok(())) => Some(fix("memopt", "build with memopt, and name this profile in `MEMOPT_USE_PROFILE`")),
        Some(Err(PrefetchRefusal::Illegal(_))) if missing.pattern == Pattern::Indirect => {
            Some(fix("prefetch", by_hand))
        }
        _ if missing.pattern == Pattern::Linked => {
            Some(fix("prefetch", "if the next pointer is known early, prefetch it then"))
        }
        _ => None,
    };
    prefetch.into_iter().chain([fix("locality", locality)]).collect()
}
