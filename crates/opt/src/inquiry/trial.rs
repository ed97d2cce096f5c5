//! Applies an assumption to a copy of an optimized function, optimizes again, and sees which accesses go.

use std::sync::OnceLock;

use memopt_cfg::{Block, Graph, Loop};
use memopt_ir::{Edits, FnAttrs, FnFlags, Function, GlobalId, Memory, Op, Position, Type, Value, ValueFlags};

use super::cost::{Costs, Site};
use super::{Case, Cause, Inquiry, Obstacle, Waste};
use crate::body::{Body, Journal, Workspace};
use crate::facts::effects::{accessed, is_plain_access};

/// Something that the programmer could promise or do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Assumption {
    /// This parameter is `noalias`.
    Restrict(usize),
    /// This function writes no memory.
    Pure(GlobalId),
    /// This function touches no memory.
    Const(GlobalId),
    /// The body of this function is the one that runs.
    Static(GlobalId),
    /// The access of the obstacle with this index uses a local variable instead.
    LocalCopy(usize),
}

/// An access that is to use a local variable, and the instructions that say for how long. See [`Obstacle`].
#[derive(Clone, Copy, Debug)]
pub struct LocalCopy {
    pub access: Value,
    pub waste: Waste,
    pub blocker: Option<Value>,
    pub partner: Option<Value>,
}

/// The trials of one function. Threads may share it.
pub struct Trials<'c, 'm> {
    inquiry: &'m Inquiry<'m>,
    f: &'c Function<'m>,
    obstacles: &'c [Obstacle],
    /// What is left after optimizing again with no assumption, which no assumption gets credit for.
    control: OnceLock<Option<Costs>>,
}

impl<'m> Case<'m> {
    /// The assumptions that could bear on the obstacle with this index.
    pub fn assumptions(&mut self, index: usize) -> Vec<Assumption> {
        let obstacle = &self.obstacles[index];
        let body = &mut self.body;
        let mut found = Vec::new();
        let is_load = body.op(obstacle.access) == Op::Load;
        for inst in obstacle.blocker.into_iter().flat_map(|blocker| [obstacle.contested().0, blocker]) {
            for part in body.parts(inst).to_vec() {
                let object = body.alias().root(part.location.pointer.root).underlying.object();
                let parameter = object.filter(|&object| body.op(object) == Op::Argument).map(Value::index);
                let is_shared = |&index: &usize| {
                    !body.header().parameters[index].attrs.flags.any(ValueFlags::NOALIAS | ValueFlags::BYVAL)
                };
                let restrict = parameter.filter(is_shared).map(Assumption::Restrict);
                found.extend(restrict.filter(|restrict| !found.contains(restrict)));
            }
        }
        match (obstacle.cause, obstacle.blocker) {
            (Cause::VariableIndex | Cause::Synchronization, _) => found.clear(),
            (Cause::ReplaceableCall(callee), _) => found.insert(0, Assumption::Static(callee)),
            (Cause::OpaqueCall(Some(callee)), Some(call)) if !body.program.is_library_call(body, call) => {
                found.insert(0, if is_load { Assumption::Pure(callee) } else { Assumption::Const(callee) });
            }
            _ => {}
        }
        let is_futile = matches!(obstacle.cause, Cause::RegisterPressure | Cause::Synchronization);
        if obstacle.waste >= Waste::Reload && !obstacle.peers.is_empty() && !is_futile {
            found.push(Assumption::LocalCopy(index));
        }
        found
    }

    /// What a callee would be known to do to memory under [`Assumption::Static`].
    pub fn memory_of_body(&self, callee: GlobalId) -> Memory {
        self.inquiry.memory_of_body(callee)
    }

    pub fn trials(&self) -> Trials<'_, 'm> {
        Trials { inquiry: self.inquiry, f: &self.body, obstacles: &self.obstacles, control: OnceLock::new() }
    }
}

impl<'m> Inquiry<'m> {
    /// Edits a function that has not been optimized, as the programmer would. The result is valid, but not to be run.
    pub fn with_local_copy(&'m self, f: &Function<'m>, copy: &LocalCopy) -> Option<Edits> {
        let edited = self.runner().step("explain", || {
            let mut body = Body::new(f.clone(), &self.program, Workspace::new(&self.program), Journal::default());
            let mut peers: Vec<Value> = body.dominators().rpo().iter().flat_map(|&block| body.insts(block)).collect();
            let (pointer, ty) = (body.location(copy.access).pointer, accessed(&body, copy.access).1);
            peers.retain(|&inst| {
                is_plain_access(&body, inst) && accessed(&body, inst).1 == ty && body.location(inst).pointer == pointer
            });
            use_local_copy(&mut body, copy, &peers)?;
            body.verify().ok().map(|()| body.write())
        });
        edited.ok().flatten()
    }
}

impl Trials<'_, '_> {
    /// The accesses that go under the assumption, in source order. None go unless the function gains overall.
    pub fn run(&self, assumption: Assumption) -> Vec<Site> {
        let Some(control) = self.control.get_or_init(|| self.costs_under(None)) else { return Vec::new() };
        let after = self.costs_under(Some(assumption)).filter(|after| after.total < control.total);
        after.iter().flat_map(|after| control.removed_in(after)).map(|(site, _)| site).collect()
    }

    fn costs_under(&self, assumption: Option<Assumption>) -> Option<Costs> {
        let program = &self.inquiry.program;
        let mut header = self.f.header().copy_header();
        let mut f = self.f.clone();
        match assumption {
            Some(Assumption::Restrict(index)) => header.parameters[index].attrs.flags |= ValueFlags::NOALIAS,
            Some(Assumption::Pure(callee)) => promise(&mut f, callee, Memory::READS),
            Some(Assumption::Const(callee)) => promise(&mut f, callee, Memory::NONE),
            Some(Assumption::Static(callee)) => promise(&mut f, callee, self.inquiry.memory_of_body(callee)),
            Some(Assumption::LocalCopy(_)) | None => {}
        }
        f.assume_header(&header);
        // A pass that fails here has shown nothing, and the finding stands without the fix.
        let tried = self.inquiry.runner().step("explain", || {
            let mut body = Body::new(f, program, Workspace::new(program), Journal::default());
            if let Some(Assumption::LocalCopy(index)) = assumption {
                let Obstacle { access, waste, blocker, partner, ref peers, .. } = self.obstacles[index];
                use_local_copy(&mut body, &LocalCopy { access, waste, blocker, partner }, peers)?;
            }
            self.inquiry.optimize(&mut body).ok()?;
            Some(Costs::of(&body))
        });
        tried.ok().flatten()
    }
}

fn promise(f: &mut Function<'_>, callee: GlobalId, memory: Memory) {
    let mut attrs = FnAttrs::default();
    attrs.memory = memory;
    if !memory.any(Memory::WRITES) {
        attrs.flags = FnFlags::NOUNWIND | FnFlags::WILLRETURN;
    }
    let insts = f.blocks().flat_map(|block| f.insts(block));
    let calls: Vec<_> = insts.filter(|&inst| f.op(inst).is_call() && f.call(inst).callee == Some(callee)).collect();
    calls.into_iter().for_each(|call| f.assume_of_call(call, &attrs));
}

/// Does what the programmer would: reads the value into a new variable, keeps that up to date, and uses it. A
/// loop that assigns the value stores it once, afterwards.
///
/// The result is only counted, never run, so the stores after a loop need not be on exactly the right edges.
fn use_local_copy(body: &mut Body<'_>, wanted: &LocalCopy, peers: &[Value]) -> Option<()> {
    let access = wanted.access;
    let (address, ty) = accessed(body, access);
    let (start, region) = start_of_copy(body, wanted)?;
    let address = rebuild_before(body, address, start)?;
    let entry = Position::Start(body.entry());
    let local = body.insert_typed(entry, Op::Alloca, Type::PTR, ty, &[]);
    let copy = |body: &mut Body<'_>, from, to, place| {
        let value = body.insert(Position::Before(place), Op::Load, ty, &[from]);
        let store = body.insert(Position::Before(place), Op::Store, Type::VOID, &[value, to]);
        [value, store].into_iter().for_each(|inst| body.copy_metadata(inst, access, is_tbaa_tag));
    };
    copy(body, address, local, start);
    let mut is_stored = false;
    for &peer in peers {
        let is_inside = match region {
            Some(region) => body.loops().contains(region, body.block_of(peer)),
            None => peer == access || body.op(peer) == Op::Store && body.is_available(address, peer),
        };
        if !is_inside {
            continue;
        }
        if body.op(peer) == Op::Load {
            let value = body.insert(Position::Before(peer), Op::Load, ty, &[local]);
            body.replace_and_erase(peer, value);
        } else {
            let value = body.operand(peer, 0);
            body.insert(Position::Before(peer), Op::Store, Type::VOID, &[value, local]);
            if region.is_some() {
                body.erase(peer);
                is_stored = true;
            }
        }
    }
    if let Some(region) = region.filter(|_| is_stored) {
        let successors = body.loops().blocks(region).iter().flat_map(|&block| body.successors(block));
        let mut exits: Vec<Block> = successors.copied().filter(|&next| !body.loops().contains(region, next)).collect();
        exits.sort_unstable();
        exits.dedup();
        for exit in exits {
            if let Some(place) = body.insertion_point(exit).filter(|&place| body.is_available(address, place)) {
                copy(body, local, address, place);
            }
        }
    }
    Some(())
}

fn is_tbaa_tag(kind: memopt_ir::MetadataKind) -> bool {
    kind == memopt_ir::MetadataKind::Tbaa
}

/// The instruction before which the copy is made, and the loop that uses it.
fn start_of_copy(body: &Body<'_>, copy: &LocalCopy) -> Option<(Value, Option<Loop>)> {
    let block = body.block_of(copy.access);
    let above = |block| Some(body.terminator(body.dominators().idom(block)?));
    if copy.waste == Waste::Reload {
        let earlier = copy.partner?;
        let common = body.dominators().common_dominator(block, body.block_of(earlier));
        let start = match body.is_available(earlier, copy.access) {
            true => body.next(earlier),
            false if common == block => above(block),
            false => Some(body.terminator(common)),
        };
        return Some((start?, None));
    }
    let inner = body.loops().innermost(block)?;
    let depth = copy.blocker.map(|blocker| body.loops().common_depth(block, body.block_of(blocker)));
    let region = depth.map_or(inner, |depth| body.loops().ancestor_at_depth(inner, depth));
    Some((above(body.loops().header(region))?, Some(region)))
}

/// The address, with as much of its arithmetic repeated before `place` as is needed to have it there.
fn rebuild_before(body: &mut Body<'_>, address: Value, place: Value) -> Option<Value> {
    let (mut missing, mut base) = (Vec::new(), address);
    while !body.is_available(base, place) {
        let is_movable =
            body.op(base) == Op::Gep && body.operands(base)[1..].iter().all(|&index| body.is_available(index, place));
        missing.push(is_movable.then_some(base)?);
        base = body.operand(base, 0);
    }
    for step in missing.into_iter().rev() {
        let copy = body.insert_copy(Position::Before(place), step);
        body.set_operand(copy, 0, base);
        base = copy;
    }
    Some(base)
}
