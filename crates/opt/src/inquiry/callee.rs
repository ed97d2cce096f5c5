//! Looks inside a call that blocks an access, for the instruction to blame.

use memopt_ir::{Function, GlobalFlags, GlobalId, Memory, Metadata, MetadataKind, ModRef, Op, Value};

use super::{AccessKind, Cause, Inquiry, Inside};
use crate::body::Body;
use crate::facts::Known;
use crate::facts::effects::{self, accessed, effect_of};

/// The nearest callees say the most. A search that ends here names no instruction, or a less telling one.
const CALLEES_SEARCHED: usize = 24;

#[derive(Clone, Copy)]
struct CalleeAccess {
    inside: Inside,
    effect: ModRef,
    tag: Option<Metadata>,
}

/// What a function does outside its own frame.
#[derive(Default)]
pub(super) struct Effects {
    accesses: Vec<CalleeAccess>,
    callees: Vec<GlobalId>,
    is_understood: bool,
}

impl Inquiry<'_> {
    fn effects(&self, id: GlobalId) -> &Effects {
        self.effects[id.index()].get_or_init(|| {
            let parsed = Function::parse(self.program.module, id).ok().filter(|f| f.verify().is_ok());
            parsed.map_or_else(Effects::default, |f| self.scan(&f))
        })
    }

    fn has_body(&self, id: GlobalId) -> bool {
        let global = self.program.module.global(id);
        global.flags.has(GlobalFlags::DEFINED) && global.kind == memopt_ir::GlobalKind::Function
    }

    pub(super) fn scan(&self, f: &Function<'_>) -> Effects {
        let mut effects = Effects { is_understood: true, ..Effects::default() };
        let is_own = |pointer| {
            let bases = std::iter::successors(Some(pointer), |&at| (f.op(at) == Op::Gep).then(|| f.operand(at, 0)));
            // In unreachable code, an address may be its own base.
            bases.take(f.value_count()).any(|base| f.op(base) == Op::Alloca)
        };
        for inst in f.blocks().flat_map(|block| f.insts(block)) {
            if effect_of(&self.program, f, inst).is_none() {
                continue;
            }
            let location = f.metadata(inst, MetadataKind::Dbg);
            let mut add = |effect, is_opaque| {
                let inside = Inside { function: f.id(), site: f.offset(inst), location, is_opaque };
                effects.accesses.push(CalleeAccess { inside, effect, tag: f.metadata(inst, MetadataKind::Tbaa) });
            };
            let kind = AccessKind::of(&self.program, f, inst);
            if effects::is_plain_access(f, inst) {
                if !is_own(accessed(f, inst).0) {
                    add(if kind == Some(AccessKind::Load) { ModRef::READ } else { ModRef::WRITE }, false);
                }
            } else if effects::is_plain_mem_intrinsic(&self.program, f, inst) {
                let pointers = &f.operands(inst)[..if kind == Some(AccessKind::Copy) { 2 } else { 1 }];
                let shared = pointers.iter().zip([ModRef::WRITE, ModRef::READ]).filter(|pair| !is_own(*pair.0));
                shared.for_each(|(_, effect)| add(effect, false));
            } else if !f.op(inst).is_call() {
                add(ModRef::BOTH, false);
            } else if let Some(callee) = f.call(inst).callee.filter(|&callee| self.has_body(callee)) {
                effects.callees.push(callee);
            } else if !matches!(self.program.known(f, inst), Known::LifetimeStart | Known::LifetimeEnd) {
                add(self.program.call_attrs(f, inst).memory.on(Memory::ALL.without(Memory::INACCESSIBLE)), true);
            }
        }
        effects.callees.sort_unstable();
        effects.callees.dedup();
        effects
    }

    /// The function and those that it calls, nearest first, and whether that is all that it may run.
    fn reached_from(&self, callee: GlobalId) -> (Vec<&Effects>, bool) {
        let (mut queue, mut reached) = (vec![callee], Vec::new());
        while let Some(&id) = queue.get(reached.len()).filter(|_| reached.len() < CALLEES_SEARCHED) {
            let effects = self.effects(id);
            reached.push(effects);
            for &next in &effects.callees {
                if queue.len() <= CALLEES_SEARCHED && !queue.contains(&next) {
                    queue.push(next);
                }
            }
        }
        let is_all = queue.len() == reached.len() && reached.iter().all(|effects| effects.is_understood);
        (reached, is_all)
    }

    /// Whether a function, or one near it that it calls, has an instruction that writes outside its frame.
    pub fn is_seen_to_write(&self, id: GlobalId) -> bool {
        let mut accesses = self.reached_from(id).0.into_iter().flat_map(|effects| &effects.accesses);
        accesses.any(|access| access.effect.any(ModRef::WRITE) && !access.inside.is_opaque)
    }

    /// What the compiler could tell of a function's effects if it could rely on this body.
    pub(super) fn memory_of_body(&self, callee: GlobalId) -> Memory {
        let (reached, is_all) = self.reached_from(callee);
        let is_reliable = |id: &GlobalId| *id == callee || self.program.has_exact_body(*id);
        if !is_all || !reached.iter().flat_map(|effects| &effects.callees).all(is_reliable) {
            return Memory::ALL;
        }
        let accesses = reached.iter().flat_map(|effects| &effects.accesses);
        Memory::only(Memory::ALL, accesses.fold(ModRef::NONE, |all, access| all | access.effect))
    }

    /// None if the call is handed the object, and is seen to access this very field of such an object.
    pub(super) fn cause_of_call(
        &self,
        body: &mut Body<'_>,
        call: Value,
        tag: Option<Metadata>,
        effect: ModRef,
        is_handed: bool,
    ) -> Option<Cause> {
        let callee = body.call(call).callee;
        let Some(callee) = callee.filter(|&callee| self.has_body(callee)) else {
            return Some(Cause::OpaqueCall(callee));
        };
        let (reached, is_all) = self.reached_from(callee);
        let accesses =
            || reached.iter().flat_map(|effects| &effects.accesses).filter(|access| access.effect.any(effect));
        let same_field = accesses().find(|access| tag.is_some() && access.tag == tag);
        let is_field =
            |tag| matches!(&self.program.module.tuple(tag)[..], [owner, ty, ..] if owner.node() != ty.node());
        if is_handed && same_field.is_some() && tag.is_some_and(is_field) {
            return None;
        }
        Some(match same_field.or_else(|| accesses().find(|access| body.tbaa_may_alias(access.tag, tag))) {
            None if is_all && !self.program.has_exact_body(callee) => Cause::ReplaceableCall(callee),
            found => Cause::VisibleCall(callee, found.map(|access| access.inside)),
        })
    }
}
