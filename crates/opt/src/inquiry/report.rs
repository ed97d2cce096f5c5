//! What an inquiry finds, as plain data.

use std::sync::Arc;

use memopt_ir::{GlobalId, Metadata, Value};

use super::cost::Site;
use crate::body::Declined;

/// What makes an access look avoidable. A later kind is the better account of an access that has two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Waste {
    Copy,
    OverwrittenStore,
    Reload,
    InvariantLoad,
    StoreInLoop,
}

#[derive(Clone, Debug)]
pub struct Obstacle {
    pub access: Value,
    pub waste: Waste,
    pub cause: Cause,
    /// The instruction that the pass named.
    pub blocker: Option<Value>,
    /// Whether the blocker is in the way because it may read, and not because it may write.
    pub blocker_reads: bool,
    /// The access that had the value before, the store that overwrites this one, or what filled a copy's source.
    pub partner: Option<Value>,
    /// The plain loads and stores of this type at this address, in reverse post-order.
    pub peers: Arc<[Value]>,
    /// How often in one call it is expected to be avoidable.
    pub frequency: f64,
    /// If a second version of its loop could get round the cause: whether memopt makes one, or else why not.
    pub second_version: Option<Result<(), Declined>>,
}

impl Obstacle {
    /// The instruction, and which of its parts, that the blocker may touch. For a copy, it is the first one's source.
    pub(super) fn contested(&self) -> (Value, usize) {
        self.partner.filter(|_| self.waste == Waste::Copy).map_or((self.access, 0), |first| (first, 1))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Two pointers to one type.
    SameType,
    /// One of the two accesses is to a `char`.
    Char,
    /// One of the two has no type to tell it apart by.
    Untyped,
    /// One base, with indices that may be equal.
    VariableIndex,
    /// A local object, and the instruction that first lets its address out.
    Escaped(Option<Value>),
    /// A call through a pointer, or to a function with no body here.
    OpaqueCall(Option<GlobalId>),
    /// A call whose body does no harm, but need not be the one that the program uses.
    ReplaceableCall(GlobalId),
    /// A call, and what in its body may touch the location.
    VisibleCall(GlobalId, Option<Inside>),
    Synchronization,
    MayFault,
    ConditionalStore,
    RegisterPressure,
}

/// An instruction in a callee, or in one of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inside {
    pub function: GlobalId,
    pub site: Site,
    /// Its `DILocation`.
    pub location: Option<Metadata>,
    /// Whether it is a call that cannot be seen into.
    pub is_opaque: bool,
}
