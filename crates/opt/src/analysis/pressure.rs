//! How many registers each block has to spare.
//!
//! A value counts as live from its definition to its last use in the loops' order, and throughout each loop that uses
//! it but does not define it. That overstates a little, and takes linear time.

use memopt_cfg::{Block, Loop, Loops};
use memopt_ir::{Function, Op, Type, TypeKind, Value};

use super::frequency::Frequency;
use crate::facts::{Program, Target};

/// Registers that the values within one block are expected to need.
const TEMPORARIES: i32 = 2;
/// A block that runs on fewer of a loop's iterations than this may spill around itself at little cost.
const RARE_SHARE: f64 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    General,
    Vector,
}

impl Class {
    #[inline]
    pub fn of(f: &Function<'_>, ty: Type) -> Self {
        if matches!(f.types().kind(ty), TypeKind::Float(..) | TypeKind::Vector { .. }) {
            Self::Vector
        } else {
            Self::General
        }
    }
}

/// A number of registers or of values for each [`Class`].
type ByClass = [i32; 2];

#[inline(always)]
fn by_class(count: impl Fn(usize) -> i32) -> ByClass {
    [count(0), count(1)]
}

struct Registers {
    allocatable: ByClass,
    callee_saved: ByClass,
}

impl Registers {
    fn of(target: Target) -> Self {
        match target {
            Target::X86_64 => Self { allocatable: [15, 16], callee_saved: [6, 0] },
            Target::AArch64 => Self { allocatable: [29, 32], callee_saved: [10, 8] },
            Target::RiscV => Self { allocatable: [27, 32], callee_saved: [12, 12] },
            Target::Nvptx => Self { allocatable: [128, 128], callee_saved: [128, 128] },
            Target::Generic => Self { allocatable: [16, 16], callee_saved: [8, 4] },
        }
    }

    /// What is left in a block into which so many values are live.
    fn spare(&self, live: ByClass, has_call: bool) -> ByClass {
        by_class(|class| {
            let usable = if has_call { self.callee_saved[class] } else { self.allocatable[class] - TEMPORARIES };
            usable - live[class]
        })
    }
}

pub(crate) struct Pressure {
    /// By position and class. Negative where values are spilled.
    spare: Vec<ByClass>,
    /// By loop and class, the least of its blocks that are not rare.
    spare_in_loop: Vec<ByClass>,
    /// By loop and class, the same once the values that only pass the loop by are spilled around it.
    spare_inside: Vec<ByClass>,
}

/// Whether an instruction is expected to become a machine call.
#[inline(always)]
pub(crate) fn is_real_call(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
    let is_long_copy =
        || crate::facts::effects::is_plain_mem_intrinsic(program, f, inst) && f.op(f.operand(inst, 2)) != Op::Int;
    f.op(inst).is_call() && !f.call(inst).is_assembly && (!f.call(inst).is_intrinsic || is_long_copy())
}

/// Whether a value is computed again where it is used, so that its first operand is what stays live.
#[inline(always)]
pub(crate) fn is_folded(f: &Function<'_>, value: Value) -> bool {
    match f.op(value) {
        Op::Gep => f.operands(value)[1..].iter().all(|&index| f.op(index) == Op::Int),
        op => matches!(op, Op::Trunc | Op::BitCast | Op::PtrToInt | Op::IntToPtr | Op::Freeze),
    }
}

/// The position after the outermost loop around `block` that does not contain `home`, as its innermost does not.
#[inline(never)]
fn end_of_loops_without(loops: &Loops, home: Block, block: Block, inner: Loop) -> u32 {
    loops.positions(loops.ancestor_at_depth(inner, loops.common_depth(home, block) + 1)).end
}

/// A block that uses values.
#[derive(Clone, Copy)]
struct Site {
    block: Block,
    innermost: Option<Loop>,
}

impl Site {
    #[inline]
    fn new(loops: &Loops, block: Block) -> Self {
        Self { block, innermost: loops.innermost(block) }
    }
}

/// Whether a block runs in enough of a loop's iterations for its spills to matter.
fn is_common(frequency: &Frequency, loops: &Loops, block: Block, l: Loop) -> bool {
    frequency.of(block) >= RARE_SHARE * frequency.of(loops.header(l))
}

/// One backward sweep over the blocks in the loops' order, which finds each value's live interval.
struct Liveness<'a, 'm> {
    f: &'a Function<'m>,
    loops: &'a Loops,
    /// By value, the position after the last block that it is live into.
    ends: Vec<u32>,
    /// By position, how many more values are live into the block than into the one before.
    changes: Vec<ByClass>,
    /// By position.
    has_call: Vec<bool>,
    /// By loop, its own phis and the values from outside that its common blocks use.
    needed: Vec<ByClass>,
    /// By value, the last loop that counted it as needed.
    counted_by: Vec<Option<Loop>>,
}

impl<'a, 'm> Liveness<'a, 'm> {
    fn new(program: &Program<'_>, f: &'a Function<'m>, loops: &'a Loops, frequency: &Frequency) -> Self {
        let order = loops.order();
        let mut liveness = Self {
            f,
            loops,
            ends: vec![0; f.value_count()],
            changes: vec![[0; 2]; order.len() + 1],
            has_call: vec![false; order.len()],
            needed: vec![[0; 2]; loops.len()],
            counted_by: vec![None; f.value_count()],
        };
        for &block in order {
            for phi in f.phis(block) {
                for (&input, &from) in f.operands(phi).iter().zip(f.incoming_blocks(phi)) {
                    let end = loops.position(from).saturating_add(1).min(order.len() as u32);
                    liveness.add_use(input, Site::new(loops, from), end);
                }
            }
        }
        for (position, &block) in order.iter().enumerate().rev() {
            let site = Site::new(loops, block);
            let inner = site.innermost.filter(|&inner| is_common(frequency, loops, block, inner));
            let mut has_call = false;
            for inst in std::iter::successors(Some(f.terminator(block)), |&inst| f.previous(inst)) {
                has_call = has_call || is_real_call(program, f, inst);
                match inner {
                    Some(inner) if f.op(inst) == Op::Phi => liveness.add_need(inst, inner),
                    Some(inner) => f.operands(inst).iter().for_each(|&operand| liveness.add_need(operand, inner)),
                    None => {}
                }
                liveness.add_instruction(inst, site, position as u32);
            }
            liveness.has_call[position] = has_call;
        }
        f.arguments().for_each(|argument| liveness.add_interval(argument, 0));
        liveness
    }

    #[inline]
    fn add_instruction(&mut self, inst: Value, site: Site, position: u32) {
        let f = self.f;
        if is_folded(f, inst) {
            self.add_use(f.operand(inst, 0), site, self.ends[inst.index()]);
        } else if f.op(inst) == Op::Phi {
            self.add_interval(inst, position);
        } else {
            self.add_interval(inst, position + 1);
            f.operands(inst).iter().for_each(|&operand| self.add_use(operand, site, position + 1));
        }
    }

    /// Keeps a value live up to `end`, and throughout each loop around the site that does not define it.
    #[inline(always)]
    fn add_use(&mut self, value: Value, site: Site, mut end: u32) {
        if let Some(inner) = site.innermost {
            let home = self.f.block_of(value);
            if home != site.block && !self.f.op(value).is_constant() && !self.loops.contains(inner, home) {
                end = end.max(end_of_loops_without(self.loops, home, site.block, inner));
            }
        }
        let known = &mut self.ends[value.index()];
        *known = end.max(*known);
    }

    /// Counts a value as live from `start` on, once all its uses have been seen.
    #[inline]
    fn add_interval(&mut self, value: Value, start: u32) {
        let end = self.ends[value.index()];
        if end > start && self.f.op(value) != Op::Alloca {
            let class = Class::of(self.f, self.f.ty(value)) as usize;
            self.changes[start as usize][class] += 1;
            self.changes[end as usize][class] -= 1;
        }
    }

    #[inline(always)]
    fn add_need(&mut self, value: Value, l: Loop) {
        let f = self.f;
        let value = if is_folded(f, value) { f.operand(value, 0) } else { value };
        if f.op(value).is_constant() || f.op(value) == Op::Alloca || self.counted_by[value.index()] == Some(l) {
            return;
        }
        let home = f.block_of(value);
        let is_held = !self.loops.contains(l, home) || f.op(value) == Op::Phi && home == self.loops.header(l);
        if is_held {
            self.counted_by[value.index()] = Some(l);
            self.needed[l.index()][Class::of(f, f.ty(value)) as usize] += 1;
        }
    }
}

impl Pressure {
    pub fn new(program: &Program<'_>, f: &Function<'_>, loops: &Loops, frequency: &Frequency) -> Self {
        let Liveness { changes, has_call, needed, .. } = Liveness::new(program, f, loops, frequency);
        let mut live_at = changes;
        for position in 1..live_at.len() {
            live_at[position] = by_class(|class| live_at[position - 1][class] + live_at[position][class]);
        }
        let registers = Registers::of(program.target);
        let spare: Vec<ByClass> =
            live_at.iter().zip(has_call).map(|(&live, has_call)| registers.spare(live, has_call)).collect();

        let least = |a: ByClass, b: ByClass| by_class(|class| a[class].min(b[class]));
        let mut spare_in_loop = vec![[i32::MAX; 2]; loops.len()];
        for (&block, &spare) in loops.order().iter().zip(&spare) {
            if let Some(inner) = loops.innermost(block).filter(|&inner| is_common(frequency, loops, block, inner)) {
                spare_in_loop[inner.index()] = least(spare_in_loop[inner.index()], spare);
            }
        }
        let inside = |l: Loop| {
            let at_header = live_at[loops.positions(l).start as usize];
            let passing = by_class(|class| (at_header[class] - needed[l.index()][class]).max(0));
            by_class(|class| spare_in_loop[l.index()][class] + passing[class])
        };
        let spare_inside = loops.iter().map(inside).collect();
        for inner in loops.iter().rev() {
            if let Some(outer) = loops.parent(inner)
                && is_common(frequency, loops, loops.header(inner), outer)
            {
                spare_in_loop[outer.index()] = least(spare_in_loop[outer.index()], spare_in_loop[inner.index()]);
            }
        }
        Self { spare, spare_in_loop, spare_inside }
    }

    pub fn spare(&self, loops: &Loops, block: Block, class: Class) -> i32 {
        self.spare[loops.position(block) as usize][class as usize]
    }

    pub fn spare_inside(&self, l: Loop, class: Class) -> i32 {
        self.spare_inside[l.index()][class as usize]
    }

    pub fn spare_in_loop(&self, l: Loop, class: Class) -> i32 {
        self.spare_in_loop[l.index()][class as usize]
    }
}
