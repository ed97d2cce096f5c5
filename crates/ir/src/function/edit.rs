//! Makes, changes, moves and erases instructions.

use memopt_cfg::Block;

use super::{Details, Flags, Function, Link, LocalName, NONE, NameSuffix, Node, Op, Predicate, Text, Value};
use crate::Type;
use crate::span::Span;

/// The distance between the sequence numbers of neighbours, where there is room.
const SPACING: u32 = 32;

/// A place for an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Position {
    /// Just before an instruction.
    Before(Value),
    /// Before everything, as suits a phi.
    Start(Block),
    /// After everything, as suits a terminator.
    End(Block),
}

impl Function<'_> {
    /// Puts a slot at the head of a value's uses, and returns the slot that follows it.
    #[inline(always)]
    fn head_uses(&mut self, value: Value, slot: u32) -> u32 {
        let node = &mut self.nodes[value.index()];
        let next = node.first_use;
        node.first_use = if node.op.is_constant() { NONE } else { slot };
        if let Some(link) = self.links.get_mut(next as usize) {
            link.previous = slot;
        }
        next
    }

    #[inline]
    fn link_use(&mut self, slot: u32) {
        let next = self.head_uses(self.operands[slot as usize], slot);
        let link = &mut self.links[slot as usize];
        (link.previous, link.next) = (NONE, next);
    }

    #[inline]
    fn unlink_use(&mut self, slot: u32) {
        let node = &mut self.nodes[self.operands[slot as usize].index()];
        if node.op.is_constant() {
            return;
        }
        let Link { previous, next, .. } = self.links[slot as usize];
        match self.links.get_mut(previous as usize) {
            Some(link) => link.next = next,
            None => node.first_use = next,
        }
        if let Some(link) = self.links.get_mut(next as usize) {
            link.previous = previous;
        }
    }

    #[inline(always)]
    fn push_operand(&mut self, user: Value, value: Value, span: Span) {
        let next = self.head_uses(value, self.operands.len() as u32);
        self.operands.push(value);
        self.operand_spans.push(span);
        self.links.push(Link { user, previous: NONE, next });
    }

    /// Fills in the next value, or one that is so far only used.
    #[inline(always)]
    pub(crate) fn define(&mut self, value: Value, node: Node, details: Details) {
        if let Some(used) = self.nodes.get_mut(value.index()) {
            *used = Node { first_use: used.first_use, ..node };
            self.details[value.index()] = details;
        } else {
            self.nodes.push(node);
            self.details.push(details);
        }
    }

    /// [Defines](Self::define) an instruction at the end of a block. The reader makes every instruction this way, so
    /// it writes the node once, where [`attach`](Self::attach) would go back to it.
    #[inline(always)]
    pub(crate) fn append(
        &mut self,
        block: Block,
        inst: Value,
        node: Node,
        details: Details,
        operands: &[(Value, Span)],
    ) {
        let (first_operand, operand_count) = (self.operands.len() as u32, operands.len() as u32);
        operands.iter().for_each(|&(value, span)| self.push_operand(inst, value, span));
        let data = &mut self.blocks[block.index()];
        let (previous, mut floor) = (std::mem::replace(&mut data.last, inst), 0);
        match self.nodes.get_mut(previous.index()) {
            Some(above) => (above.next, floor) = (inst, above.sequence),
            None => data.first = inst,
        }
        let sequence = if node.op == Op::Phi { 0 } else { floor + SPACING };
        self.define(inst, Node { first_operand, operand_count, block, previous, sequence, ..node }, details);
    }

    /// Gives operands to a value that has none.
    #[inline]
    pub(crate) fn append_operands(&mut self, user: Value, operands: impl Iterator<Item = (Value, Span)>) {
        let first = self.operands.len() as u32;
        operands.for_each(|(value, span)| self.push_operand(user, value, span));
        let count = self.operands.len() as u32 - first;
        let node = self.node_mut(user);
        (node.first_operand, node.operand_count) = (first, count);
    }

    /// Removes the operands from `count` on.
    pub(crate) fn truncate_operands(&mut self, user: Value, count: u32) {
        let node = *self.node(user);
        for slot in node.first_operand + count..node.first_operand + node.operand_count {
            self.unlink_use(slot);
        }
        self.node_mut(user).operand_count = count;
    }

    #[inline]
    pub(crate) fn touch(&mut self, inst: Value, text: Text) {
        self.edits += 1;
        let node = self.node_mut(inst);
        node.text = node.text.max(if node.op == Op::Phi { Text::Stale } else { text });
    }

    /// Changes one operand.
    #[inline]
    pub fn set_operand(&mut self, inst: Value, index: usize, value: Value) {
        let slot = self.node(inst).first_operand + index as u32;
        let old = self.operands[slot as usize];
        if old != value {
            self.unlink_use(slot);
            self.operands[slot as usize] = value;
            self.link_use(slot);
            self.touch(inst, if self.ty(old) == self.ty(value) { Text::Outline } else { Text::Stale });
        }
    }

    /// Makes every use of `old`, and every debug record of it, refer to `new`.
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        debug_assert!(old != new && self.ty(old) == self.ty(new) && self.op(new) != Op::Erased);
        let mut slot = std::mem::replace(&mut self.node_mut(old).first_use, NONE);
        while let Some(&Link { user, next, .. }) = self.links.get(slot as usize) {
            self.operands[slot as usize] = new;
            self.link_use(slot);
            self.touch(user, Text::Outline);
            slot = next;
        }
        if !self.has_name(new) {
            self.name_after(new, old, NameSuffix::None);
        }
        self.details[old.index()].replacement = new;
        // `new` is in use again, and an earlier replacement of it could close a cycle.
        self.details[new.index()].replacement = Value::NONE;
    }

    /// Replaces an instruction's uses, then erases it.
    pub fn replace_and_erase(&mut self, old: Value, new: Value) {
        self.replace_uses(old, new);
        self.erase(old);
    }

    /// Erases an instruction. Any uses that remain become poison. Debug records stay where they are.
    pub fn erase(&mut self, inst: Value) {
        self.truncate_operands(inst, 0);
        if !self.is_unused(inst) {
            let poison = self.poison(self.ty(inst));
            self.replace_uses(inst, poison);
        }
        self.detach(inst);
        self.node_mut(inst).op = Op::Erased;
    }

    fn detach(&mut self, inst: Value) {
        let node = *self.node(inst);
        self.pass_on_records(inst);
        match node.previous.if_some() {
            Some(previous) => self.node_mut(previous).next = node.next,
            None => self.blocks[node.block.index()].first = node.next,
        }
        match node.next.if_some() {
            Some(next) => self.node_mut(next).previous = node.previous,
            None => self.blocks[node.block.index()].last = node.previous,
        }
        self.edits += 1;
    }

    /// Moves an instruction. Debug records stay where they are.
    pub fn move_to(&mut self, inst: Value, position: Position) {
        if position == Position::Before(inst) {
            return;
        }
        self.detach(inst);
        self.attach(inst, position);
        self.forget_number(inst);
    }

    /// Numbers must increase down the text, so a value that moves needs a name.
    pub(crate) fn forget_number(&mut self, inst: Value) {
        if let LocalName::Number(_) = self.details[inst.index()].name {
            self.details[inst.index()].name = LocalName::Fresh;
            self.touch(inst, Text::Outline);
            let mut slot = self.node(inst).first_use;
            while let Some(&Link { user, next, .. }) = self.links.get(slot as usize) {
                self.touch(user, Text::Outline);
                slot = next;
            }
        }
    }

    #[inline]
    pub(crate) fn attach(&mut self, inst: Value, position: Position) {
        let (block, previous, next) = match position {
            Position::Before(next) => (self.block_of(next), self.node(next).previous, next),
            Position::Start(block) => (block, Value::NONE, self.blocks[block.index()].first),
            Position::End(block) => (block, self.blocks[block.index()].last, Value::NONE),
        };
        let node = self.node_mut(inst);
        (node.block, node.previous, node.next) = (block, previous, next);
        match previous.if_some() {
            Some(previous) => self.node_mut(previous).next = inst,
            None => self.blocks[block.index()].first = inst,
        }
        match next.if_some() {
            Some(next) => self.node_mut(next).previous = inst,
            None => self.blocks[block.index()].last = inst,
        }
        if self.op(inst) != Op::Phi {
            self.renumber_from(inst, previous.if_some().map_or(0, |previous| self.node(previous).sequence));
        }
    }

    /// Spreads out the shortest run that has room. As in a packed-memory array, a run of twice the length needs gaps
    /// that are one wider, so an insertion costs amortized O(log² n). No run needs more than [`SPACING`].
    #[inline]
    fn renumber_from(&mut self, inst: Value, floor: u32) {
        let (mut count, mut end) = (1u64, self.node(inst).next);
        let step = loop {
            let Some(next) = end.if_some() else { break SPACING };
            let room = u64::from(self.node(next).sequence.saturating_sub(floor));
            if room > count * u64::from(count.ilog2() + 1) {
                break (room / (count + 1)) as u32;
            }
            (count, end) = (count + 1, self.node(next).next);
        };
        let (mut current, mut sequence) = (inst, floor);
        while current != end {
            sequence += step;
            self.node_mut(current).sequence = sequence;
            current = self.node(current).next;
        }
    }

    /// Adds an instruction with no flags. It must be arithmetic, a load, a store, an alloca, `ret`, `resume`,
    /// `unreachable`, or a `landingpad`, which is a cleanup with no clauses.
    pub fn insert(&mut self, position: Position, op: Op, ty: Type, operands: &[Value]) -> Value {
        let inst = self.push_node(op, ty);
        self.append_operands(inst, operands.iter().map(|&operand| (operand, Span::default())));
        self.attach(inst, position);
        self.edits += 1;
        inst
    }

    /// Adds a `getelementptr` or an `alloca`.
    pub fn insert_typed(&mut self, position: Position, op: Op, ty: Type, element: Type, operands: &[Value]) -> Value {
        let inst = self.insert(position, op, ty, operands);
        self.node_mut(inst).extra = element.0;
        inst
    }

    /// Adds a comparison of two scalar integers or pointers.
    pub fn insert_compare(&mut self, position: Position, predicate: Predicate, left: Value, right: Value) -> Value {
        let inst = self.insert(position, Op::ICmp, Type::I1, &[left, right]);
        self.node_mut(inst).predicate = predicate;
        inst
    }

    /// Adds a phi. It may be given its inputs later.
    pub fn insert_phi(&mut self, block: Block, ty: Type, inputs: &[(Value, Block)]) -> Value {
        let phi = self.insert(Position::Start(block), Op::Phi, ty, &[]);
        self.set_incoming(phi, inputs);
        phi
    }

    /// Replaces all of a phi's inputs.
    pub fn set_incoming(&mut self, phi: Value, inputs: &[(Value, Block)]) {
        self.truncate_operands(phi, 0);
        self.append_operands(phi, inputs.iter().map(|&(value, _)| (value, Span::default())));
        self.node_mut(phi).extra = self.phi_blocks.len() as u32;
        self.phi_blocks.extend(inputs.iter().map(|&(_, block)| block));
        self.touch(phi, Text::Stale);
    }

    /// Adds a copy of an instruction, with its operands, flags and metadata. A terminator's copy needs its
    /// successors [set](Self::set_successors).
    pub fn insert_copy(&mut self, position: Position, original: Value) -> Value {
        let (node, details) = (*self.node(original), self.details[original.index()]);
        let copy = self.push_node(node.op, node.ty);
        *self.node_mut(copy) = Node { first_use: NONE, ..node };
        self.details[copy.index()] =
            Details { name: LocalName::Fresh, records: NONE, replacement: Value::NONE, ..details };
        let slots = node.first_operand as usize..(node.first_operand + node.operand_count) as usize;
        let operands: smallvec::SmallVec<[_; 8]> =
            slots.map(|slot| (self.operands[slot], self.operand_spans[slot])).collect();
        self.append_operands(copy, operands.into_iter());
        if node.op == Op::Phi {
            self.node_mut(copy).extra = self.phi_blocks.len() as u32;
            self.phi_blocks.extend_from_within(node.extra as usize..(node.extra + node.operand_count) as usize);
        } else if node.op.is_call() {
            self.node_mut(copy).extra = self.calls.len() as u32;
            self.calls.push(self.calls[node.extra as usize]);
        }
        self.attach(copy, position);
        if node.op.is_terminator() {
            self.blocks[self.nodes[copy.index()].block.index()].first_label =
                self.blocks[node.block.index()].first_label;
        }
        self.name_after(copy, original, NameSuffix::None);
        self.touch(copy, Text::Outline);
        copy
    }

    /// Changes the flags of arithmetic or of a phi.
    #[inline]
    pub fn set_flags(&mut self, inst: Value, flags: Flags) {
        if self.flags(inst) != flags {
            assert!(self.op(inst).is_arithmetic_or_phi(), "only arithmetic can be rewritten with other flags");
            self.node_mut(inst).flags = flags;
            self.touch(inst, Text::Stale);
        }
    }

    /// Changes the alignment, a base-two logarithm, of an alloca or of an access.
    pub fn set_align(&mut self, inst: Value, align: u8) {
        if self.align(inst) != align {
            assert!(!self.flags(inst).has(Flags::PINNED));
            self.node_mut(inst).align = align;
            self.touch(inst, Text::Stale);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Function, Module, Op, Position, Type};

    /// How many numbers change when `n` instructions are inserted at one place, ahead of `n` others.
    fn renumberings(n: usize, is_before_last_inserted: bool) -> usize {
        let source = format!("define void @f(ptr %p) {{\n{}  ret void\n}}\n", "  store ptr %p, ptr %p\n".repeat(n));
        let module = Module::parse(source.as_bytes()).unwrap();
        let mut function = Function::parse(&module, module.definitions()[0]).unwrap();
        let mut next = function.first(function.entry()).unwrap();
        let (pointer, mut changed) = (function.operand(next, 0), 0);
        for _ in 0..n {
            let before: Vec<u32> = function.nodes.iter().map(|node| node.sequence).collect();
            let inserted = function.insert(Position::Before(next), Op::Load, Type::I1, &[pointer]);
            changed += before.iter().zip(&function.nodes).filter(|&(&old, node)| old != node.sequence).count();
            if is_before_last_inserted {
                next = inserted;
            }
        }
        assert!(function.insts(function.entry()).is_sorted_by(|&a, &b| function.comes_before(a, b)));
        changed
    }

    #[test]
    fn insertions_at_one_place_renumber_few_instructions() {
        for is_before_last_inserted in [false, true] {
            let [small, large] = [500, 4000].map(|n| renumberings(n, is_before_last_inserted));
            assert!(large < 20 * small, "eight times the size takes {large} changes after {small}");
        }
    }
}
