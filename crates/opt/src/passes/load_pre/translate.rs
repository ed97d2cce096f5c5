//! Phi translation: what an address is in the predecessors of the block that computes it.
//!
//! ```text
//! loop: %i = phi i64 [ 0, %entry ], [ %i + 1, %loop ]      a[%i] is a[0] in %entry, and a[%i + 1] at the end of %loop
//! ```
//!
//! It works on analyzed pointers, so the translated address need not exist as an instruction. It also tells, with no
//! clobber query, that most loads have no access to gain from under any translation.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Function, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::classes::{Classes, Rank};
use crate::analysis::alias::{Pointer, Root, RootId};
use crate::body::Body;
use crate::facts::Known;
use crate::rewrite::address::ingredients;

/// How many iterations back a value may be taken from. Each holds a register throughout the loop.
pub(super) const MOST_ITERATIONS: u8 = 4;
/// After this many translations, an address is simply taken to be worth a search. The test must cost less than that.
const MOST_TRANSLATIONS: usize = 24;

/// A guess that spares a table from growing.
const VALUES_PER_PROBE: usize = 16;

/// What a root's base and indices imply.
#[derive(Clone, Copy)]
pub(super) struct RootTraits {
    /// The first of them that is a `select`.
    pub select: Option<Value>,
    /// Whether its contents may be known without any access.
    is_preset: bool,
    /// Whether its anchor is a join, and it can be translated into the predecessors.
    is_translatable: bool,
}

/// What is left for one call of [`PhiTranslator::may_be_known`].
struct Probe {
    ty: Type,
    translations_left: usize,
}

#[derive(Default)]
pub(super) struct PhiTranslator {
    traits: Vec<Option<RootTraits>>,
    /// For roots with indices: the translation into the anchor's predecessor at this place.
    translations: FxHashMap<(RootId, u32), Option<Pointer>>,
    probed: FxHashMap<(Pointer, Type), bool>,
}

#[inline]
pub(super) fn is_back_edge(body: &Body<'_>, from: Block, to: Block) -> bool {
    body.dominators().rpo_index(from) >= body.dominators().rpo_index(to)
}

impl PhiTranslator {
    #[inline(always)]
    pub fn traits(&mut self, body: &Body<'_>, root: RootId) -> RootTraits {
        match self.traits.get(root.index()) {
            Some(&Some(known)) => known,
            _ => self.examine(body, root),
        }
    }

    #[inline(never)]
    fn examine(&mut self, body: &Body<'_>, id: RootId) -> RootTraits {
        let root = body.alias().root(id);
        let is_preset = root.base.is_some_and(|base| match body.op(base) {
            Op::Global => root.step.is_none() && body.alias().is_read_only(body, base),
            _ => body.known(base) == Known::AllocateZeroed,
        });
        let is_join = body.predecessors(root.anchor).len() > 1;
        let mut traits = RootTraits { select: None, is_preset, is_translatable: is_join };
        for value in ingredients(body, Pointer { root: id, offset: 0 }) {
            let op = body.op(value);
            if op == Op::Select {
                traits.select.get_or_insert(value);
            }
            let is_above = op.is_constant_or_argument() || body.block_of(value) != root.anchor;
            traits.is_translatable &= is_above || op == Op::Phi;
        }
        if id.index() >= self.traits.len() {
            // Roots are made as the search goes on, at most about one for every four values.
            self.traits.resize(id.index() + body.value_count() / 4 + 1, None);
        }
        self.traits[id.index()] = Some(traits);
        traits
    }

    /// Whether the block is a join, and the pointer has a meaning on the edges into it.
    #[inline]
    pub fn can_pass(&mut self, body: &Body<'_>, pointer: Pointer, block: Block) -> bool {
        if block == body.alias().root(pointer.root).anchor {
            self.traits(body, pointer.root).is_translatable
        } else {
            body.predecessors(block).len() > 1
        }
    }

    /// Whether the contents might be known other than by an access through this very pointer.
    #[inline]
    pub fn may_be_known(&mut self, body: &mut Body<'_>, classes: &mut Classes, pointer: Pointer, ty: Type) -> bool {
        if let Some(verdict) = self.quick_verdict(body, pointer) {
            return verdict;
        }
        if let Some(&verdict) = self.probed.get(&(pointer, ty)) {
            return verdict;
        }
        if self.probed.is_empty() {
            self.probed.reserve(body.value_count() / VALUES_PER_PROBE);
        }
        let verdict = self.probe(body, classes, pointer, 0, &mut Probe { ty, translations_left: MOST_TRANSLATIONS });
        self.probed.insert((pointer, ty), verdict);
        verdict
    }

    /// The same, if no translation is needed to tell.
    #[inline(always)]
    fn quick_verdict(&mut self, body: &Body<'_>, pointer: Pointer) -> Option<bool> {
        let traits = self.traits(body, pointer.root);
        if traits.is_preset || traits.select.is_some() {
            return Some(true);
        }
        (!traits.is_translatable).then_some(false)
    }

    fn probe(
        &mut self,
        body: &mut Body<'_>,
        classes: &mut Classes,
        pointer: Pointer,
        iterations: u8,
        probe: &mut Probe,
    ) -> bool {
        let anchor = body.alias().root(pointer.root).anchor;
        for place in 0..body.predecessors(anchor).len() {
            if probe.translations_left == 0 {
                return true;
            }
            probe.translations_left -= 1;
            let from = body.predecessors(anchor)[place];
            let iterations = iterations + u8::from(is_back_edge(body, from, anchor));
            if iterations > MOST_ITERATIONS {
                continue;
            }
            let Some(translated) = self.translate(body, pointer, place) else { continue };
            if classes.find(body, translated, probe.ty).reach <= Rank::end(body, from) {
                return true;
            }
            let verdict = self.quick_verdict(body, translated);
            if verdict.unwrap_or_else(|| self.probe(body, classes, translated, iterations, probe)) {
                return true;
            }
        }
        false
    }

    /// The pointer as it is in its anchor's predecessor at `place`.
    #[inline]
    pub fn translate(&mut self, body: &mut Body<'_>, pointer: Pointer, place: usize) -> Option<Pointer> {
        let root = pointer.root;
        let Root { base, step, anchor, .. } = *body.alias().root(root);
        let translated = match step {
            None => body.pointer(value_on_edge(body, base?, anchor, place)?),
            Some(_) => {
                let rename = |f: &Function<'_>, value| value_on_edge(f, value, anchor, place);
                let known = self.translations.entry((root, place as u32));
                (*known.or_insert_with(|| body.rename(Pointer { root, offset: 0 }, rename)))?
            }
        };
        Some(body.alias().advance(translated, pointer.offset))
    }
}

/// What a value is on the edge from the block's predecessor at `place`.
#[inline]
fn value_on_edge(f: &Function<'_>, value: Value, block: Block, place: usize) -> Option<Value> {
    if f.op(value) != Op::Phi || f.block_of(value) != block {
        return Some(value);
    }
    let from = f.predecessors(block)[place];
    // Phis mostly list their inputs in the order of the predecessors.
    if f.incoming_blocks(value)[place] == from { Some(f.operand(value, place)) } else { f.incoming(value, from) }
}
