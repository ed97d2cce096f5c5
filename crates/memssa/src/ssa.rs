//! The graph and its queries.

use memopt_cfg::{Block, Dominators};

use crate::access::Node;
use crate::{Access, AccessKind, Inst};

/// The memory accesses of one function, in SSA form.
///
/// While edits are [pending](Self::is_pending), each block's list of accesses may still be read, but nothing that
/// depends on control flow: `defining`, `phi`, `entry_state`, `exit_state`, `dominates` and the walker.
#[derive(Debug)]
pub struct MemorySsa {
    pub(crate) nodes: Vec<Node>,
    pub(crate) blocks: Vec<BlockAccesses>,
    pub(crate) by_inst: Vec<Access>,
    pub(crate) free_phis: Vec<Access>,
    /// Differs between any two graphs and between any two commits, so that caches can tell when they are stale.
    pub(crate) epoch: u64,
    pub(crate) pending: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockAccesses {
    pub first: Access,
    pub last: Access,
    /// The states at the block's ends, which may since have been removed. None if the block is unreachable.
    pub entry: Access,
    pub exit: Access,
    pub phi: Access,
}

impl BlockAccesses {
    pub const EMPTY: Self =
        Self { first: Access::NONE, last: Access::NONE, entry: Access::NONE, exit: Access::NONE, phi: Access::NONE };
}

impl MemorySsa {
    #[inline]
    pub(crate) fn node(&self, access: Access) -> &Node {
        &self.nodes[access.index()]
    }

    #[inline]
    pub(crate) fn node_mut(&mut self, access: Access) -> &mut Node {
        &mut self.nodes[access.index()]
    }

    #[inline]
    pub(crate) fn of_block(&self, block: Block) -> &BlockAccesses {
        self.blocks.get(block.index()).unwrap_or(&BlockAccesses::EMPTY)
    }

    /// `state` or, if it was removed, the state that took its place.
    #[inline(always)]
    pub(crate) fn surviving(&self, state: Access) -> Access {
        self.assert_committed();
        if self.node(state).is_removed() { self.skip_removed(state) } else { state }
    }

    #[cold]
    fn skip_removed(&self, mut state: Access) -> Access {
        while self.node(state).is_removed() {
            let link = &self.node(state).defining;
            let above = self.node(link.get());
            if above.is_removed() {
                link.set(above.defining.get());
            }
            state = link.get();
        }
        state
    }

    #[inline]
    #[track_caller]
    fn assert_committed(&self) {
        debug_assert!(!self.pending, "MemorySSA was queried with edits pending; call `commit` first");
    }

    /// The state of memory when the function starts.
    #[inline]
    pub fn live_on_entry(&self) -> Access {
        Access::LIVE_ON_ENTRY
    }

    /// The instruction's use or def, if it has one.
    #[inline]
    pub fn access(&self, inst: Inst) -> Option<Access> {
        self.by_inst.get(inst.index())?.if_some()
    }

    /// What kind of access this is.
    #[inline]
    pub fn kind(&self, access: Access) -> AccessKind {
        self.node(access).kind()
    }

    /// The instruction of a use or def.
    #[inline]
    pub fn inst(&self, access: Access) -> Option<Inst> {
        let node = self.node(access);
        node.has_inst().then_some(node.inst)
    }

    /// The block the access is in. The state on entry is in the entry block.
    #[inline]
    pub fn block(&self, access: Access) -> Block {
        self.node(access).block
    }

    /// The nearest state above the access. For a phi, that is the state at the end of its block's immediate
    /// dominator. The state on entry defines itself.
    #[inline]
    pub fn defining(&self, access: Access) -> Access {
        self.surviving(self.node(access).defining.get())
    }

    /// The block's phi. Its input from predecessor `p` is `exit_state(p)`.
    #[inline]
    pub fn phi(&self, block: Block) -> Option<Access> {
        self.assert_committed();
        self.of_block(block).phi.if_some()
    }

    /// The block's uses and defs, in order.
    #[inline]
    pub fn accesses(&self, block: Block) -> impl DoubleEndedIterator<Item = Access> + '_ {
        let list = self.of_block(block);
        Accesses { ssa: self, front: list.first, back: list.last }
    }

    /// The next use or def in the same block.
    #[inline]
    pub fn next(&self, access: Access) -> Option<Access> {
        let node = self.node(access);
        if node.has_inst() { node.next } else { self.of_block(node.block).first }.if_some()
    }

    /// The previous use or def in the same block.
    #[inline]
    pub fn previous(&self, access: Access) -> Option<Access> {
        self.node(access).previous.if_some()
    }

    /// The state before the block's first instruction. For an unreachable block, the state on entry.
    #[inline]
    pub fn entry_state(&self, block: Block) -> Access {
        self.surviving(self.of_block(block).entry.if_some().unwrap_or(Access::LIVE_ON_ENTRY))
    }

    /// The state after the block's last instruction. For an unreachable block, the state on entry.
    #[inline]
    pub fn exit_state(&self, block: Block) -> Access {
        self.surviving(self.of_block(block).exit.if_some().unwrap_or(Access::LIVE_ON_ENTRY))
    }

    /// Whether every path to `b` passes through `a`, in constant time. An access dominates itself.
    #[inline]
    pub fn dominates(&self, dominators: &Dominators, a: Access, b: Access) -> bool {
        self.assert_committed();
        let (a, b) = (self.node(a), self.node(b));
        debug_assert!(!a.is_removed() && !b.is_removed(), "a removed access has no place to compare");
        if a.block == b.block { a.order() <= b.order() } else { dominators.dominates(a.block, b.block) }
    }

    /// One more than the highest [`Access::index`].
    #[inline]
    pub fn capacity(&self) -> usize {
        self.nodes.len()
    }

    /// Whether there are edits that only [`commit`](Self::commit) makes good.
    #[inline]
    pub fn is_pending(&self) -> bool {
        self.pending
    }
}

struct Accesses<'a> {
    ssa: &'a MemorySsa,
    front: Access,
    back: Access,
}

impl Accesses<'_> {
    #[inline]
    fn finish_if_last(&mut self) -> bool {
        let last = self.front == self.back;
        if last {
            (self.front, self.back) = (Access::NONE, Access::NONE);
        }
        last
    }
}

impl Iterator for Accesses<'_> {
    type Item = Access;

    #[inline]
    fn next(&mut self) -> Option<Access> {
        let access = self.front.if_some()?;
        if !self.finish_if_last() {
            self.front = self.ssa.node(access).next;
        }
        Some(access)
    }
}

impl DoubleEndedIterator for Accesses<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Access> {
        let access = self.back.if_some()?;
        if !self.finish_if_last() {
            self.back = self.ssa.node(access).previous;
        }
        Some(access)
    }
}
