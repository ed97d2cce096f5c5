//! Moves invariant loads, calls and arithmetic out of as many loops as is legal and pays.

use memopt_cfg::{Block, Loop};
use memopt_ir::{Op, Position, Value};
use smallvec::SmallVec;

use crate::analysis::alias::{Location, Part, Query};
use crate::analysis::pressure::{self, Class};
use crate::body::{Body, Kept};
use crate::cost::profit;
use crate::facts::effects;
use crate::legality::{calls, merge, operands, speculation};
use crate::rewrite::address;
use crate::rewrite::dead::DeadWorklist;
use crate::rewrite::preheaders::preheader;

/// For an instruction that stays where it is.
const FIXED: u32 = u32::MAX;

struct Hoister<'a, 'm> {
    body: &'a mut Body<'m>,
    /// By harmless arithmetic: the fewest loops that it could be in, if something needs it to move.
    levels: Vec<u32>,
    /// By loop and class, the values that were moved to its preheader.
    held: Vec<[i32; 2]>,
    worklist: DeadWorklist,
}

pub(super) fn run(body: &mut Body<'_>) {
    let (levels, held) = (vec![FIXED; body.value_count()], vec![[0; 2]; body.loops().len()]);
    let (mut hoister, mut movable) = (Hoister { body, levels, held, worklist: DeadWorklist::default() }, Vec::new());
    for position in 0..hoister.body.loops().order().len() {
        let block = hoister.body.loops().order()[position];
        let mut next = hoister.body.first(block).filter(|_| hoister.body.loops().innermost(block).is_some());
        while let Some(inst) = next {
            next = hoister.body.next(inst);
            hoister.visit(inst, &mut movable);
        }
    }
    // Users come first, and bring their operands along.
    for inst in movable.into_iter().rev() {
        hoister.move_arithmetic(inst);
    }
    hoister.worklist.sweep(hoister.body);
}

impl Hoister<'_, '_> {
    /// The fewest loops that the instruction could be in, going by its operands. None if it cannot leave any.
    #[inline]
    fn level(&self, inst: Value) -> Option<u32> {
        let (body, block) = (&*self.body, self.body.block_of(inst));
        let (inner, mut level) = (body.loops().innermost(block)?, 0);
        for &operand in body.operands(inst).iter().filter(|&&operand| body.op(operand).is_instruction()) {
            let (home, own) = (body.block_of(operand), self.levels.get(operand.index()).copied().unwrap_or(FIXED));
            if own == FIXED && body.loops().contains(inner, home) {
                return None;
            }
            level = level.max(own.min(body.loops().common_depth(home, block)));
        }
        (level < body.loops().depth(inner)).then_some(level)
    }

    /// The loop around an instruction that it leaves last on the way to this level, and where it lands.
    fn destination(&self, inst: Value, level: u32) -> Option<(Loop, Block)> {
        let loops = self.body.loops();
        let inner = loops.innermost(self.body.block_of(inst)).filter(|&inner| loops.depth(inner) > level)?;
        let left = loops.ancestor_at_depth(inner, level + 1);
        Some((left, preheader(self.body, left)?))
    }

    #[inline]
    fn visit(&mut self, inst: Value, movable: &mut Vec<Value>) {
        let body = &*self.body;
        let is_candidate = match body.op(inst) {
            Op::Load => effects::is_plain_access(body, inst) && !operands::is_pinned(body, body.operand(inst, 0)),
            Op::Call => {
                calls::is_function_of_inputs(body.program, body, inst)
                    && !effects::may_not_transfer_execution(body.program, body, inst)
            }
            op => op.is_arithmetic(),
        };
        let Some(level) = is_candidate.then(|| self.level(inst)).flatten() else { return };
        if speculation::cannot_trap(body, inst) {
            self.levels[inst.index()] = level;
            movable.push(inst);
        } else if let Some(level) = self.unclobbered_level(inst, level) {
            self.move_guarded(inst, level);
        }
    }

    /// The lowest level from `level` on at which what the instruction reads does not change.
    fn unclobbered_level(&mut self, inst: Value, level: u32) -> Option<u32> {
        if !self.body.has_access(inst) {
            return Some(level);
        }
        let depth = self.body.loops().block_depth(self.body.block_of(inst));
        let parts: SmallVec<[Part; 4]> = self.body.parts(inst).into();
        let mut tried =
            [Some(level), (level + 1 < depth && self.body.alias().has_repeated_scopes()).then_some(depth - 1)]
                .into_iter()
                .flatten();
        // A scope that is declared in an outer loop holds only for a query that stays inside it.
        tried.find_map(|level| {
            let (_, above) = self.destination(inst, level)?;
            let lowest = parts.iter().map(|part| self.first_stable_level(inst, part.location, above)).max();
            Some(lowest.unwrap_or(0).max(level)).filter(|&level| level < depth)
        })
    }

    fn first_stable_level(&mut self, inst: Value, location: Location, above: Block) -> u32 {
        let body = &mut *self.body;
        let (block, floor) = (body.block_of(inst), body.ssa().exit_state(above));
        let Some(clobber) = body.clobber(body.state_before(inst), &Query::new(location, above), floor) else {
            return 0;
        };
        let level = body.loops().common_depth(body.ssa().block(clobber), block);
        if let Some(writer) = body.witness().filter(|_| level == body.loops().block_depth(block)) {
            body.journal.refuse(inst, Kept::WrittenInLoop(writer));
        }
        level
    }

    /// Moves an instruction that may trap to where it was sure to run, or a load to where it is harmless.
    fn move_guarded(&mut self, inst: Value, level: u32) {
        let depth = self.body.loops().block_depth(self.body.block_of(inst));
        let location = (self.body.op(inst) == Op::Load).then(|| self.body.location(inst));
        let is_certain = |above| self.body.must_execute().reaches(self.body, above, inst);
        let readable = |above| speculation::readable_alignment(self.body, location.as_ref()?, above);
        let safe =
            |level| self.destination(inst, level).filter(|&(_, above)| is_certain(above) || readable(above).is_some());
        let (mut low, mut high) = (level, depth - 1);
        while low < high && safe(low).is_none() {
            let middle = (low + high).div_ceil(2);
            (low, high) = if safe(middle).is_some() { (low + 1, middle) } else { (middle.min(high - 1) + 1, high) };
        }
        let Some((left, above)) = safe(low) else { return self.body.journal.refuse(inst, Kept::MayFault) };
        let alignment = if is_certain(above) { None } else { readable(above) };
        if !self.pays(inst, left, above) || !self.body.permit("loads, calls and divisions hoisted", inst) {
            return;
        }
        if let Some((align, location)) = alignment.zip(location) {
            // The address as written may be poison on the paths that do not load from it.
            let base = self.body.alias().root(location.pointer.root).base.expect("a readable location has a base");
            self.pull(base, left, above);
            let address =
                address::materialize(self.body, Position::Before(self.body.terminator(above)), location.pointer);
            self.worklist.push(self.body.operand(inst, 0));
            self.body.set_operand(inst, 0, address);
            self.body.set_align(inst, align);
            merge::speculate(self.body, inst);
        }
        self.pull(inst, left, above);
    }

    fn move_arithmetic(&mut self, inst: Value) {
        let body = &*self.body;
        // A comparison is best next to its branch, and an address next to its access.
        let is_free = pressure::is_folded(body, inst) || matches!(body.op(inst), Op::ICmp | Op::FCmp);
        if let Some((left, above)) = self.destination(inst, self.levels[inst.index()]).filter(|_| !is_free)
            && !body.is_unused(inst)
            && self.pays(inst, left, above)
            && self.body.permit("arithmetic hoisted", inst)
        {
            self.pull(inst, left, above);
        }
    }

    fn pays(&mut self, inst: Value, left: Loop, above: Block) -> bool {
        let body = &mut *self.body;
        let held = &mut self.held[left.index()][Class::of(body, body.ty(inst)) as usize];
        let is_released = |&operand: &Value| {
            !body.op(operand).is_constant()
                && body.only_user(operand).is_some()
                && !body.loops().contains(left, body.block_of(operand))
        };
        let released = i32::from(body.operands(inst).iter().any(is_released));
        let pays = profit::pays_to_hoist(body, inst, left, above, *held - released);
        *held += if pays { 1 - released } else { 0 };
        pays
    }

    /// Moves an instruction out of a loop, after those of its operands that are in it.
    fn pull(&mut self, inst: Value, left: Loop, above: Block) {
        let body = &mut *self.body;
        let is_inside = |body: &Body<'_>, value| {
            body.op(value).is_instruction() && body.loops().contains(left, body.block_of(value))
        };
        let mut pending = Vec::from_iter(is_inside(body, inst).then_some(inst));
        while let Some(&current) = pending.last() {
            if let Some(&operand) = body.operands(current).iter().find(|&&operand| is_inside(body, operand)) {
                pending.push(operand);
                continue;
            }
            pending.pop();
            body.move_to(current, Position::Before(body.terminator(above)));
            if body.op(current) == Op::Call && !body.has_access(current) {
                merge::speculate(body, current);
            }
            merge::leave_iteration(body, current, body.alias().has_repeated_scopes());
        }
    }
}
