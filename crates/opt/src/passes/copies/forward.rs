//! Simplifies a copy by what last wrote its source: another copy, a fill, or nothing.
//!
//! Every rewrite leaves memory as it was, so all are planned on the unchanged function and then made.

use memopt_ir::{GlobalFlags, MemoryIntrinsic, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::pieces::{self, CopyPiece};
use super::source::{Source, is_undefined};
use super::{Search, insert_mem_intrinsic, length};
use crate::analysis::alias::Location;
use crate::body::Body;
use crate::facts::Known;
use crate::legality::slot::fixed_size;
use crate::legality::{calls, retyping};

/// Longer constants are not searched for one repeated byte.
const LONGEST_CONSTANT: u64 = 1 << 16;

enum Plan {
    Remove(&'static str),
    Fill(Value),
    Read(Source),
    Split(Vec<CopyPiece>),
}

struct Planner<'a> {
    plans: FxHashMap<Value, Plan>,
    search: &'a mut Search,
}

pub(super) fn simplify(body: &mut Body<'_>, copies: &[Value], search: &mut Search) {
    if copies.is_empty() {
        return;
    }
    let mut planner = Planner { plans: FxHashMap::default(), search };
    for &copy in copies {
        if let Some(plan) = planner.plan(body, copy) {
            planner.plans.insert(copy, plan);
        }
    }
    for (copy, plan) in copies.iter().filter_map(|copy| Some((*copy, planner.plans.get(copy)?))) {
        let rewrite = match plan {
            Plan::Remove(rewrite) => rewrite,
            Plan::Fill(_) => "copies turned into fills",
            Plan::Read(source) if source.first == copy => "moves turned into copies",
            Plan::Read(_) => "copies that read an earlier source",
            Plan::Split(_) => "copies replaced by what wrote their source",
        };
        if !body.permit(rewrite, copy) {
            return;
        }
        let (to, size, align) = (body.operand(copy, 0), body.operand(copy, 2), body.argument_attrs(copy)[0].align);
        match plan {
            Plan::Remove(_) => {}
            Plan::Fill(byte) => insert_mem_intrinsic(body, copy, MemoryIntrinsic::Set, [to, *byte, size], [align, 0]),
            Plan::Read(source) => source.copy_to(body, copy, to, size, align),
            Plan::Split(pieces) => pieces.iter().for_each(|piece| piece.write(body, copy)),
        }
        planner.search.worklist.erase(body, copy);
    }
}

impl Planner<'_> {
    fn plan(&mut self, body: &mut Body<'_>, copy: Value) -> Option<Plan> {
        let source = Source::of(body, copy);
        let is_empty = length(body, copy) == Some(0);
        if is_empty || source.location.pointer == body.location(copy).pointer {
            let must_stay = !is_empty && retyping::may_change_type(body, &[copy]);
            return (!must_stay).then_some(Plan::Remove("copies that change nothing"));
        }
        let is_needless_move = body.known(copy) == Known::Memmove && !source.may_overlap;
        self.by_last_writer(body, copy, source.location).or(is_needless_move.then_some(Plan::Read(source)))
    }

    fn by_last_writer(&mut self, body: &mut Body<'_>, copy: Value, read: Location) -> Option<Plan> {
        if read.is_constant {
            return constant_byte(body, &read).map(|byte| Plan::Fill(body.int(Type::I8, byte.into())));
        }
        let clobber = body.clobber_within(body.alias().anchor(&read), body.state_before(copy), read);
        if is_undefined(body, clobber, &read) {
            return Some(Plan::Remove("copies of undefined bytes"));
        }
        let writer = body.inst_of(clobber?)?;
        let is_mem_intrinsic = calls::is_rewritable_mem_intrinsic(body.program, body, writer);
        let written = (is_mem_intrinsic || body.op(writer) == Op::Store).then(|| body.location(writer))?;
        let is_same =
            is_mem_intrinsic && read.pointer == written.pointer && body.operand(writer, 2) == body.operand(copy, 2);
        let Some(offset) = read.offset_in(&written).or(is_same.then_some(0)).filter(|_| is_mem_intrinsic) else {
            return pieces::split(body, copy, read, self.search).map(Plan::Split);
        };
        let earlier = match self.plans.get(&writer) {
            _ if body.known(writer) == Known::Memset => return Some(Plan::Fill(body.operand(writer, 1))),
            Some(&Plan::Fill(byte)) => return Some(Plan::Fill(byte)),
            Some(&Plan::Read(source)) => Some(source),
            _ => None,
        };
        let mut sources = earlier.into_iter().chain([Source::of(body, writer)]);
        let source = sources.find_map(|source| source.part_for(body, copy, offset, read.extent))?;
        if source.location.pointer == body.location(copy).pointer {
            let must_stay = retyping::may_change_type(body, &[source.first, writer, copy]);
            return (!must_stay).then_some(Plan::Remove("copies of what is there already"));
        }
        // A move costs more than a copy, so it must be able to save a temporary.
        let base = body.alias().root(read.pointer.root).base;
        (!source.may_overlap || base.is_some_and(|base| fixed_size(body, base).is_some())).then_some(Plan::Read(source))
    }
}

/// The byte that a part of a constant is made of, if it has only one.
fn constant_byte(body: &Body<'_>, location: &Location) -> Option<u8> {
    let root = body.alias().root(location.pointer.root);
    let id = body.as_global(root.base.filter(|&base| root.step.is_none() && body.op(base) == Op::Global)?)?;
    (body.module().global(id).flags.has(GlobalFlags::CONSTANT) && body.program.is_definitive(id)).then_some(())?;
    let mut bytes = vec![0; location.size().filter(|&size| size <= LONGEST_CONSTANT)? as usize];
    body.module().initial_bytes(id, location.pointer.offset.try_into().ok()?, &mut bytes)?;
    bytes.first().copied().filter(|first| bytes.iter().all(|byte| byte == first))
}
