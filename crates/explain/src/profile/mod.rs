//! Profiles: how often each block and access ran, how often its blocker was a real one, and how often it missed a
//! modelled cache.
//!
//! A profile knows a function by its name and a hash of its code, and an instruction by its place in the function.
//! Neither depends on debug information.

mod cache;
mod edges;
mod file;
mod instrument;
mod probes;
mod watch;
mod weights;

use std::collections::BTreeMap;

use memopt_cfg::Graph;
use memopt_ir::{Error, Function, GlobalId, Module, Op, Value};
use memopt_opt::inquiry::Waste;
use rustc_hash::FxHashMap;

pub use self::file::ProfileError;
pub use self::instrument::instrument;
pub use self::weights::Weighted;
use crate::finding::Measured;

/// A watched access counts its repeats, the changes that they found, and the blocker's overlaps.
const WATCH_COUNTERS: usize = 3;

/// The sum of any number of runs.
#[derive(Debug, Default)]
pub struct Profile {
    /// By name and hash.
    functions: BTreeMap<(String, u64), Totals>,
}

#[derive(Debug, Default)]
struct Totals {
    stretches: Vec<u64>,
    /// By the access's place.
    watches: BTreeMap<u32, [u64; WATCH_COUNTERS]>,
    /// By the access's place.
    misses: BTreeMap<u32, u64>,
}

/// What a profile says of one function.
pub(crate) struct Counts(FxHashMap<Value, InstCounts>);

#[derive(Clone, Copy, Default)]
struct InstCounts {
    runs: u64,
    watch: Option<[u64; WATCH_COUNTERS]>,
    misses: u64,
}

/// How a profile sees a function.
struct Shape {
    key: (String, u64),
    /// Each instruction in order, with its stretch if its runs are counted.
    insts: Vec<(Value, Option<usize>)>,
    /// The first instruction of each stretch: a part of a block that no call, which might not return, interrupts.
    stretches: Vec<Value>,
}

/// Reads and verifies a function. None if it may be valid, but has something that memopt does not know.
fn read_function<'m>(module: &'m Module<'m>, id: GlobalId) -> Result<Option<Function<'m>>, Error> {
    match Function::parse(module, id).and_then(|f| f.verify().map(|()| f)) {
        Err(error) if error.is_unsupported() => Ok(None),
        read => read.map(Some),
    }
}

fn name_of(f: &Function<'_>) -> String {
    let name = String::from_utf8_lossy(&f.module().spelling(f.id())[1..]);
    // ThinLTO adds a hash of the whole module.
    name.split(".llvm.").next().unwrap_or(&name).to_owned()
}

impl Shape {
    fn of(f: &Function<'_>) -> Self {
        // FNV-1a, since the hash must be the same in every build of memopt.
        let mut hash = 0xcbf2_9ce4_8422_2325_u64;
        let mut add =
            |bytes: &[u8]| bytes.iter().for_each(|&byte| hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
        let insts: Vec<Value> = f.blocks().flat_map(|block| f.insts(block)).collect();
        let mut places = vec![0_u128; f.value_count()];
        f.arguments().chain(insts.iter().copied()).zip(1..).for_each(|(value, place)| places[value.index()] = place);
        let (mut stretches, mut is_open, mut placed) = (Vec::new(), false, Vec::new());
        for inst in insts {
            let op = f.op(inst);
            add(op.keyword().as_bytes());
            for &operand in f.operands(inst) {
                add(&(f.as_unsigned(operand).unwrap_or(places[operand.index()]) as u64).to_le_bytes());
            }
            if op.is_terminator() {
                f.successors(f.block_of(inst)).iter().filter_map(|&next| f.first(next)).for_each(|first| {
                    add(&(places[first.index()] as u64).to_le_bytes());
                });
            }
            // Nothing may come between a `musttail` call and its return.
            let is_return_of_call = op == Op::Ret && f.previous(inst).is_some_and(|last| f.op(last).is_call());
            let is_counted = op != Op::Phi && !op.is_pad() && !is_return_of_call;
            if is_counted && !std::mem::replace(&mut is_open, true) {
                stretches.push(inst);
            }
            placed.push((inst, is_counted.then(|| stretches.len() - 1)));
            is_open &= !op.is_terminator() && (!op.is_call() || f.call(inst).is_intrinsic);
        }
        Self { key: (name_of(f), hash), insts: placed, stretches }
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
            let misses = totals.misses.get(&place).copied().unwrap_or(0);
            Some((inst, InstCounts { runs, watch, misses }))
        });
        Some(Counts(counts.collect()))
    }

    /// A Rust symbol ends in a hash of Cargo's settings. Under another hash, the only function with the same path and
    /// the same code is the same function.
    fn totals(&self, key @ (name, code): &(String, u64)) -> Option<&Totals> {
        const HASH_LENGTH: usize = "0123456789abcdefE".len();
        self.functions.get(key).or_else(|| {
            let name = name.trim_end_matches('"');
            let path = name.get(..name.len().checked_sub(HASH_LENGTH)?).filter(|path| path.ends_with("17h"))?;
            let namesakes = self.functions.range((path.to_owned(), 0)..).take_while(|(key, _)| key.0.starts_with(path));
            let mut same = namesakes.filter(|(key, _)| key.1 == *code).map(|(_, totals)| totals);
            same.next().filter(|_| same.next().is_none())
        })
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
