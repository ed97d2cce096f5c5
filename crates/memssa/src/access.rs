//! Accesses and how each is stored.

use std::cell::Cell;

use memopt_cfg::Block;

/// The host's number for an instruction. Numbers should be dense: they index an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Inst(u32);

impl Inst {
    /// The instruction with this number.
    #[inline]
    pub const fn new(index: usize) -> Self {
        Self(index as u32)
    }

    /// The instruction's number.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A node of the graph. A use or def keeps its number for life, and no other access gets it afterwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Access(pub(crate) u32);

impl Access {
    pub(crate) const LIVE_ON_ENTRY: Self = Self(0);
    pub(crate) const NONE: Self = Self(u32::MAX);

    /// The access's number, below [`MemorySsa::capacity`](crate::MemorySsa::capacity), for indexing side tables.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub(crate) fn if_some(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }
}

/// What an instruction does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// It only reads. This includes calls that only read.
    Use,
    /// It may write, or must stay in order with other accesses.
    Def,
}

/// The four kinds of access. All but uses are *states* of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    /// Memory as the function found it.
    LiveOnEntry,
    /// An instruction with [`Effect::Use`].
    Use,
    /// An instruction with [`Effect::Def`].
    Def,
    /// The merge of the states at the end of a block's predecessors.
    Phi,
}

impl From<Effect> for AccessKind {
    #[inline]
    fn from(effect: Effect) -> Self {
        match effect {
            Effect::Use => Self::Use,
            Effect::Def => Self::Def,
        }
    }
}

/// The storage of one access.
#[derive(Debug)]
pub(crate) struct Node {
    pub inst: Inst,
    pub block: Block,
    /// The nearest state that strictly dominates this access. Lookups shorten paths through removed defs.
    pub defining: Cell<Access>,
    pub previous: Access,
    pub next: Access,
    /// From the lowest bit: the kind, whether the access was removed, and its order in the block.
    bits: u32,
}

const KIND: u32 = 0b11;
const REMOVED: u32 = 0b100;
const ORDER_SHIFT: u32 = 3;
pub(crate) const ORDER_BITS: u32 = u32::BITS - ORDER_SHIFT;

impl Node {
    #[inline]
    pub fn new(kind: AccessKind, inst: Inst, block: Block) -> Self {
        let defining = Cell::new(Access::LIVE_ON_ENTRY);
        Self { inst, block, defining, previous: Access::NONE, next: Access::NONE, bits: kind as u32 }
    }

    /// A phi, or the state on entry.
    pub fn without_inst(kind: AccessKind, block: Block) -> Self {
        Self::new(kind, Inst(u32::MAX), block)
    }

    #[inline]
    pub fn kind(&self) -> AccessKind {
        match self.bits & KIND {
            0 => AccessKind::LiveOnEntry,
            1 => AccessKind::Use,
            2 => AccessKind::Def,
            _ => AccessKind::Phi,
        }
    }

    #[inline]
    pub fn has_inst(&self) -> bool {
        matches!(self.kind(), AccessKind::Use | AccessKind::Def)
    }

    #[inline]
    pub fn is_removed(&self) -> bool {
        self.bits & REMOVED != 0
    }

    pub fn set_removed(&mut self) {
        self.bits |= REMOVED;
    }

    /// Increases along a block. Zero for a phi and for the state on entry.
    #[inline]
    pub fn order(&self) -> u32 {
        self.bits >> ORDER_SHIFT
    }

    #[inline]
    pub fn set_order(&mut self, order: u32) {
        self.bits = self.bits & (KIND | REMOVED) | order << ORDER_SHIFT;
    }
}

#[test]
fn an_access_takes_24_bytes() {
    assert_eq!(size_of::<Node>(), 24);
}
