//! The names that an address has above the block that computes it. They tell, with no clobber query, that most loads
//! have nothing to gain.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Function, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::classes::{Classes, Rank};
use crate::analysis::alias::{Pointer, RootId};
use crate::body::Body;
use crate::facts::Known;
use crate::rewrite::address::ingredients;

/// How many earlier trips round a loop a value may be taken from.
pub(super) const MOST_ITERATIONS: u8 = 4;
/// After following an address through this many inputs of phis, it is simply taken to be worth a search.
const MOST_RENAMINGS: usize = 24;

/// What a root is made of.
#[derive(Clone, Copy)]
pub(super) struct Makeup {
    pub select: Option<Value>,
    /// Whether its contents may be known without any access.
    is_preset: bool,
    /// Whether its anchor is a join, on whose edges it has a name.
    has_names: bool,
}

#[derive(Default)]
pub(super) struct Names {
    by_root: Vec<Option<Makeup>>,
    /// For roots with indices: the name on the edge from the anchor's predecessor at this place.
    on_edges: FxHashMap<(RootId, u32), Option<Pointer>>,
    searched: FxHashMap<(Pointer, Type), bool>,
}

impl Names {
    #[inline(always)]
    pub fn makeup(&mut self, body: &Body<'_>, root: RootId) -> Makeup {
        self.by_root.get(root.index()).copied().flatten().unwrap_or_else(|| self.examine(body, root))
    }

    #[inline(never)]
    fn examine(&mut self, body: &Body<'_>, id: RootId) -> Makeup {
        let root = body.alias().root(id);
        let is_preset = root.base.is_some_and(|base| match body.op(base) {
            Op::Global => root.step.is_none() && body.alias().is_read_only(body, base),
            _ => body.known(base) == Known::AllocateZeroed,
        });
        let mut makeup = Makeup { select: None, is_preset, has_names: body.predecessors(root.anchor).len() > 1 };
        for value in ingredients(body, Pointer { root: id, offset: 0 }) {
            let op = body.op(value);
            makeup.select = makeup.select.or((op == Op::Select).then_some(value));
            makeup.has_names &= op <= Op::Argument || op == Op::Phi || body.block_of(value) != root.anchor;
        }
        if id.index() >= self.by_root.len() {
            self.by_root.resize(id.index() + body.value_count() / 4 + 1, None);
        }
        *self.by_root[id.index()].insert(makeup)
    }

    /// Whether the block is a join, and the pointer has a name on the edges into it.
    #[inline]
    pub fn can_pass(&mut self, body: &Body<'_>, pointer: Pointer, block: Block) -> bool {
        match block == body.alias().root(pointer.root).anchor {
            true => self.makeup(body, pointer.root).has_names,
            false => body.predecessors(block).len() > 1,
        }
    }

    /// Whether the contents might be known other than by an access under this name.
    #[inline]
    pub fn may_be_known(&mut self, body: &mut Body<'_>, classes: &mut Classes, pointer: Pointer, ty: Type) -> bool {
        self.verdict(body, pointer).or_else(|| self.searched.get(&(pointer, ty)).copied()).unwrap_or_else(|| {
            let is_known = self.search(body, classes, (pointer, ty), 0, &mut { MOST_RENAMINGS });
            self.searched.insert((pointer, ty), is_known);
            is_known
        })
    }

    /// The same, if no search is needed.
    #[inline(always)]
    fn verdict(&mut self, body: &Body<'_>, pointer: Pointer) -> Option<bool> {
        let Makeup { select, is_preset, has_names } = self.makeup(body, pointer.root);
        if is_preset || select.is_some() { Some(true) } else { (!has_names).then_some(false) }
    }

    fn search(
        &mut self,
        body: &mut Body<'_>,
        classes: &mut Classes,
        (pointer, ty): (Pointer, Type),
        iterations: u8,
        fuel: &mut usize,
    ) -> bool {
        let anchor = body.alias().root(pointer.root).anchor;
        (0..body.predecessors(anchor).len()).any(|place| {
            let from = body.predecessors(anchor)[place];
            let Some(less) = fuel.checked_sub(1) else { return true };
            *fuel = less;
            let iterations =
                iterations + u8::from(body.dominators().rpo_index(from) >= body.dominators().rpo_index(anchor));
            let renamed = (iterations <= MOST_ITERATIONS).then(|| self.on_edge(body, pointer, place)).flatten();
            renamed.is_some_and(|renamed| {
                classes.find(body, renamed, ty).reach <= Rank::new(body, from, true)
                    || self
                        .verdict(body, renamed)
                        .unwrap_or_else(|| self.search(body, classes, (renamed, ty), iterations, fuel))
            })
        })
    }

    /// The pointer as its anchor's predecessor at `place` names it.
    #[inline]
    pub fn on_edge(&mut self, body: &mut Body<'_>, Pointer { root, offset }: Pointer, place: usize) -> Option<Pointer> {
        let renamed = match body.alias().root(root).step {
            None => rename(body, root, place),
            Some(_) => *self.on_edges.entry((root, place as u32)).or_insert_with(|| rename(body, root, place)),
        };
        Some(body.alias().advance(renamed?, offset))
    }
}

fn rename(body: &mut Body<'_>, root: RootId, place: usize) -> Option<Pointer> {
    let block = body.alias().root(root).anchor;
    let from = body.predecessors(block)[place];
    let rename = |f: &Function<'_>, value| match f.op(value) {
        // Phis mostly list their inputs in the order of the predecessors.
        Op::Phi if f.block_of(value) == block && f.incoming_blocks(value)[place] == from => {
            Some(f.operand(value, place))
        }
        Op::Phi if f.block_of(value) == block => f.incoming(value, from),
        _ => Some(value),
    };
    body.rename(Pointer { root, offset: 0 }, rename)
}
