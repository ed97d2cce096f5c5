//! Values that change by a constant on each trip round a loop, if its cells are written only by their own stores.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Op, Position, Predicate, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::analysis::conditions::comparison;
use crate::body::Body;
use crate::passes::licm::cells::{Cell, Survey};
use crate::rewrite::{address, fold};

/// How many values one sum may have.
const MOST_LEAVES: usize = 4;
/// Steps below this, times a number of trips below `MOST_ITERATIONS`, stay far from overflow when a few are added.
pub(super) const MOST_STEP: i64 = 1 << 16;
pub(super) const MOST_ITERATIONS: u128 = 1 << 40;

/// On trip `t` it is the sum of its leaves' first values, `addend` and `t * step`, and wraps like its type.
#[derive(Clone, PartialEq)]
pub(super) struct Linear {
    leaves: SmallVec<[Value; 2]>,
    pub addend: i64,
    pub step: i64,
}

/// A branch on every trip that leaves the loop, at the latest, when `counter` equals `bound`.
pub(super) struct Count {
    counter: Linear,
    bound: Linear,
}

pub(super) struct Progress<'a> {
    pub survey: &'a Survey,
    pub latch: Block,
    /// The cells that will be in registers.
    pub cells: &'a [&'a Cell],
}

/// An integer or a pointer as a sum of other values and a constant.
fn split(body: &mut Body<'_>, value: Value, is_leaf: impl Fn(&Body<'_>, Value) -> bool) -> Option<Linear> {
    if body.ty(value) == Type::PTR {
        let pointer = body.pointer(value);
        let root = body.alias().root(pointer.root);
        let leaves = smallvec![if is_leaf(body, value) { value } else { root.base.filter(|_| root.step.is_none())? }];
        return Some(Linear { leaves, addend: if is_leaf(body, value) { 0 } else { pointer.offset }, step: 0 });
    }
    body.types().int_bits(body.ty(value)).filter(|&bits| (8..=64).contains(&bits))?;
    let (mut leaves, mut addend, mut next): (SmallVec<[Value; 2]>, i64, _) = (smallvec![value], 0, 0);
    while let Some(&leaf) = leaves.get(next) {
        if body.op(leaf) != Op::Add || is_leaf(body, leaf) || leaves.len() == MOST_LEAVES {
            next += 1;
            continue;
        }
        leaves[next] = body.operand(leaf, 0);
        match body.as_signed(body.operand(leaf, 1)) {
            Some(constant) => addend = addend.wrapping_add(constant as i64),
            None => leaves.push(body.operand(leaf, 1)),
        }
    }
    Some(Linear { leaves, addend, step: 0 })
}

impl Progress<'_> {
    pub fn linear(&self, body: &mut Body<'_>, value: Value) -> Option<Linear> {
        let mut linear = self.split(body, value)?;
        for leaf in &mut linear.leaves {
            let step = match self.cells.iter().find(|cell| cell.has(*leaf)) {
                Some(cell) => {
                    let (ahead, step) = self.advance(body, cell, *leaf)?;
                    // One name for all of a cell's loads lets the copies in an unrolled loop share a range.
                    (*leaf, linear.addend) = (cell.members[0].0, linear.addend.wrapping_add(ahead));
                    step
                }
                None => self.step(body, *leaf)?,
            };
            linear.step += Some(step).filter(|step| step.unsigned_abs() < MOST_STEP as u64)?;
        }
        Some(linear)
    }

    fn split(&self, body: &mut Body<'_>, value: Value) -> Option<Linear> {
        split(body, value, |body, value| !body.loops().contains(self.survey.l, body.block_of(value)))
    }

    /// The step of a leaf that is no load.
    fn step(&self, body: &mut Body<'_>, leaf: Value) -> Option<i64> {
        let (l, block) = (self.survey.l, body.block_of(leaf));
        match body.op(leaf) {
            _ if !body.loops().contains(l, block) => Some(0),
            Op::SExt | Op::ZExt => {
                let cell = self.cells.iter().find(|cell| cell.has(body.operand(leaf, 0)))?;
                cell.all(body, Op::Store).next().is_none().then_some(0)
            }
            Op::Phi if block == body.loops().header(l) => {
                let next = body.incoming(leaf, self.latch)?;
                self.split(body, next).filter(|next| next.leaves[..] == [leaf]).map(|next| next.addend)
            }
            _ => None,
        }
    }

    /// What has been added to a cell since the trip began when `load` reads it, and what a whole trip adds.
    fn advance(&self, body: &mut Body<'_>, cell: &Cell, load: Value) -> Option<(i64, i64)> {
        let (mut seen, mut added): (SmallVec<[(Value, i64); 4]>, i64) = (SmallVec::new(), 0);
        let added_before = |seen: &[(Value, i64)], load| Some(seen.iter().find(|seen| seen.0 == load)?.1);
        for inst in cell.insts() {
            if body.op(inst) == Op::Load {
                seen.push((inst, added));
                continue;
            }
            let stored = body.operand(inst, 0);
            let Linear { leaves, addend, .. } = self.split(body, stored)?;
            // With every store on every path, the order of the members is the order in which they run.
            (leaves.len() == 1 && body.dominators().dominates(body.block_of(inst), self.latch)).then_some(())?;
            added = added_before(&seen, leaves[0])?.wrapping_add(addend);
        }
        Some((added_before(&seen, load)?, added))
    }

    pub fn count(&self, body: &mut Body<'_>) -> Option<Count> {
        let l = self.survey.l;
        let above = std::iter::successors(Some(self.latch), |&block| body.dominators().idom(block));
        let regular: SmallVec<[Block; 4]> = above.take_while(|&block| body.loops().contains(l, block)).collect();
        regular.into_iter().find_map(|block| {
            let exit = *body.successors(block).iter().find(|&&target| !body.loops().contains(l, target))?;
            let (left, leaves_if, right) = comparison(body, block, exit)?;
            let (left, right) = (self.linear(body, left)?, self.linear(body, right)?);
            let (counter, bound) = if left.step == 0 { (right, left) } else { (left, right) };
            (leaves_if.has(Predicate::EQ) && bound.step == 0 && counter.step.unsigned_abs().is_power_of_two())
                .then_some(Count { counter, bound })
        })
    }
}

/// Adds arithmetic at the end of a preheader. None of it has flags, and what it starts from is frozen, so that a value
/// which the loop would never have used cannot make the test poison.
pub(super) struct Builder<'a, 'm> {
    pub body: &'a mut Body<'m>,
    pub position: Position,
    /// The first value of each leaf that is in the loop.
    pub first_values: FxHashMap<Value, Value>,
    /// What must all be true.
    pub conditions: Vec<Value>,
}

impl Builder<'_, '_> {
    pub fn unary(&mut self, op: Op, ty: Type, operand: Value) -> Value {
        self.body.insert(self.position, op, ty, &[operand])
    }

    pub fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        let ty = self.body.ty(left);
        fold::binary(self.body, op, left, right)
            .unwrap_or_else(|| self.body.insert(self.position, op, ty, &[left, right]))
    }

    pub fn with_constant(&mut self, op: Op, left: Value, right: i64) -> Value {
        if right == i64::from(op == Op::Mul) && op != Op::And {
            return left;
        }
        let ty = self.body.ty(left);
        let right = self.body.int(ty, right as u128);
        self.binary(op, left, right)
    }

    pub fn compare(&mut self, predicate: Predicate, left: Value, right: Value) -> Value {
        self.body.insert_compare(self.position, predicate, left, right)
    }

    pub fn require(&mut self, predicate: Predicate, left: Value, right: Value) {
        let condition = self.compare(predicate, left, right);
        self.conditions.push(condition);
    }

    pub fn widen(&mut self, value: Value, is_unsigned: bool) -> Value {
        address::extend(self.body, self.position, value, is_unsigned, 64)
    }

    fn first_of_leaf(&mut self, leaf: Value) -> Value {
        let (op, ty) = (self.body.op(leaf), self.body.ty(leaf));
        let extended = matches!(op, Op::SExt | Op::ZExt).then(|| self.body.operand(leaf, 0));
        match extended.and_then(|load| self.first_values.get(&load)) {
            Some(&first) => self.unary(op, ty, first),
            None => self.first_values.get(&leaf).copied().unwrap_or(leaf),
        }
    }

    /// Its value on the first trip.
    pub fn first(&mut self, linear: &Linear) -> Value {
        let leaves: SmallVec<[Value; 2]> = linear.leaves.iter().map(|&leaf| self.first_of_leaf(leaf)).collect();
        let mut sum = leaves.into_iter().reduce(|sum, leaf| self.binary(Op::Add, sum, leaf)).expect("there is a leaf");
        let ty = self.body.ty(sum);
        if self.body.op(sum) != Op::Int {
            sum = self.unary(Op::Freeze, ty, sum);
        }
        match ty {
            Type::PTR => address::offset_by(self.body, self.position, sum, linear.addend),
            _ => self.with_constant(Op::Add, sum, linear.addend),
        }
    }

    /// A bound on the number of the last trip, counting from zero. It is required to be below `MOST_ITERATIONS`.
    pub fn last_iteration(&mut self, Count { counter, bound }: &Count) -> Value {
        let [from, to] = [counter, bound].map(|linear| match self.first(linear) {
            pointer if self.body.ty(pointer) == Type::PTR => self.unary(Op::PtrToInt, Type::I64, pointer),
            integer => integer,
        });
        let distance = if counter.step > 0 { self.binary(Op::Sub, to, from) } else { self.binary(Op::Sub, from, to) };
        let (is_wide, distance) =
            (self.body.types().int_bits(self.body.ty(from)) > Some(32), self.widen(distance, true));
        // The counter must meet the bound exactly, and soon enough.
        let too_far = if is_wide { -(MOST_ITERATIONS as i64) } else { 0 };
        let forbidden = too_far | (counter.step.abs() - 1);
        if forbidden != 0 {
            let (bits, zero) = (self.with_constant(Op::And, distance, forbidden), self.body.int(Type::I64, 0));
            self.require(Predicate::EQ, bits, zero);
        }
        self.with_constant(Op::LShr, distance, counter.step.trailing_zeros().into())
    }
}

impl Count {
    /// The number of trips, if both ends are constants.
    pub fn constant(&self, body: &Body<'_>, preheader: Block) -> Option<i128> {
        let first = |linear: &Linear| {
            let leaf = |&leaf: &Value| {
                body.as_signed(if body.op(leaf) == Op::Phi { body.incoming(leaf, preheader)? } else { leaf })
            };
            Some(linear.leaves.iter().map(leaf).sum::<Option<i128>>()? + i128::from(linear.addend))
        };
        Some((first(&self.bound)? - first(&self.counter)?) / i128::from(self.counter.step) + 1)
    }
}
