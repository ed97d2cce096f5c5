//! Checks what the reader cannot: operand types, phis, edges and dominance.

use std::cell::OnceCell;

use memopt_cfg::{Block, Dominators, Graph};

use crate::error::{Error, Result};
use crate::function::{Node, Text, run};
use crate::{Function, Op, Type, TypeKind, Value};

type Check = std::result::Result<(), &'static str>;

/// What the checks of one function share.
struct Scene {
    dominators: Dominators,
    /// By block.
    pads: Vec<bool>,
    only_entries: OnceCell<Vec<Option<Block>>>,
    /// Room to sort a phi's inputs.
    inputs: Vec<(Block, Value)>,
    was_verified: bool,
}

#[inline(always)]
fn require(holds: bool, fault: &'static str) -> Check {
    if holds { Ok(()) } else { Err(fault) }
}

impl Function<'_> {
    /// Checks that the function is valid IR, as far as an optimizer depends on it.
    pub fn verify(&self) -> Result<()> {
        self.verified_dominators().map(drop)
    }

    /// Verifies the function, and returns its dominators.
    #[doc(hidden)]
    pub fn verified_dominators(&self) -> Result<Dominators> {
        self.check_all(false)
    }

    /// Verifies a function that was verified as it was read. Types are checked only in the edited instructions.
    #[doc(hidden)]
    pub fn verify_edits(&self) -> Result<()> {
        self.check_all(true).map(drop)
    }

    fn check_all(&self, was_verified: bool) -> Result<Dominators> {
        if let Some(&from) = self.predecessors(self.entry()).first() {
            return Err(Error::new(self.offset(self.terminator(from)), "nothing may branch to the entry block"));
        }
        let has_pads = self.nodes.iter().any(|node| node.op.is_pad());
        let pads = (0..self.block_count()).map(|index| has_pads && self.is_pad(Block::new(index))).collect();
        let (inputs, only_entries) = Default::default();
        let mut scene = Scene { dominators: Dominators::new(self), pads, only_entries, inputs, was_verified };
        for block in self.blocks() {
            let (mut previous, mut inst) = (Op::Phi, self.blocks[block.index()].first);
            while let Some(node) = self.nodes.get(inst.index()) {
                self.check(inst, node, previous, &mut scene).map_err(|fault| Error::new(self.offset(inst), fault))?;
                (previous, inst) = (node.op, node.next);
            }
        }
        Ok(scene.dominators)
    }

    #[inline(always)]
    fn check(&self, inst: Value, node: &Node, previous: Op, scene: &mut Scene) -> Check {
        let (op, operands) = (node.op, &self.operands[run(node.first_operand, node.operand_count)]);
        require(op.is_terminator() == (node.next == Value::NONE), "only a terminator can end a block")?;
        if op == Op::Phi || op >= Op::LandingPad {
            require(previous == Op::Phi || (op != Op::Phi && !op.is_pad()), "this must be at the start of its block")?;
        }
        if !(scene.was_verified && node.text == Text::Whole) {
            self.check_types(inst, node, operands)?;
        }
        if op == Op::Phi {
            self.check_phi(inst, &mut scene.inputs)?;
        } else if op.is_terminator() {
            self.check_edges(node.block, op, &scene.pads)?;
        }
        for (index, &operand) in operands.iter().enumerate() {
            let source = self.node(operand);
            let is_above = || match source.block == node.block {
                true => source.sequence < node.sequence,
                false => op != Op::Phi && scene.dominators.dominates(source.block, node.block),
            };
            if !(source.op < Op::Erased || (Op::Add..Op::Invoke).contains(&source.op) && is_above()) {
                self.check_dominance(inst, index, scene)?;
            }
        }
        Ok(())
    }

    fn check_edges(&self, block: Block, terminator: Op, pads: &[bool]) -> Check {
        let agrees = |(index, target): (usize, &Block)| {
            let unwinds = matches!((terminator, index), (Op::Invoke, 1) | (Op::CatchSwitch | Op::CleanupRet, _));
            unwinds == pads[target.index()]
        };
        require(self.successors(block).iter().enumerate().all(agrees), "unwind edges, and no others, must lead to pads")
    }

    fn check_phi(&self, phi: Value, inputs: &mut Vec<(Block, Value)>) -> Check {
        const MISMATCH: &str = "a phi needs exactly one input for each edge into its block";
        let (blocks, predecessors) = (self.incoming_blocks(phi), self.predecessors(self.block_of(phi)));
        let operands = self.operands(phi);
        let is_repeated = |(index, block): (usize, &Block)| blocks[..index].contains(block);
        if blocks.len() <= 8 && blocks.len() == predecessors.len() && !blocks.iter().enumerate().any(is_repeated) {
            return require(blocks.iter().all(|block| predecessors.contains(block)), MISMATCH);
        }
        inputs.clear();
        inputs.extend(blocks.iter().copied().zip(operands.iter().copied()));
        inputs.sort_unstable();
        let mut predecessors: smallvec::SmallVec<[Block; 16]> = predecessors.into();
        predecessors.sort_unstable();
        require(inputs.iter().map(|input| input.0).eq(predecessors), MISMATCH)?;
        let agree = inputs.windows(2).all(|pair| pair[0].0 != pair[1].0 || pair[0].1 == pair[1].1);
        require(agree, "a phi's inputs from one block must be the same")
    }

    #[inline(never)]
    fn check_dominance(&self, inst: Value, index: usize, scene: &Scene) -> Check {
        let (operand, is_phi, dominators) = (self.operand(inst, index), self.op(inst) == Op::Phi, &scene.dominators);
        require(self.op(operand) != Op::Erased, "an operand has been erased")?;
        let (home, place) =
            (self.block_of(operand), if is_phi { self.incoming_blocks(inst)[index] } else { self.block_of(inst) });
        let is_dominated = if self.op(operand) == Op::Invoke {
            let normal = self.successors(home)[0];
            let is_only_way =
                || scene.only_entries.get_or_init(|| self.only_entries(dominators))[normal.index()] == Some(home);
            (is_phi && place == home && self.block_of(inst) == normal)
                || (dominators.dominates(normal, place) && (self.predecessors(normal).len() == 1 || is_only_way()))
        } else if home == place {
            is_phi || self.comes_before(operand, inst)
        } else {
            dominators.dominates(home, place)
        };
        require(is_dominated || !dominators.is_reachable(place), "an operand's definition does not dominate this use")
    }

    /// For each block, the predecessor through which it is first reached, if there is only one.
    fn only_entries(&self, dominators: &Dominators) -> Vec<Option<Block>> {
        let only_entry = |block| {
            let enters = |&from: &Block| dominators.is_reachable(from) && !dominators.dominates(block, from);
            let mut entries = self.predecessors(block).iter().copied().filter(enters);
            entries.next().filter(|_| entries.next().is_none())
        };
        (0..self.block_count()).map(Block::new).map(only_entry).collect()
    }

    fn lanes(&self, ty: Type) -> Option<(u32, bool)> {
        match (ty > Type::TOKEN).then(|| self.types.kind(ty)) {
            Some(&TypeKind::Vector { count, scalable, .. }) => Some((count, scalable)),
            _ => None,
        }
    }

    fn is_int(&self, ty: Type) -> bool {
        ty.is_common_int() || self.types.int_bits(self.types.scalar(ty)).is_some()
    }

    fn is_float(&self, ty: Type) -> bool {
        matches!(self.types.kind(self.types.scalar(ty)), TypeKind::Float(..))
    }

    fn is_address(&self, ty: Type) -> bool {
        ty == Type::PTR || self.types.is_pointer(self.types.scalar(ty))
    }

    #[inline(always)]
    fn check_types(&self, inst: Value, &Node { op, ty, .. }: &Node, operands: &[Value]) -> Check {
        let operand = |index: usize| operands.get(index).map_or(Type::VOID, |&operand| self.ty(operand));
        let first = operand(0);
        let address = |index| require(self.types.is_pointer(operand(index)), "the address must be a pointer");
        let storable =
            |ty| require(self.types.is_data(ty) && !self.types.is_opaque(ty), "this type cannot be in memory");
        match op {
            Op::Load => address(0).and(storable(ty)),
            Op::Store => address(1).and(storable(first)),
            Op::Alloca => storable(self.element_type(inst)).and(require(
                operands.len() < 2 && operands.iter().all(|_| self.types.int_bits(first).is_some()),
                "the count must be an integer",
            )),
            Op::AtomicRmw | Op::VaArg | Op::IndirectBr => address(0),
            Op::CmpXchg => address(0).and(require(operand(1) == operand(2), "both values must have one type")),
            Op::Gep => self.check_gep(inst),
            _ if op.is_binary() || op == Op::FNeg => {
                let fits = if op.is_integer_binary() { self.is_int(ty) } else { self.is_float(ty) };
                require(
                    fits && operands.iter().all(|&value| self.ty(value) == ty),
                    "the operands' type does not suit the operation",
                )
            }
            _ if op.is_cast() => {
                require(self.is_valid_cast(op, first, ty), "this cast cannot convert between these types")
            }
            Op::ICmp => require(
                first == operand(1) && (self.is_int(first) || self.is_address(first)),
                "icmp compares integers or pointers",
            ),
            Op::FCmp => require(first == operand(1) && self.is_float(first), "fcmp compares floats"),
            Op::Select => {
                let is_condition =
                    first == Type::I1 || (self.types.scalar(first) == Type::I1 && self.lanes(first) == self.lanes(ty));
                require(
                    is_condition && operand(1) == ty && operand(2) == ty,
                    "select needs a condition and two values of one type",
                )
            }
            Op::ExtractElement | Op::InsertElement | Op::ShuffleVector => {
                let fits = match op {
                    Op::ExtractElement => self.types.int_bits(operand(1)).is_some(),
                    Op::InsertElement => {
                        operand(1) == self.types.scalar(first) && self.types.int_bits(operand(2)).is_some()
                    }
                    _ => {
                        let is_mask = self.lanes(operand(2)).is_some() && self.types.scalar(operand(2)) == Type::I32;
                        operand(1) == first && is_mask && self.op(operands[2]).is_constant()
                    }
                };
                require(fits && self.lanes(first).is_some(), "the operands do not suit this vector operation")
            }
            Op::Phi => require(operands.iter().all(|&value| self.ty(value) == ty), "a phi's inputs must have its type")
                .and(require(ty != Type::TOKEN, "a phi cannot choose between tokens")),
            Op::Ret => require(first == self.header().ty, "the function does not return this type"),
            Op::Br => require(operands.is_empty() || first == Type::I1, "a condition must be an i1"),
            Op::Switch => self.check_switch(operands),
            _ => Ok(()),
        }
    }

    fn check_switch(&self, operands: &[Value]) -> Check {
        let ty = self.ty(operands[0]);
        let is_literal = |op| matches!(op, Op::Int | Op::Zero | Op::Opaque);
        let mut cases = operands[1..].to_vec();
        let are_constants = cases.iter().all(|&case| self.ty(case) == ty && is_literal(self.op(case)));
        require(
            are_constants && self.types.int_bits(ty).is_some(),
            "cases must be integer constants of the condition's type",
        )?;
        cases.sort_unstable();
        require(cases.windows(2).all(|pair| pair[0] != pair[1]), "a case is listed twice")
    }

    fn check_gep(&self, inst: Value) -> Check {
        let operands = self.operands(inst);
        require(self.is_address(self.ty(operands[0])), "the base must be a pointer")?;
        let mut ty = self.element_type(inst);
        require(self.types.is_data(ty) && !self.types.is_opaque(ty), "the indexed type has no size")?;
        let lanes = self.lanes(self.ty(inst));
        let lanes_agree =
            || operands.iter().all(|&value| self.lanes(self.ty(value)).is_none_or(|own| Some(own) == lanes));
        require(lanes.is_none() || lanes_agree(), "the vectors must have one length")?;
        for (position, &index) in operands.iter().enumerate().skip(1) {
            require(self.is_int(self.ty(index)), "an index must be an integer")?;
            if position == 1 {
                continue;
            }
            let is_struct = matches!(self.types.kind(ty), TypeKind::Struct { .. });
            let field = match self.as_unsigned(index) {
                _ if !is_struct => 0,
                Some(field) if self.ty(index) == Type::I32 => field as u64,
                // A splat: which field it picks is not modelled.
                None if self.op(index).is_constant() && self.lanes(self.ty(index)).is_some() => return Ok(()),
                _ => return Err("a struct's index must be an i32 constant"),
            };
            ty = self.types.member(ty, field).ok_or("the type has no such member")?;
        }
        Ok(())
    }

    fn is_valid_cast(&self, op: Op, from: Type, to: Type) -> bool {
        if from.is_common_int() && to.is_common_int() && op <= Op::SExt {
            return if op == Op::Trunc { from > to } else { from < to };
        }
        let [from_bits, to_bits] = [from, to].map(|ty| self.types.bits(self.types.scalar(ty)));
        if op == Op::BitCast {
            let is_modelled = |ty| !matches!(self.types.kind(self.types.scalar(ty)), TypeKind::Other(_));
            let same_size = self.types.bits(from) == self.types.bits(to)
                && !self.types.is_aggregate(from)
                && !self.types.is_aggregate(to);
            let pointers_agree =
                self.types.scalar(from) == self.types.scalar(to) || !(self.is_address(from) || self.is_address(to));
            return !is_modelled(from) || !is_modelled(to) || (same_size && pointers_agree);
        }
        self.lanes(from) == self.lanes(to)
            && match op {
                Op::Trunc => self.is_int(from) && self.is_int(to) && from_bits > to_bits,
                Op::ZExt | Op::SExt => self.is_int(from) && self.is_int(to) && from_bits < to_bits,
                Op::FpTrunc => self.is_float(from) && self.is_float(to) && from_bits > to_bits,
                Op::FpExt => self.is_float(from) && self.is_float(to) && from_bits < to_bits,
                Op::FpToUi | Op::FpToSi => self.is_float(from) && self.is_int(to),
                Op::UiToFp | Op::SiToFp => self.is_int(from) && self.is_float(to),
                Op::PtrToInt | Op::PtrToAddr => self.is_address(from) && self.is_int(to),
                Op::IntToPtr => self.is_int(from) && self.is_address(to),
                _ => self.is_address(from) && self.is_address(to) && from != to,
            }
    }
}
