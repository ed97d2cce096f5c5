//! Simplifies a copy by what last wrote its source: another copy, a `memset`, or nothing.
//!
//! ```text
//! memcpy(%tmp, %a, 64)               memcpy(%tmp, %a, 64)     ; which `dse` may then remove
//! memcpy(%b, %tmp, 64)       =>      memcpy(%b, %a, 64)
//! ```
//!
//! Every rewrite leaves memory as it was, so all are planned on the unchanged function and then made. Costs one clobber
//! query for the writer, and one for each source that is tried.

use memopt_ir::{Op, Type, Value};
use rustc_hash::FxHashMap;

use super::pieces::{self, CopyPiece};
use super::{Context, Destination, accept};
use crate::analysis::alias::Location;
use crate::body::{Body, CopyRefusal};
use crate::facts::Known;
use crate::legality::copy_source::{Source, constant_byte, is_undefined};
use crate::legality::slot::{base_pointer, fixed_size};
use crate::legality::{calls, retyping};

enum Plan {
    /// With the description of the rewrite.
    Remove(&'static str),
    /// With the byte.
    Memset(Value),
    CopyFrom(Source),
    Split(Vec<CopyPiece>),
}

/// None if nothing is known of what the copy reads.
type Verdict = Option<Result<Plan, CopyRefusal>>;

struct Planner<'a> {
    plans: FxHashMap<Value, Plan>,
    cx: &'a mut Context,
}

pub(super) fn simplify(body: &mut Body<'_>, copies: &[Value], cx: &mut Context) {
    let mut planner = Planner { plans: FxHashMap::default(), cx };
    for &copy in copies {
        if let Some(verdict) = planner.plan(body, copy)
            && let Some(plan) = accept(body, copy, verdict)
        {
            planner.plans.insert(copy, plan);
        }
    }
    for &copy in copies {
        let Some(plan) = planner.plans.get(&copy) else { continue };
        if !body.permit(plan.description(copy), copy) {
            return;
        }
        let destination = Destination::of(body, copy);
        match plan {
            Plan::Remove(_) => {}
            Plan::Memset(byte) => destination.insert_memset(body, copy, *byte),
            Plan::CopyFrom(source) => destination.insert_copy(body, copy, source),
            Plan::Split(pieces) => pieces.iter().for_each(|piece| piece.write(body, copy)),
        }
        planner.cx.worklist.erase(body, copy);
    }
}

impl Plan {
    fn description(&self, copy: Value) -> &'static str {
        match self {
            Self::Remove(description) => description,
            Self::Memset(_) => "copies turned into fills",
            Self::CopyFrom(source) if source.first == copy => "moves turned into copies",
            Self::CopyFrom(_) => "copies that read an earlier source",
            Self::Split(_) => "copies replaced by what wrote their source",
        }
    }

    /// Removes the last of these copies, which together put back the bytes that they took.
    fn remove_round_trip(body: &Body<'_>, copies: &[Value], description: &'static str) -> Result<Self, CopyRefusal> {
        CopyRefusal::MayChangeType.unless(!retyping::may_change_type(body, copies))?;
        Ok(Self::Remove(description))
    }
}

impl Planner<'_> {
    fn plan(&mut self, body: &mut Body<'_>, copy: Value) -> Verdict {
        const CHANGES_NOTHING: &str = "copies that change nothing";
        if calls::constant_length(body, copy) == Some(0) {
            return Some(Ok(Plan::Remove(CHANGES_NOTHING)));
        }
        let source = Source::of(body, copy);
        if source.location.pointer == body.location(copy).pointer {
            return Some(Plan::remove_round_trip(body, &[copy], CHANGES_NOTHING));
        }
        let verdict = self.by_last_writer(body, copy, source.location);
        let is_needless_memmove = body.known(copy) == Known::Memmove && !source.may_overlap;
        match verdict {
            None | Some(Err(_)) if is_needless_memmove => Some(Ok(Plan::CopyFrom(source))),
            _ => verdict,
        }
    }

    fn by_last_writer(&mut self, body: &mut Body<'_>, copy: Value, read: Location) -> Verdict {
        if read.is_constant {
            let byte = constant_byte(body, &read)?;
            return Some(Ok(Plan::Memset(body.int(Type::I8, byte.into()))));
        }
        let clobber = body.clobber_within(body.alias().anchor(&read), body.state_before(copy), read);
        if is_undefined(body, clobber, &read) {
            return Some(Ok(Plan::Remove("copies of undefined bytes")));
        }
        let Some(writer) = body.inst_of(clobber?) else {
            // Paths are compared only for a temporary, whose writes can then go.
            let reads_slot = body.op(base_pointer(body, body.operand(copy, 1))) == Op::Alloca;
            return reads_slot.then(|| pieces::split(body, copy, read, self.cx).map(Plan::Split));
        };
        if calls::is_rewritable_mem_intrinsic(body.program, body, writer) {
            let written = body.location(writer);
            let is_same_range = read.pointer == written.pointer && body.operand(writer, 2) == body.operand(copy, 2);
            if let Some(offset) = read.offset_in(&written).or(is_same_range.then_some(0)) {
                return Some(self.through_intrinsic(body, copy, read, writer, offset));
            }
        } else if body.op(writer) != Op::Store {
            return None;
        }
        Some(pieces::split(body, copy, read, self.cx).map(Plan::Split))
    }

    /// Plans a copy that reads only what `writer` wrote, from `offset` on.
    fn through_intrinsic(
        &self,
        body: &mut Body<'_>,
        copy: Value,
        read: Location,
        writer: Value,
        offset: u64,
    ) -> Result<Plan, CopyRefusal> {
        if body.known(writer) == Known::Memset {
            return Ok(Plan::Memset(body.operand(writer, 1)));
        }
        let own_source = Source::of(body, writer);
        let before_copy = body.state_before(copy);
        let mut part_of = |source: Source| source.part_for(body, copy, before_copy, offset, read.extent);
        let source = match self.plans.get(&writer) {
            Some(&Plan::Memset(byte)) => return Ok(Plan::Memset(byte)),
            // The start of a chain is best. Its refusal is the one to report, as the writer is about to go.
            Some(&Plan::CopyFrom(first)) => part_of(first).or_else(|refusal| part_of(own_source).or(Err(refusal)))?,
            _ => part_of(own_source)?,
        };
        if source.location.pointer == body.location(copy).pointer {
            return Plan::remove_round_trip(body, &[source.first, writer, copy], "copies of what is there already");
        }
        // A `memmove` costs more than a `memcpy`, so it must be able to save a temporary.
        let base = body.alias().root(read.pointer.root).base;
        let reads_temporary = base.is_some_and(|base| fixed_size(body, base).is_some());
        CopyRefusal::MayOverlap.unless(!source.may_overlap || reads_temporary)?;
        Ok(Plan::CopyFrom(source))
    }
}
