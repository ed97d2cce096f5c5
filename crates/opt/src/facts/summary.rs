//! What one call of a function may do, in more detail than attributes can say.

use memopt_ir::{Captures, FnAttrs, FnFlags, Function, Global, GlobalId, Memory, ModRef, Op, Types, Value};
use smallvec::SmallVec;

use super::Extent;

/// How many footprints are kept apart for one parameter, and for all globals. Each is compared at every alias query.
const MOST_PARAMETER_FOOTPRINTS: usize = 8;
const MOST_GLOBAL_FOOTPRINTS: usize = 16;
/// Offsets below this cannot wrap round, even with 32-bit pointers.
const FAR: i64 = 1 << 29;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Parameter(usize),
    Global(GlobalId),
    /// Any memory that has escaped.
    Unknown,
}

/// A range of offsets. An end that is not known is the least or the greatest number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bytes {
    start: i64,
    end: i64,
}

impl Bytes {
    pub const ANYWHERE: Self = Self { start: i64::MIN, end: i64::MAX };
    pub const ONWARD: Self = Self { start: 0, end: i64::MAX };

    pub fn at(offset: i64) -> Self {
        Self { start: 0, end: 0 }.plus(Self { start: offset, end: offset })
    }

    pub fn of(extent: Extent) -> Self {
        match extent {
            Extent::Anywhere => Self::ANYWHERE,
            _ => Self { start: 0, end: extent.limit().and_then(|size| size.try_into().ok()).unwrap_or(i64::MAX) },
        }
    }

    /// The sums of an offset from each.
    pub fn plus(self, other: Self) -> Self {
        let sum = |a: i64, b: i64| a.checked_add(b).filter(|&sum| [a, b, sum].iter().all(|n| (-FAR..FAR).contains(n)));
        match sum(self.start, other.start) {
            Some(start) => Self { start, end: sum(self.end, other.end).unwrap_or(i64::MAX) },
            None => Self::ANYWHERE,
        }
    }

    /// The first offset, and what lies there.
    pub fn extent(self) -> (i64, Extent) {
        match self {
            Self { start: i64::MIN, .. } => (0, Extent::Anywhere),
            Self { start, end: i64::MAX } => (start, Extent::Onward),
            Self { start, end } => (start, Extent::AtMost(start.abs_diff(end))),
        }
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    fn hull(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

/// Some bytes that a function may read or write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Footprint {
    pub place: Place,
    pub bytes: Bytes,
    /// Whether some of the accesses may have a TBAA tag. Which one is not kept, because working programs, such as all
    /// that use `sockaddr`, count on tags never being compared across a call.
    pub has_tbaa_tag: bool,
    pub effect: ModRef,
}

impl Footprint {
    pub fn anywhere(place: Place, effect: ModRef) -> Self {
        Self { place, bytes: Bytes::ANYWHERE, has_tbaa_tag: true, effect }
    }

    fn union(self, other: Self) -> Self {
        Self {
            place: self.place,
            bytes: self.bytes.hull(other.bytes),
            has_tbaa_tag: self.has_tbaa_tag || other.has_tbaa_tag,
            effect: self.effect | other.effect,
        }
    }

    fn covers(self, other: Self) -> bool {
        self.place == other.place && self.union(other) == self
    }

    /// Whether their union says no more than the two do.
    fn continues(self, other: Self) -> bool {
        let are_adjacent = self.bytes.start <= other.bytes.end && other.bytes.start <= self.bytes.end;
        self.place == other.place && (self.bytes == other.bytes || self.effect == other.effect && are_adjacent)
    }
}

/// Adds a footprint to a list, made coarser if there are too many of its kind. False if it was covered already.
pub(crate) fn add_footprint(list: &mut Vec<Footprint>, mut new: Footprint) -> bool {
    if new.place == Place::Unknown {
        new.bytes = Bytes::ANYWHERE;
    }
    if new.effect == ModRef::NONE || list.iter().any(|known| known.covers(new)) {
        return false;
    }
    let is_global = matches!(new.place, Place::Global(_));
    let limit = if is_global { MOST_GLOBAL_FOOTPRINTS } else { MOST_PARAMETER_FOOTPRINTS };
    let is_alike =
        |known: &&Footprint| known.place == new.place || is_global && matches!(known.place, Place::Global(_));
    if let Some(&neighbour) = list.iter().find(|known| known.continues(new)) {
        new = new.union(neighbour);
    } else if list.iter().filter(is_alike).count() >= limit {
        let distance = |known: &&Footprint| (known.effect != new.effect, known.bytes.start.abs_diff(new.bytes.start));
        let nearest = list.iter().filter(|known| known.place == new.place).min_by_key(distance);
        let Some(&nearest) = nearest else { return add_footprint(list, Footprint { place: Place::Unknown, ..new }) };
        new = new.union(nearest);
    }
    list.retain(|&known| !new.covers(known));
    list.push(new);
    true
}

/// How much of what a function does to memory, other than through its parameters, is among its footprints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Coverage {
    Complete,
    /// All that it does if it returns. On the way to an exception or an exit it may do anything, but uses no parameter.
    UnlessItFails,
    /// It may do anything to memory that has escaped.
    ParametersOnly,
}

#[derive(Clone, Debug)]
pub(crate) struct Summary {
    /// Those of `nounwind`, `willreturn`, `nofree` and `nosync` that hold.
    pub promises: FnFlags,
    pub coverage: Coverage,
    /// What it does to `errno` and to inaccessible memory.
    pub hidden: Memory,
    /// Whether, on its way to a return, it may change which addresses are accessible other than by allocating and freeing.
    pub may_remap: bool,
    /// By parameter.
    pub captures: SmallVec<[Captures; 8]>,
    pub footprints: Vec<Footprint>,
}

impl Summary {
    /// That of a function that does nothing.
    pub fn idle(parameter_count: usize) -> Self {
        Self {
            promises: Self::all_promises(),
            coverage: Coverage::Complete,
            hidden: Memory::NONE,
            may_remap: false,
            captures: smallvec::smallvec![Captures::NONE; parameter_count],
            footprints: Vec::new(),
        }
    }

    /// That of a function that may do anything.
    pub fn worst(parameter_count: usize) -> Self {
        let anything = |index| Footprint::anywhere(Place::Parameter(index), ModRef::BOTH);
        Self {
            promises: FnFlags::NONE,
            coverage: Coverage::ParametersOnly,
            hidden: Memory::ERRNO | Memory::INACCESSIBLE,
            may_remap: true,
            captures: smallvec::smallvec![Captures::ALL; parameter_count],
            footprints: (0..parameter_count).map(anything).collect(),
        }
    }

    pub fn all_promises() -> FnFlags {
        FnFlags::NOUNWIND | FnFlags::WILLRETURN | FnFlags::NOFREE | FnFlags::NOSYNC
    }

    /// Allows for an instruction of which only so much can be listed. Returns whether any of it can.
    pub fn limit_coverage(&mut self, coverage: Coverage, is_on_failing_path: bool) -> bool {
        let limit = if is_on_failing_path { coverage.min(Coverage::UnlessItFails) } else { coverage };
        self.coverage = self.coverage.max(limit);
        coverage != Coverage::ParametersOnly
    }

    /// False if the footprint was covered already.
    pub fn add(&mut self, footprint: Footprint) -> bool {
        add_footprint(&mut self.footprints, footprint)
    }

    /// Allows for all that `other` does. False if it did so already.
    pub fn join(&mut self, other: &Self) -> bool {
        let before = (self.promises, self.coverage, self.hidden, self.may_remap, self.captures.clone());
        self.may_remap |= other.may_remap;
        self.promises = self.promises & other.promises;
        self.coverage = self.coverage.max(other.coverage);
        self.hidden |= other.hidden;
        self.captures.iter_mut().zip(&other.captures).for_each(|(own, &more)| *own |= more);
        let added = other.footprints.iter().filter(|&&footprint| self.add(footprint)).count();
        added > 0 || before != (self.promises, self.coverage, self.hidden, self.may_remap, self.captures.clone())
    }

    pub fn on(&self, place: Place) -> impl Iterator<Item = Footprint> + '_ {
        self.footprints.iter().copied().filter(move |footprint| footprint.place == place)
    }

    /// The footprints that are not through a parameter.
    pub fn outside(&self) -> impl Iterator<Item = Footprint> + '_ {
        self.footprints.iter().copied().filter(|footprint| !matches!(footprint.place, Place::Parameter(_)))
    }

    pub fn effect_on(&self, parameter: usize) -> ModRef {
        self.on(Place::Parameter(parameter)).fold(ModRef::NONE, |all, footprint| all | footprint.effect)
    }

    /// Whether the footprints are all that the code after this call can notice. A landing pad sees what a failure did,
    /// and if the attributes say that the call never `synchronizes`, they say more of failures than the summary does.
    pub fn is_listed_for(&self, f: &Function<'_>, call: Value, synchronizes: bool) -> bool {
        self.coverage == Coverage::Complete
            || self.coverage == Coverage::UnlessItFails && synchronizes && f.op(call) == Op::Call
    }

    /// As much of it as attributes can say.
    pub fn attrs(&self) -> FnAttrs {
        let mut attrs = FnAttrs::default();
        attrs.flags = self.promises;
        if self.coverage == Coverage::Complete {
            // A declaration may count a global or an unknown pointer as any kind of memory.
            let kinds = |footprint: &Footprint| {
                if let Place::Parameter(_) = footprint.place { Memory::ARGUMENTS } else { Memory::ALL }
            };
            attrs.memory = self
                .footprints
                .iter()
                .fold(self.hidden, |all, footprint| all | Memory::only(kinds(footprint), footprint.effect));
        }
        attrs
    }

    /// Whether it says more than the function's header.
    pub fn adds_to(&self, header: &Global<'_>, types: &Types<'_>) -> bool {
        let mut pointers = header.parameters.iter().enumerate().filter(|(_, parameter)| types.is_pointer(parameter.ty));
        self.coverage != Coverage::ParametersOnly
            || !header.attrs.flags.has(self.promises)
            || pointers.any(|(index, parameter)| {
                let declared = Footprint::anywhere(Place::Parameter(index), parameter.attrs.access);
                !self.captures[index].has(parameter.attrs.captures)
                    || !self.footprints.iter().any(|own| own.covers(declared))
            })
    }
}
