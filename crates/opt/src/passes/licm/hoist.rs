//! Hoists invariant loads, read-only calls and arithmetic out of as many loops as is legal and pays.
//!
//! ```text
//! entry:                     entry:
//!   br loop                    %n = load %p
//! loop:                =>      br loop
//!   %n = load %p             loop:
//!   store %n, a[%i]            store %n, a[%i]      ; it cannot write *%p
//! ```
//!
//! Sound because the operands are the same in every iteration and nothing in the loop writes what the instruction
//! reads. One that may trap moves only to where it was sure to run anyway, or, for a load, to where its address is
//! known to be readable. Costs one visit of each instruction in a loop, and a clobber query for each invariant read.
//!
//! A *level* is a loop depth: an instruction at level 0 is in no loop.

use memopt_cfg::{Block, Loop};
use memopt_ir::{Op, Position, Value};
use smallvec::SmallVec;

use crate::analysis::alias::{Location, Part, Query};
use crate::analysis::pressure::{self, Class};
use crate::body::{Body, Kept};
use crate::cost;
use crate::cost::profit::Unprofitable;
use crate::legality::{loops, merge, speculation};
use crate::rewrite::address;
use crate::rewrite::dead::DeadWorklist;
use crate::rewrite::preheaders::preheader;

/// The level of an instruction that stays where it is.
const FIXED: u32 = u32::MAX;

/// Why an invariant instruction stays in its loop.
#[derive(Clone, Copy)]
enum Refusal {
    NoPreheader,
    /// Its innermost loop may write what it reads, by this instruction if the walker can name one.
    Clobbered(Option<Value>),
    /// It is not sure to run, and might trap if it did.
    MayFault,
    Unprofitable(Unprofitable),
}

impl Refusal {
    /// What `explain` is told, if anything.
    fn kept(self) -> Option<Kept> {
        match self {
            Self::Clobbered(writer) => writer.map(Kept::WrittenInLoop),
            Self::MayFault => Some(Kept::MayFault),
            Self::Unprofitable(Unprofitable::NoRegister) => Some(Kept::NoRegister),
            Self::NoPreheader | Self::Unprofitable(Unprofitable::TooLittleGain) => None,
        }
    }
}

/// Where a hoisted instruction lands.
#[derive(Clone, Copy)]
struct Destination {
    /// The outermost loop that it leaves.
    left: Loop,
    preheader: Block,
}

/// Why an instruction that may trap can run in a preheader.
#[derive(Clone, Copy)]
enum Safety {
    /// It was sure to run once the loop was entered.
    MustExecute,
    /// It is a load of memory that is readable there, with this alignment.
    Dereferenceable { align: u8 },
}

struct Hoister<'a, 'm> {
    body: &'a mut Body<'m>,
    /// For arithmetic that cannot trap, the lowest level that it could move to if something needs it there.
    levels: Vec<u32>,
    /// That arithmetic, with operands before their users.
    arithmetic: Vec<Value>,
    /// By loop and register class, how many values were moved to its preheader.
    held: Vec<[i32; 2]>,
    worklist: DeadWorklist,
}

pub(super) fn run(body: &mut Body<'_>) {
    let mut hoister = Hoister {
        levels: vec![FIXED; body.value_count()],
        arithmetic: Vec::new(),
        held: vec![[0; 2]; body.loops().len()],
        worklist: DeadWorklist::default(),
        body,
    };
    for position in 0..hoister.body.loops().order().len() {
        let block = hoister.body.loops().order()[position];
        if hoister.body.loops().innermost(block).is_none() {
            continue;
        }
        let mut next = hoister.body.first(block);
        while let Some(inst) = next {
            next = hoister.body.next(inst);
            if let Some(kept) = hoister.visit(inst).err().and_then(Refusal::kept) {
                hoister.body.journal.refuse(inst, kept);
            }
        }
    }
    // Loads have had first pick of the registers. Users come first, and bring their operands along.
    while let Some(inst) = hoister.arithmetic.pop() {
        hoister.hoist_arithmetic(inst);
    }
    hoister.worklist.sweep(hoister.body);
}

impl Hoister<'_, '_> {
    /// Hoists an instruction that may trap, and notes how far one that cannot could go.
    #[inline]
    fn visit(&mut self, inst: Value) -> Result<(), Refusal> {
        if !loops::is_hoistable(self.body, inst) {
            return Ok(());
        }
        let Some(level) = self.level_of_operands(inst) else { return Ok(()) };
        if speculation::cannot_trap(self.body, inst) {
            self.levels[inst.index()] = level;
            self.arithmetic.push(inst);
            return Ok(());
        }
        let level = self.unclobbered_level(inst, level)?;
        self.hoist_trapping(inst, level)
    }

    fn depth(&self, inst: Value) -> u32 {
        self.body.loops().block_depth(self.body.block_of(inst))
    }

    /// The lowest level at which all the instruction's operands could be. None if it cannot leave any loop.
    #[inline]
    fn level_of_operands(&self, inst: Value) -> Option<u32> {
        let body = &*self.body;
        let block = body.block_of(inst);
        let inner = body.loops().innermost(block)?;
        let mut level = 0;
        for &operand in body.operands(inst).iter().filter(|&&operand| body.op(operand).is_instruction()) {
            let home = body.block_of(operand);
            let lowest = self.levels.get(operand.index()).copied().unwrap_or(FIXED);
            if lowest == FIXED && body.loops().contains(inner, home) {
                return None;
            }
            level = level.max(lowest.min(body.loops().common_depth(home, block)));
        }
        (level < body.loops().depth(inner)).then_some(level)
    }

    /// None if the instruction is at that level already, or the loop has no preheader.
    fn destination(&self, inst: Value, level: u32) -> Option<Destination> {
        let loops = self.body.loops();
        let inner = loops.innermost(self.body.block_of(inst)).filter(|&inner| loops.depth(inner) > level)?;
        let left = loops.ancestor_at_depth(inner, level + 1);
        Some(Destination { left, preheader: preheader(self.body, left)? })
    }

    /// The lowest level from `level` on at which what the instruction reads does not change.
    fn unclobbered_level(&mut self, inst: Value, level: u32) -> Result<u32, Refusal> {
        if !self.body.has_access(inst) {
            return Ok(level);
        }
        let nearest = self.depth(inst) - 1;
        match self.query_up_to(inst, level) {
            // A scope that is declared in an outer loop holds only for a query that stays inside it.
            Err(_) if level < nearest && self.body.alias().has_repeated_scopes() => self.query_up_to(inst, nearest),
            answer => answer,
        }
    }

    /// The same, by clobber queries that reach up to the preheader at `level`.
    fn query_up_to(&mut self, inst: Value, mut level: u32) -> Result<u32, Refusal> {
        let preheader = self.destination(inst, level).ok_or(Refusal::NoPreheader)?.preheader;
        let depth = self.depth(inst);
        let body = &mut *self.body;
        let parts: SmallVec<[Part; 4]> = body.parts(inst).into();
        for part in parts {
            let query = Query::new(part.location, preheader);
            let floor = body.ssa().exit_state(preheader);
            if let Some(clobber) = body.clobber(body.state_before(inst), &query, floor) {
                level = level.max(body.loops().common_depth(body.ssa().block(clobber), body.block_of(inst)));
            }
            if level == depth {
                return Err(Refusal::Clobbered(body.witness()));
            }
        }
        Ok(level)
    }

    /// Hoists a load, a call or a division to the lowest safe level from `level` on.
    fn hoist_trapping(&mut self, inst: Value, level: u32) -> Result<(), Refusal> {
        let location = (self.body.op(inst) == Op::Load).then(|| self.body.location(inst));
        let level = self.lowest_safe_level(inst, location.as_ref(), level);
        let (destination, safety) = self.safety_at(inst, location.as_ref(), level).ok_or(Refusal::MayFault)?;
        self.reserve_register(inst, destination).map_err(Refusal::Unprofitable)?;
        if !self.body.permit("loads, calls and divisions hoisted", inst) {
            return Ok(());
        }
        if let (Safety::Dereferenceable { align }, Some(location)) = (safety, location) {
            self.prepare_speculation(inst, &location, align, destination);
        }
        self.pull(inst, destination);
        Ok(())
    }

    /// Bisects the levels from `low` on, since a nest may be deep. What is safe at one level is usually safe at the
    /// higher ones, but not always, so the caller checks the result.
    fn lowest_safe_level(&self, inst: Value, location: Option<&Location>, mut low: u32) -> u32 {
        let is_safe = |level| self.safety_at(inst, location, level).is_some();
        let mut high = self.depth(inst) - 1;
        while low < high && !is_safe(low) {
            let middle = (low + high).div_ceil(2);
            if is_safe(middle) {
                low += 1;
                high = middle;
            } else {
                low = high.min(middle + 1);
            }
        }
        low
    }

    /// `location` is that of a load.
    fn safety_at(&self, inst: Value, location: Option<&Location>, level: u32) -> Option<(Destination, Safety)> {
        let destination = self.destination(inst, level)?;
        if self.body.must_reach(destination.preheader, inst) {
            return Some((destination, Safety::MustExecute));
        }
        let align = speculation::readable_alignment(self.body, location?, destination.preheader)?;
        Some((destination, Safety::Dereferenceable { align }))
    }

    /// Makes a load fit to run on paths where it did not. Its address as written may be poison on those, so it gets a
    /// new one, and it loses the metadata that was true only behind its guard.
    fn prepare_speculation(&mut self, load: Value, location: &Location, align: u8, destination: Destination) {
        let base = self.body.alias().root(location.pointer.root).base.expect("a readable location has a base");
        self.pull(base, destination);
        let position = Position::Before(self.body.terminator(destination.preheader));
        let address = address::materialize(self.body, position, location.pointer);
        self.worklist.push(self.body.operand(load, 0));
        self.body.set_operand(load, 0, address);
        self.body.set_align(load, align);
        merge::speculate(self.body, load);
    }

    fn hoist_arithmetic(&mut self, inst: Value) {
        let body = &*self.body;
        // A comparison is best next to its branch, and an address next to its access.
        let is_free = pressure::is_folded(body, inst) || matches!(body.op(inst), Op::ICmp | Op::FCmp);
        if let Some(destination) = self.destination(inst, self.levels[inst.index()])
            && !is_free
            && !body.is_unused(inst)
            && self.reserve_register(inst, destination).is_ok()
            && self.body.permit("arithmetic hoisted", inst)
        {
            self.pull(inst, destination);
        }
    }

    /// Counts the instruction's result as held throughout the loop, if that pays.
    fn reserve_register(
        &mut self,
        inst: Value,
        Destination { left, preheader }: Destination,
    ) -> Result<(), Unprofitable> {
        let body = &*self.body;
        let held = &mut self.held[left.index()][Class::of(body, body.ty(inst)) as usize];
        // An operand that has no other user gives its register up.
        let is_released = |&operand: &Value| {
            !body.op(operand).is_constant()
                && body.only_user(operand).is_some()
                && !body.loops().contains(left, body.block_of(operand))
        };
        let others = *held - i32::from(body.operands(inst).iter().any(is_released));
        cost::loops::check_hoist(body, inst, left, preheader, others)?;
        *held = others + 1;
        Ok(())
    }

    /// Moves an instruction out of a loop, after those of its operands that are in it.
    fn pull(&mut self, inst: Value, Destination { left, preheader }: Destination) {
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
            body.move_to(current, Position::Before(body.terminator(preheader)));
            if body.op(current) == Op::Call && !body.has_access(current) {
                merge::speculate(body, current);
            }
            merge::leave_iteration(body, current, body.alias().has_repeated_scopes());
        }
    }
}
