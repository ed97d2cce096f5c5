//! Findings of structs of which hot code uses few bytes in each cache line.

use std::collections::BTreeMap;

use memopt_ir::{Metadata, Op, Value};
use rustc_hash::FxHashMap;

use super::point::{Account, Point};
use super::{At, Cost, Surveyor};
use crate::cycles;
use crate::finding::{Category, Details, Fix, Measured, Reason};
use crate::insts::LoadOrStore;
use crate::layout::{Heat, LINE_SIZE, Layout};
use crate::location::{Location, Mark};
use crate::profile::{FEWEST_MISSES, Misses, SiteId};
use crate::words::{self, bytes};

/// An access that ran less often than this makes no field hot.
const FEWEST_RUNS: u64 = FEWEST_MISSES / 10;
/// A field is hot if it has this share of the accesses that the hottest has.
const HOT: f64 = 0.2;
/// Two of a smaller struct share a line, whatever is used of them.
const SMALLEST: u64 = LINE_SIZE / 2;

/// By name, size and declaration, which are the same in each module.
#[derive(Debug, Default)]
pub(super) struct Structs(BTreeMap<(String, u64, Option<Location>), Uses>);

/// By instruction and offset.
type Accesses = BTreeMap<(SiteId, u64), Access>;

#[derive(Debug)]
struct Uses {
    layout: Layout,
    accesses: Accesses,
}

#[derive(Debug)]
struct Access {
    offset: u64,
    size: u64,
    runs: u64,
    misses: Misses,
    /// None if it never missed.
    point: Option<Point>,
    is_store: bool,
}

impl Surveyor<'_, '_> {
    pub(super) fn structs(&mut self) -> Structs {
        let mut by_type: FxHashMap<Metadata, Accesses> = FxHashMap::default();
        for (subject, counts) in self.counts.iter().enumerate() {
            let Some(counts) = counts else { continue };
            for at in self.instructions(subject) {
                let runs = counts.runs(at.inst).unwrap_or(0);
                if runs < FEWEST_RUNS {
                    continue;
                }
                for (ty, access) in self.accesses_to_structs(at, runs, counts.misses(at.inst)) {
                    by_type.entry(ty).or_default().insert((self.site_id(at), access.offset), access);
                }
            }
        }
        let mut structs = Structs::default();
        for (ty, accesses) in by_type {
            if let Some(layout) = self.debug.layout(ty).filter(|layout| layout.size >= SMALLEST) {
                structs.add((layout.name.clone(), layout.size, self.debug.declaration(ty)), Uses { layout, accesses });
            }
        }
        structs
    }

    /// A call that is given the address of a field counts as an access of that field's first byte.
    fn accesses_to_structs(&mut self, at: At, runs: u64, misses: Misses) -> Vec<(Metadata, Access)> {
        let f = self.subjects[at.subject].case.original();
        let is_store = f.op(at.inst) == Op::Store;
        let (addresses, size) = match LoadOrStore::of(f, at.inst) {
            Some(access) => (vec![access.address], f.types().store_size(access.ty).unwrap_or(1)),
            None if f.op(at.inst).is_call() => {
                let is_field = |&argument: &Value| {
                    f.op(argument) == Op::Gep
                        && f.operands(argument)[1..].iter().all(|&index| f.op(index).is_constant())
                };
                (f.call_arguments(at.inst).iter().copied().filter(is_field).collect(), 1)
            }
            None => return Vec::new(),
        };
        let access = |address| {
            let place = self.with_names(at.subject, |names, case| names.struct_at(case, address))?;
            let point = (misses.lines() > 0).then(|| self.point(at));
            Some((place.ty, Access { offset: place.offset, size, runs, misses, point, is_store }))
        };
        addresses.into_iter().filter_map(access).collect()
    }
}

impl Structs {
    fn add(&mut self, key: (String, u64, Option<Location>), uses: Uses) {
        let known = self.0.entry(key).or_insert(Uses { layout: uses.layout, accesses: BTreeMap::new() });
        known.accesses.extend(uses.accesses);
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(key, uses)| self.add(key, uses));
    }

    pub fn findings(&self) -> impl Iterator<Item = Cost> {
        self.0.iter().filter_map(|((.., declaration), uses)| uses.finding(declaration.as_ref()))
    }
}

impl Uses {
    fn heated_layout(&self) -> Layout {
        let mut layout = self.layout.clone();
        for field in layout.fields.iter_mut().filter(|field| field.heat != Heat::Padding) {
            let meets = |access: &&Access| {
                access.offset < field.offset + field.size && field.offset < access.offset + access.size
            };
            field.accesses =
                self.accesses.values().filter(meets).fold(0, |sum: u64, access| sum.saturating_add(access.runs));
        }
        let most = layout.fields.iter().map(|field| field.accesses).max().unwrap_or(0);
        for field in layout.fields.iter_mut().filter(|field| field.accesses as f64 >= (HOT * most as f64).max(1.0)) {
            field.heat = Heat::Hot;
            layout.used += field.size;
        }
        layout
    }

    /// None unless half or more is unused, both of the struct and of the lines that its accesses brought in.
    fn finding(&self, declaration: Option<&Location>) -> Option<Cost> {
        let mut misses = Misses::default();
        self.accesses.values().for_each(|access| misses.add(access.misses));
        let line_use = misses.used_bytes().filter(|&used| used <= LINE_SIZE / 2 && misses.lines() >= FEWEST_MISSES)?;
        let layout = Some(self.heated_layout()).filter(|layout| (1..=layout.size / 2).contains(&layout.used))?;
        let lead = self.accesses.values().max_by_key(|access| access.misses.lines())?;
        let point = lead.point.as_ref()?;

        let unused = 1.0 - line_use as f64 / LINE_SIZE as f64;
        let runs = self.accesses.values().fold(0_u64, |sum, access| sum.saturating_add(access.runs));
        let name = layout.name.split_once('<').map_or(layout.name.clone(), |(template, _)| format!("{template}<…>"));
        let account = Account {
            reason: Reason::SparseStruct,
            category: Category::Misses,
            access: if lead.is_store { "store" } else { "load" },
            message: format!("hot code uses {} of the {} of `{name}`", layout.used, bytes(layout.size)),
            evidence: format!(
                "its accesses brought in {} lines, and used {line_use} of each one's {LINE_SIZE} bytes",
                words::grouped(misses.lines())
            ),
            explanation: "memory comes in whole lines, so the cold fields take up the cache and the bandwidth".into(),
            cycles: unused * self.accesses.values().map(|access| cycles::of_misses(&access.misses)).sum::<f64>(),
            measured: Some(Measured { runs, wasted: misses.lines(), ..Measured::default() }),
            details: Details {
                type_name: Some(layout.name.clone()),
                misses: Some(misses.lines()),
                line_use: Some(line_use),
                ..Details::default()
            },
        };
        let mut cost = point.cost(account, point.estimate, 1);
        let hot = layout.fields.iter().filter(|field| field.heat == Heat::Hot);
        let hot: Vec<String> = hot.map(|field| words::quoted(field.name.as_deref(), "")).collect();
        let advice = format!("keep {} apart from the other fields, in an array of their own", words::list(&hot));
        cost.finding.fixes.push(Fix::new("split", advice, None));
        cost.finding.decision = Some("memopt never changes the layout of a type".into());
        let declared =
            declaration.map(|location| Mark { location: location.clone(), label: "it is declared here".into() });
        cost.finding.places.extend(declared);
        cost.finding.layout = Some(layout);
        Some(cost)
    }
}
