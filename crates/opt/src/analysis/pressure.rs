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
/// A block that runs on fewer of a loop's trips than this may spill around itself at little cost.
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

/// By class: the registers that can be allocated, and those of them that a call preserves.
fn registers(target: Target) -> [(i32, i32); 2] {
    match target {
        Target::X86_64 => [(15, 6), (16, 0)],
        Target::AArch64 => [(29, 10), (32, 8)],
        Target::RiscV => [(27, 12), (32, 12)],
        Target::Nvptx => [(128, 128), (128, 128)],
        Target::Generic => [(16, 8), (16, 4)],
    }
}

pub(crate) struct Pressure {
    /// By position and class. Negative where values are spilled.
    spare: Vec<[i32; 2]>,
    /// By loop and class, the least of its blocks that are not rare.
    spare_in_loop: Vec<[i32; 2]>,
    /// By loop and class, the same once the values that only pass the loop by are spilled around it.
    spare_inside: Vec<[i32; 2]>,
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

/// The position after the outermost loop that uses a value in `block` but does not define it. Zero if there is none.
#[inline(always)]
fn held_until(f: &Function<'_>, loops: &Loops, value: Value, block: Block) -> u32 {
    #[inline(never)]
    fn in_loops(loops: &Loops, home: Block, block: Block) -> u32 {
        let around = loops.innermost(block).filter(|&inner| !loops.contains(inner, home));
        let around = around.map(|inner| loops.ancestor_at_depth(inner, loops.common_depth(home, block) + 1));
        around.map_or(0, |l| loops.positions(l).end)
    }
    let is_local = (f.block_of(value) == block) | f.op(value).is_constant();
    if is_local { 0 } else { in_loops(loops, f.block_of(value), block) }
}

impl Pressure {
    pub fn new(program: &Program<'_>, f: &Function<'_>, loops: &Loops, frequency: &Frequency) -> Self {
        let order = loops.order();
        let (mut ends, mut has_call) = (vec![0u32; f.value_count()], vec![false; order.len()]);
        let mut changes = vec![[0i32; 2]; order.len() + 1];
        // By loop, the values that its common blocks need and its own phis. By value, the last loop that counted it.
        let (mut needed, mut counted_by) = (vec![[0i32; 2]; loops.len()], vec![None; f.value_count()]);
        let is_common = |block, l: Loop| frequency.of(block) >= RARE_SHARE * frequency.of(loops.header(l));
        let mut need = |mut value: Value, l: Loop| {
            if is_folded(f, value) {
                value = f.operand(value, 0);
            }
            let is_held = || {
                let home = f.block_of(value);
                f.op(value) != Op::Alloca
                    && (!loops.contains(l, home) || f.op(value) == Op::Phi && home == loops.header(l))
            };
            if !f.op(value).is_constant() && is_held() && counted_by[value.index()].replace(l) != Some(l) {
                needed[l.index()][Class::of(f, f.ty(value)) as usize] += 1;
            }
        };
        let mut count = |value: Value, start: u32, end: u32| {
            if end > start && f.op(value) != Op::Alloca {
                let class = Class::of(f, f.ty(value)) as usize;
                changes[start as usize][class] += 1;
                changes[end as usize][class] -= 1;
            }
        };
        let use_at = |ends: &mut [u32], value: Value, block: Block, end: u32| {
            ends[value.index()] = ends[value.index()].max(end).max(held_until(f, loops, value, block))
        };
        for phi in order.iter().flat_map(|&block| f.phis(block)) {
            for (&input, &from) in f.operands(phi).iter().zip(f.incoming_blocks(phi)) {
                use_at(&mut ends, input, from, loops.position(from).saturating_add(1).min(order.len() as u32));
            }
        }
        for (position, &block) in order.iter().enumerate().rev() {
            let inner = loops.innermost(block).filter(|&inner| is_common(block, inner));
            for inst in std::iter::successors(Some(f.terminator(block)), |&inst| f.previous(inst)) {
                let (end, position) = (ends[inst.index()], position as u32);
                has_call[position as usize] |= is_real_call(program, f, inst);
                match inner {
                    Some(inner) if f.op(inst) == Op::Phi => need(inst, inner),
                    Some(inner) => f.operands(inst).iter().for_each(|&operand| need(operand, inner)),
                    None => {}
                }
                if is_folded(f, inst) {
                    use_at(&mut ends, f.operand(inst, 0), block, end);
                } else if f.op(inst) == Op::Phi {
                    count(inst, position, end);
                } else {
                    count(inst, position + 1, end);
                    f.operands(inst).iter().for_each(|&operand| use_at(&mut ends, operand, block, position + 1));
                }
            }
        }
        f.arguments().for_each(|argument| count(argument, 0, ends[argument.index()]));
        let (available, mut live_at) = (registers(program.target), changes);
        for position in 1..live_at.len() {
            live_at[position] = [0, 1].map(|class| live_at[position - 1][class] + live_at[position][class]);
        }
        let spare_at = |(live, has_call): (&[i32; 2], bool)| {
            [0, 1].map(|class| {
                (if has_call { available[class].1 } else { available[class].0 - TEMPORARIES }) - live[class]
            })
        };
        let spare: Vec<[i32; 2]> = live_at.iter().zip(has_call).map(spare_at).collect();
        let least = |a: [i32; 2], b: [i32; 2]| [a[0].min(b[0]), a[1].min(b[1])];
        let mut spare_in_loop = vec![[i32::MAX; 2]; loops.len()];
        for (&block, &spare) in order.iter().zip(&spare) {
            if let Some(inner) = loops.innermost(block).filter(|&inner| is_common(block, inner)) {
                spare_in_loop[inner.index()] = least(spare_in_loop[inner.index()], spare);
            }
        }
        let inside = |l: Loop| {
            let at_header = &live_at[loops.positions(l).start as usize];
            let passing = |class: usize| (at_header[class] - needed[l.index()][class]).max(0);
            [0, 1].map(|class| spare_in_loop[l.index()][class] + passing(class))
        };
        let spare_inside = loops.iter().map(inside).collect();
        for inner in loops.iter().rev() {
            if let Some(outer) = loops.parent(inner).filter(|&outer| is_common(loops.header(inner), outer)) {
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
