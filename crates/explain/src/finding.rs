//! A finding, in the shape that the JSON output has.

use std::sync::Arc;

use serde::Serialize;

use crate::debug::Owner;
use crate::drawing::Drawing;
use crate::experiment::{Experiment, Outcome};
use crate::inlinable::Inlinable;
use crate::layout::Layout;
use crate::location::{Frame, Location, Mark};

/// A way in which memory costs time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Category {
    Allocation,
    Copies,
    Misses,
    #[default]
    Repeats,
}

/// Why an access is still there, or what else takes time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Reason {
    SameType,
    CharAccess,
    UntypedAccess,
    VariableIndex,
    Escaped,
    OpaqueCall,
    VisibleCall,
    ReplaceableCall,
    Synchronization,
    MayFault,
    ConditionalStore,
    RegisterPressure,
    #[default]
    Removable,
    ShortLivedAllocation,
    Allocation,
    Regrowth,
    ReadOnlyClone,
    LargeCopy,
    CacheMiss,
    SparseStruct,
}

impl Reason {
    /// Each reason, with its name and a summary.
    pub const ALL: [(Self, &str, &str); 20] = [
        (Self::SameType, "same-type", "Two pointers to one type may point to the same place"),
        (Self::CharAccess, "char-access", "A char pointer may point into any object"),
        (Self::UntypedAccess, "untyped-access", "No type tells the two accesses apart"),
        (Self::VariableIndex, "variable-index", "Two indices into one object may be equal"),
        (Self::Escaped, "escaped", "The address of a local object has escaped"),
        (Self::OpaqueCall, "opaque-call", "The callee has no visible body"),
        (Self::VisibleCall, "visible-call", "Something inside the callee may touch the location"),
        (Self::ReplaceableCall, "replaceable-call", "The linker may pick another body for the callee"),
        (Self::Synchronization, "synchronization", "Another thread may use the location"),
        (Self::MayFault, "may-fault", "The access might fault if it ran earlier"),
        (
            Self::ConditionalStore,
            "conditional-store",
            "A store after the loop might be one that the program never makes",
        ),
        (Self::RegisterPressure, "register-pressure", "No register is free to hold the value"),
        (Self::Removable, "removable", "The compiler left an access that memopt removes"),
        (Self::ShortLivedAllocation, "short-lived-allocation", "A heap block is freed soon after it is made"),
        (Self::Allocation, "allocation", "Many heap blocks are made, and live on"),
        (Self::Regrowth, "regrowth", "A container moves to a larger block as it grows"),
        (Self::ReadOnlyClone, "read-only-clone", "A clone is only read"),
        (Self::LargeCopy, "large-copy", "Much memory is moved, copied or filled"),
        (Self::CacheMiss, "cache-miss", "An access misses the cache"),
        (Self::SparseStruct, "sparse-struct", "Hot code uses few bytes in each cache line of a struct"),
    ];

    /// The name that reports and filters use.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

impl Serialize for Reason {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self.name())
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Blocker {
    #[serde(flatten)]
    pub mark: Mark,
    pub kind: &'static str,
    /// The variable that it accesses, or the function that it calls.
    pub name: Option<String>,
    pub instruction: String,
    /// The instruction to blame in a callee.
    pub inside: Option<Mark>,
    /// Where the object's address is let out.
    pub escape: Option<Mark>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Fix {
    pub kind: &'static str,
    pub advice: String,
    /// What the programmer must be sure of.
    pub condition: Option<String>,
    pub location: Option<Location>,
    /// How many other accesses of the function go with it.
    pub also_removes: usize,
    /// The symbol of a function that it says writes nothing. Another module may show that it does.
    #[serde(skip)]
    pub harmless: Option<String>,
    /// Every declaration that must change.
    pub declarations: Vec<Location>,
    /// What it does to the code that LLVM generates, if that was checked.
    pub without_memopt: Option<Outcome>,
    #[serde(skip)]
    pub experiment: Option<Experiment>,
    /// Whether it is a change to the function that the blocker calls, and so serves all of its callers.
    #[serde(skip)]
    pub changes_callee: bool,
}

/// What a profile says of an access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Measured {
    pub runs: u64,
    /// The runs that followed another access of the same address, so that the values could be compared.
    pub repeats: u64,
    /// The repeats that found another value.
    pub changed: u64,
    /// How often the blocker touched the location.
    pub overlapped: u64,
    /// The runs that could have been done without.
    pub wasted: u64,
}

impl Measured {
    pub fn add(&mut self, other: Self) {
        self.runs = self.runs.saturating_add(other.runs);
        self.repeats = self.repeats.saturating_add(other.repeats);
        self.changed = self.changed.saturating_add(other.changed);
        self.overlapped = self.overlapped.saturating_add(other.overlapped);
        self.wasted = self.wasted.saturating_add(other.wasted);
    }

    /// Whether the run showed that the blocker is a real one.
    pub fn confirms_blocker(&self) -> bool {
        self.changed > 0 || self.overlapped > 0
    }
}

/// What is known of an allocation, a copy or the misses of an access. Sizes are in bytes.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Details {
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// In all.
    pub bytes: Option<u64>,
    pub largest: Option<u64>,
    pub regrown: Option<u64>,
    pub short_lived: Option<u64>,
    pub misses: Option<u64>,
    pub stride: Option<u64>,
    /// How much of a cache line was used, on average.
    pub line_use: Option<u64>,
}

/// What the copies of one source access have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Identity {
    pub location: Location,
    pub access: &'static str,
    /// The last part of the variable's name. All of a macro has one location.
    pub field: String,
    pub is_removable: bool,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Finding {
    /// The function whose source has the access.
    pub function: String,
    /// The function that it was compiled into, as the linker knows it.
    pub symbol: String,
    pub access: &'static str,
    pub kind: &'static str,
    pub category: Category,
    pub variable: Option<String>,
    /// If the access is to a member that the user cannot name, the kind of object that `variable` is.
    #[serde(skip)]
    pub owner: Option<Owner>,
    pub message: String,
    pub location: Location,
    /// From the innermost function out. Empty if nothing was inlined.
    pub inlining: Vec<Frame>,
    pub instruction: String,
    pub reason: Reason,
    pub explanation: String,
    /// Why memopt does not get round the blocker with a second version of the loop.
    pub versioning: Option<String>,
    pub blocker: Option<Blocker>,
    /// The access that had the value before, or that overwrites it.
    pub related: Option<Mark>,
    /// Other places that matter, such as the one at which a block escapes.
    pub places: Vec<Mark>,
    /// What was counted or estimated, unless the finding is of a repeated access.
    pub evidence: Option<String>,
    /// The same in numbers.
    pub details: Option<Details>,
    /// What the pass that could have removed the cost decided.
    pub decision: Option<String>,
    pub layout: Option<Layout>,
    /// The estimated cost, by which findings are ranked: in the whole run with a profile, and otherwise in one call.
    pub cycles: f64,
    /// That as a part of the run's estimated time.
    pub share: Option<f64>,
    /// The wasted runs with a profile, and otherwise the estimate.
    pub weight: f64,
    /// How often it is expected to run in one call of its function, summed over its copies.
    pub estimate: f64,
    pub measured: Option<Measured>,
    pub copies: usize,
    pub fixes: Vec<Fix>,
    /// How many fixes the profile contradicts.
    pub fixes_withheld: usize,
    /// False if some fix was left untried, to save time.
    pub fixes_checked: bool,
    /// Why fixes that might be expected are not advised.
    pub fix_notes: Vec<String>,
    /// Set until reports are merged, if only the calls of one function in another module are in the way.
    #[serde(skip)]
    pub inlinable: Option<Box<Inlinable>>,
    #[serde(skip)]
    pub identity: Identity,
    /// The function's drawing, and the values in it of the access, the blocker and the related access.
    #[serde(skip)]
    pub drawing: Option<(Arc<Drawing>, [Option<usize>; 3])>,
}

impl Fix {
    pub fn new(kind: &'static str, advice: String, condition: Option<&str>) -> Self {
        Self {
            kind,
            advice,
            condition: condition.map(str::to_owned),
            location: None,
            also_removes: 0,
            harmless: None,
            declarations: Vec::new(),
            without_memopt: None,
            experiment: None,
            changes_callee: false,
        }
    }
}

impl Finding {
    /// Takes in another copy of the same source access.
    pub fn absorb(&mut self, other: &Self) {
        self.cycles += other.cycles;
        self.weight += other.weight;
        self.estimate += other.estimate;
        self.copies += other.copies;
        if let Some(measured) = other.measured {
            self.measured.get_or_insert_default().add(measured);
        }
        self.withhold_contradicted();
    }

    pub fn withhold_contradicted(&mut self) {
        if self.measured.is_some_and(|measured| measured.confirms_blocker()) {
            self.fixes_withheld += self.fixes.extract_if(.., |fix| fix.condition.is_some()).count();
        }
    }

    /// Every place but its own, with what happens there.
    pub fn marks(&self) -> impl Iterator<Item = &Mark> {
        let blocker = self.blocker.iter();
        blocker
            .flat_map(|blocker| [&blocker.mark].into_iter().chain(&blocker.inside).chain(&blocker.escape))
            .chain(&self.related)
            .chain(&self.places)
    }

    /// The order of a report: costliest first.
    pub fn rank(&self, other: &Self) -> std::cmp::Ordering {
        let by_cost = other.cycles.total_cmp(&self.cycles).then(other.estimate.total_cmp(&self.estimate));
        by_cost.then_with(|| self.identity.cmp(&other.identity))
    }
}
