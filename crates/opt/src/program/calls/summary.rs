//! What one call of a function may do, in more detail than attributes can say.

use memopt_ir::{Captures, FnAttrs, FnFlags, Function, Global, GlobalId, Memory, ModRef, Op, Types, Value};
use smallvec::SmallVec;

use crate::analysis::alias::Extent;

/// How many touches are kept apart for one parameter, and for all globals. Each is compared at every alias query.
const MOST_PARAMETER_TOUCHES: usize = 8;
const MOST_GLOBAL_TOUCHES: usize = 16;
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

    fn hull(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Touch {
    pub place: Place,
    pub bytes: Bytes,
    /// Whether some of the accesses may have a TBAA tag. Which one is not kept, because working programs, such as all
    /// that use `sockaddr`, count on tags never being compared across a call.
    pub is_tagged: bool,
    pub effect: ModRef,
}

impl Touch {
    pub fn anywhere(place: Place, effect: ModRef) -> Self {
        Self { place, bytes: Bytes::ANYWHERE, is_tagged: true, effect }
    }

    fn union(self, other: Self) -> Self {
        Self {
            place: self.place,
            bytes: self.bytes.hull(other.bytes),
            is_tagged: self.is_tagged || other.is_tagged,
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

/// How much of what a function does to memory, other than through its parameters, is among its touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Listing {
    Complete,
    /// All that it does if it returns. On the way to an exception or an exit it may do anything, but uses no parameter.
    UnlessItFails,
    Nothing,
}

#[derive(Clone, Debug)]
pub(crate) struct Summary {
    /// Those of `nounwind`, `willreturn`, `nofree` and `nosync` that hold.
    pub promises: FnFlags,
    pub listing: Listing,
    /// What it does to `errno` and to inaccessible memory.
    pub hidden: Memory,
    /// Whether, on its way to a return, it may change which addresses are accessible other than by allocating and freeing.
    pub may_remap: bool,
    /// By parameter.
    pub captures: SmallVec<[Captures; 8]>,
    pub touches: Vec<Touch>,
}

impl Summary {
    /// That of a function that does nothing.
    pub fn idle(parameter_count: usize) -> Self {
        Self {
            promises: FnFlags::NOUNWIND | FnFlags::WILLRETURN | FnFlags::NOFREE | FnFlags::NOSYNC,
            listing: Listing::Complete,
            hidden: Memory::NONE,
            may_remap: false,
            captures: smallvec::smallvec![Captures::NONE; parameter_count],
            touches: Vec::new(),
        }
    }

    /// Adds a touch, made coarser if there are too many of its kind. False if it was covered already.
    pub fn add(&mut self, mut touch: Touch) -> bool {
        if touch.place == Place::Unknown {
            touch.bytes = Bytes::ANYWHERE;
        }
        if touch.effect == ModRef::NONE || self.touches.iter().any(|known| known.covers(touch)) {
            return false;
        }
        let is_global = matches!(touch.place, Place::Global(_));
        let limit = if is_global { MOST_GLOBAL_TOUCHES } else { MOST_PARAMETER_TOUCHES };
        let is_alike =
            |known: &&Touch| known.place == touch.place || is_global && matches!(known.place, Place::Global(_));
        if let Some(&neighbour) = self.touches.iter().find(|known| known.continues(touch)) {
            touch = touch.union(neighbour);
        } else if self.touches.iter().filter(is_alike).count() >= limit {
            let nearest = self
                .on(touch.place)
                .min_by_key(|known| (known.effect != touch.effect, known.bytes.start.abs_diff(touch.bytes.start)));
            let Some(nearest) = nearest else { return self.add(Touch { place: Place::Unknown, ..touch }) };
            touch = touch.union(nearest);
        }
        self.touches.retain(|&known| !touch.covers(known));
        self.touches.push(touch);
        true
    }

    /// Allows for all that `other` does. False if it did so already.
    pub fn join(&mut self, other: &Self) -> bool {
        let before = (self.promises, self.listing, self.hidden, self.may_remap, self.captures.clone());
        self.may_remap |= other.may_remap;
        self.promises = self.promises & other.promises;
        self.listing = self.listing.max(other.listing);
        self.hidden |= other.hidden;
        self.captures.iter_mut().zip(&other.captures).for_each(|(own, &more)| *own |= more);
        let added = other.touches.iter().filter(|&&touch| self.add(touch)).count();
        added > 0 || before != (self.promises, self.listing, self.hidden, self.may_remap, self.captures.clone())
    }

    pub fn on(&self, place: Place) -> impl Iterator<Item = Touch> + '_ {
        self.touches.iter().copied().filter(move |touch| touch.place == place)
    }

    /// The touches that are not through a parameter.
    pub fn outside(&self) -> impl Iterator<Item = Touch> + '_ {
        self.touches.iter().copied().filter(|touch| !matches!(touch.place, Place::Parameter(_)))
    }

    pub fn effect_on(&self, parameter: usize) -> ModRef {
        self.on(Place::Parameter(parameter)).fold(ModRef::NONE, |all, touch| all | touch.effect)
    }

    /// Whether the touches are all that the code after this call can notice. A landing pad sees what a failure did,
    /// and if the attributes say that the call never `synchronizes`, they say more of failures than the summary does.
    pub fn is_listed_for(&self, f: &Function<'_>, call: Value, synchronizes: bool) -> bool {
        self.listing == Listing::Complete
            || self.listing == Listing::UnlessItFails && synchronizes && f.op(call) == Op::Call
    }

    /// As much of it as attributes can say.
    pub fn attrs(&self) -> FnAttrs {
        let mut attrs = FnAttrs::default();
        attrs.flags = self.promises;
        if self.listing == Listing::Complete {
            // A declaration may count a global or an unknown pointer as any kind of memory.
            let kinds =
                |touch: &Touch| if let Place::Parameter(_) = touch.place { Memory::ARGUMENTS } else { Memory::ALL };
            attrs.memory =
                self.touches.iter().fold(self.hidden, |all, touch| all | Memory::only(kinds(touch), touch.effect));
        }
        attrs
    }

    /// Whether it says more than the function's header.
    pub fn adds_to(&self, header: &Global<'_>, types: &Types<'_>) -> bool {
        let mut pointers = header.parameters.iter().enumerate().filter(|(_, parameter)| types.is_pointer(parameter.ty));
        self.listing != Listing::Nothing
            || !header.attrs.flags.has(self.promises)
            || pointers.any(|(index, parameter)| {
                let declared = Touch::anywhere(Place::Parameter(index), parameter.attrs.access);
                !self.captures[index].has(parameter.attrs.captures)
                    || !self.touches.iter().any(|own| own.covers(declared))
            })
    }
}
