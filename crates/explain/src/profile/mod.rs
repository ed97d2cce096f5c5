//! Profiles: how often each block and access ran, how often its blocker was a real one, how often it missed a
//! modelled cache, and what each call path allocated and copied.
//!
//! A profile knows a function by its name and a hash of its code, and an instruction by its place in the function.
//! Neither depends on debug information.

mod builder;
mod cache;
mod edges;
mod events;
mod file;
mod instrument;
mod paths;
mod probes;
mod range;
mod shape;
mod tracing;
mod watch;
mod weights;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use memopt_ir::{Error, Function, GlobalId, Module, Value};
use memopt_opt::inquiry::Waste;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::cache::{FEWEST_MISSES, Misses};
pub(crate) use self::events::Event;
pub use self::file::ProfileError;
pub use self::instrument::instrument;
pub(crate) use self::paths::{CallPath, MOST_CALLERS, SHORT_LIFE, SiteId, Tally};
pub(crate) use self::shape::{Shape, stable_name};
use self::shape::{name_of, rust_path};
pub use self::weights::Weighted;
use crate::finding::Measured;

/// A watched access counts its repeats, the changes that they found, and the blocker's overlaps.
const WATCH_COUNTERS: usize = 3;

/// The sum of any number of runs.
#[derive(Debug, Default)]
pub struct Profile {
    /// By name and hash.
    functions: BTreeMap<(String, u64), Totals>,
    pub(crate) paths: BTreeMap<CallPath, Tally>,
    /// The sites on those paths, once they are asked for.
    sites: OnceLock<FxHashSet<SiteId>>,
}

#[derive(Debug, Default)]
struct Totals {
    stretches: Vec<u64>,
    /// Empty if all runs were written in version 1 of the format.
    lengths: Vec<u32>,
    /// By the access's place.
    watches: BTreeMap<u32, [u64; WATCH_COUNTERS]>,
    /// By the access's place.
    misses: BTreeMap<u32, Misses>,
}

/// What a profile says of one function.
pub(crate) struct Counts(FxHashMap<Value, InstCounts>);

#[derive(Clone, Copy, Default)]
struct InstCounts {
    runs: u64,
    watch: Option<[u64; WATCH_COUNTERS]>,
    misses: Misses,
}

/// Reads and verifies a function. None if it may be valid, but has something that memopt does not know.
fn read_function<'m>(module: &'m Module<'m>, id: GlobalId) -> Result<Option<Function<'m>>, Error> {
    match Function::parse(module, id).and_then(|f| f.verify().map(|()| f)) {
        Err(error) if error.is_unsupported() => Ok(None),
        read => read.map(Some),
    }
}

impl Profile {
    /// None unless the profile is of this very code.
    pub(crate) fn counts(&self, f: &Function<'_>) -> Option<Counts> {
        let shape = Shape::of(f);
        let totals = self.totals(&shape.key).filter(|totals| totals.stretches.len() == shape.stretches.len())?;
        let counts = shape.insts.iter().zip(0..).filter_map(|(&(inst, stretch), place)| {
            let runs = totals.stretches[stretch?];
            let watch = totals.watches.get(&place).copied();
            let misses = totals.misses.get(&place).copied().unwrap_or_default();
            Some((inst, InstCounts { runs, watch, misses }))
        });
        Some(Counts(counts.collect()))
    }

    /// A Rust symbol ends in a hash of Cargo's settings. Under another hash, the only function with the same path and
    /// the same code is the same function.
    fn totals(&self, key @ (name, code): &(String, u64)) -> Option<&Totals> {
        self.functions.get(key).or_else(|| {
            let path = rust_path(name)?;
            let namesakes = self.functions.range((path.to_owned(), 0)..).take_while(|(key, _)| key.0.starts_with(path));
            let mut same = namesakes.filter(|(key, _)| key.1 == *code).map(|(_, totals)| totals);
            same.next().filter(|_| same.next().is_none())
        })
    }

    /// How many instructions ran. None if the profile does not say, as one in version 1 of the format does not.
    pub(crate) fn instructions(&self) -> Option<f64> {
        let mut measured = self.functions.values().filter(|totals| !totals.lengths.is_empty()).peekable();
        measured.peek()?;
        let stretches = measured.flat_map(|totals| totals.stretches.iter().zip(&totals.lengths));
        Some(stretches.map(|(&runs, &length)| runs as f64 * f64::from(length)).sum())
    }

    pub(crate) fn has_on_some_path(&self, site: SiteId) -> bool {
        let all = || self.paths.keys().flat_map(|path| [path.site].into_iter().chain(path.callers)).collect();
        self.sites.get_or_init(all).contains(&site)
    }

    /// The counters of each access.
    pub(crate) fn misses(&self) -> impl Iterator<Item = &Misses> {
        self.functions.values().flat_map(|totals| totals.misses.values())
    }

    /// Whether the profile has any function of this one's name.
    pub(crate) fn names(&self, f: &Function<'_>) -> bool {
        self.namesakes(f).next().is_some()
    }

    /// The functions of this one's name. There is a `main` for each executable, for example.
    pub(crate) fn namesakes(&self, f: &Function<'_>) -> impl Iterator<Item = &Key> {
        let name = name_of(f);
        self.functions.range((name.clone(), 0)..=(name, u64::MAX)).map(|(key, _)| key)
    }
}

/// A function's name, and the hash of its code.
pub(crate) type Key = (String, u64);

pub(crate) fn key_of(f: &Function<'_>) -> Key {
    Shape::of(f).key
}

impl Counts {
    /// How often the function was called.
    pub fn calls(&self, f: &Function<'_>) -> u64 {
        f.first(f.entry()).and_then(|first| self.runs(first)).unwrap_or(0)
    }

    pub fn runs(&self, inst: Value) -> Option<u64> {
        self.0.get(&inst).map(|counts| counts.runs)
    }

    pub fn misses(&self, access: Value) -> Misses {
        self.0.get(&access).map(|counts| counts.misses).unwrap_or_default()
    }

    pub fn of(&self, access: Value, waste: Option<Waste>) -> Measured {
        let InstCounts { runs, watch, .. } = self.0.get(&access).copied().unwrap_or_default();
        let [repeats, changed, overlapped] = watch.unwrap_or_default();
        let wasted = match waste.filter(|_| watch.is_some()) {
            Some(Waste::Reload | Waste::InvariantLoad) => repeats.saturating_sub(changed),
            Some(Waste::StoreInLoop) => repeats.saturating_sub(changed.max(overlapped)),
            Some(Waste::OverwrittenStore) => runs.saturating_sub(overlapped),
            Some(Waste::Copy) | None => runs,
        };
        Measured { runs, repeats, changed, overlapped, wasted }
    }
}
