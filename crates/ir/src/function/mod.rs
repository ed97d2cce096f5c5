//! One function's values and blocks, in flat arrays.

mod assume;
mod atomics;
mod attachments;
mod blocks;
mod built;
mod call;
mod call_sites;
mod constants;
mod debug_clone;
mod edge_index;
mod edit;
mod naming;
mod op;
mod records;
mod scan;
mod signature;

use memopt_cfg::Block;
use rustc_hash::FxHashMap;

pub(crate) use self::attachments::{Attachment, MOST_ATTACHMENTS};
pub(crate) use self::blocks::BlockData;
use self::built::Built;
pub use self::call::{Bundles, Call, MemoryIntrinsic};
pub(crate) use self::constants::{ConstantKey, SmallInts};
use self::edge_index::{EdgeIndex, EdgeList};
pub use self::edit::Position;
pub use self::naming::NameSuffix;
pub use self::op::{Flags, Op, Ordering, Predicate};
pub use self::records::Described;
pub(crate) use self::records::{Record, expression_in};
use self::scan::positions;
use self::signature::HeaderFacts;
use crate::span::Span;
use crate::{Global, GlobalId, Module, Type, Types, ValueAttrs};

pub(crate) const NONE: u32 = u32::MAX;

/// The places of `count` items in one of a function's arrays.
#[inline(always)]
pub(crate) fn run(first: u32, count: u32) -> std::ops::Range<usize> {
    first as usize..first as usize + count as usize
}

/// An argument, a constant or an instruction of one function. Equal constants are one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub(crate) u32);

impl Value {
    pub(crate) const NONE: Self = Self(NONE);

    /// The value with this number. A function's arguments come first.
    #[inline]
    pub const fn new(index: usize) -> Self {
        Self(index as u32)
    }

    /// The value's number, below [`Function::value_count`], for indexing side tables.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub(crate) fn if_some(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }
}

/// One operand of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Use {
    /// The instruction.
    pub user: Value,
    /// Which of its operands it is.
    pub index: usize,
}

/// What passes read about a value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub op: Op,
    pub predicate: Predicate,
    /// The base-two logarithm of the alignment.
    pub align: u8,
    pub ordering: Ordering,
    pub flags: Flags,
    pub text: Text,
    pub attachment_count: u8,
    pub first_attachment: u32,
    pub ty: Type,
    pub first_operand: u32,
    pub operand_count: u32,
    /// A type, a global, or an index into `numbers`, `calls`, `phi_blocks` or `built`, as the opcode needs.
    pub extra: u32,
    pub block: Block,
    pub previous: Value,
    pub next: Value,
    /// Increases along a block. Zero for phis.
    pub sequence: u32,
    pub first_use: u32,
}

impl Node {
    /// A value that has no operands and is in no block.
    #[inline(always)]
    pub const fn new(op: Op, ty: Type) -> Self {
        Self {
            op,
            predicate: Predicate::NONE,
            align: 0,
            ordering: Ordering::NotAtomic,
            flags: Flags::NONE,
            text: Text::Stale,
            attachment_count: 0,
            first_attachment: 0,
            ty,
            first_operand: 0,
            operand_count: 0,
            extra: 0,
            block: Block::new(0),
            previous: Value::NONE,
            next: Value::NONE,
            sequence: 0,
            first_use: NONE,
        }
    }
}

/// How much of an instruction's source text is still right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Text {
    Whole,
    /// All but its name, operands, labels and attachments.
    Outline,
    Stale,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LocalName {
    /// To be made up by the writer, if one is needed.
    Fresh,
    Number(u32),
    /// Its spelling, without the `%`.
    Text(Span),
    /// That of another value, with a suffix. The writer adds a number if the name is taken.
    Derived(Span, NameSuffix),
}

/// What only the writer and the rarer queries read about a value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Details {
    pub name: LocalName,
    /// An instruction from its name to its last attachment.
    pub whole: Span,
    /// An instruction without those, or a constant's text.
    pub body: Span,
    /// The last of the debug records before the instruction, which form a ring.
    pub records: u32,
    /// What debug records should show instead.
    pub replacement: Value,
}

impl Details {
    pub const NONE: Self = Self {
        name: LocalName::Fresh,
        whole: Span { start: 0, end: 0 },
        body: Span { start: 0, end: 0 },
        records: NONE,
        replacement: Value::NONE,
    };
}

/// An operand's place in the list of its value's uses. Constants have no list.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub user: Value,
    pub previous: u32,
    pub next: u32,
}

/// A function's body.
///
/// Operands are in the order of the text, except that a call's callee is last and labels are not operands.
#[derive(Clone, Debug)]
pub struct Function<'m> {
    pub(crate) module: &'m Module<'m>,
    pub(crate) id: GlobalId,
    pub(crate) header: HeaderFacts<'m>,
    pub(crate) types: Types<'m>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) details: Vec<Details>,
    pub(crate) operands: Vec<Value>,
    pub(crate) links: Vec<Link>,
    pub(crate) operand_spans: Vec<Span>,
    pub(crate) blocks: Vec<BlockData>,
    pub(crate) label_spans: Vec<Span>,
    pub(crate) phi_blocks: Vec<Block>,
    pub(crate) edge_index: EdgeIndex,
    /// The bits of constants. Those of an integer are followed by the same with its sign extended.
    pub(crate) numbers: Vec<u128>,
    pub(crate) small_ints: SmallInts,
    /// The numbers in those of its names that look like the ones that the writer makes up.
    pub(crate) generations: Vec<usize>,
    pub(crate) has_derived_names: bool,
    pub(crate) constants: FxHashMap<ConstantKey<'m>, Value>,
    pub(crate) calls: Vec<Call>,
    pub(crate) argument_attrs: Vec<ValueAttrs>,
    pub(crate) attachments: Vec<Attachment>,
    pub(crate) records: Vec<Record>,
    pub(crate) record_operands: Vec<(Span, Value)>,
    pub(crate) built: Built,
    pub(crate) edits: u64,
}

impl<'m> Function<'m> {
    /// A function with no values or blocks, and with room for about this many values.
    #[inline]
    pub(crate) fn empty(module: &'m Module<'m>, id: GlobalId, values: usize) -> Self {
        Self {
            module,
            id,
            header: HeaderFacts::Read(module.global(id)),
            types: module.new_types(),
            nodes: Vec::with_capacity(values),
            details: Vec::with_capacity(values),
            operands: Vec::with_capacity(values * 3 / 2),
            links: Vec::with_capacity(values * 3 / 2),
            operand_spans: Vec::with_capacity(values * 3 / 2),
            blocks: Vec::with_capacity(values / 7 + 1),
            label_spans: Vec::with_capacity(values / 4),
            phi_blocks: Vec::with_capacity(values / 7),
            edge_index: EdgeIndex::default(),
            numbers: Vec::with_capacity(values.min(200) / 4),
            small_ints: SmallInts::default(),
            generations: Vec::new(),
            has_derived_names: false,
            constants: FxHashMap::with_capacity_and_hasher(values.min(200) / 4, Default::default()),
            calls: Vec::with_capacity(values / 12),
            argument_attrs: Vec::with_capacity(values / 6),
            attachments: Vec::with_capacity(values / 3),
            records: Vec::new(),
            record_operands: Vec::new(),
            built: Built::default(),
            edits: 0,
        }
    }

    #[inline]
    pub(crate) fn node(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }

    #[inline]
    pub(crate) fn node_mut(&mut self, value: Value) -> &mut Node {
        &mut self.nodes[value.index()]
    }

    #[inline]
    pub(crate) fn push_node(&mut self, op: Op, ty: Type) -> Value {
        self.nodes.push(Node::new(op, ty));
        self.details.push(Details::NONE);
        Value::new(self.nodes.len() - 1)
    }

    /// The module it is in.
    #[inline]
    pub fn module(&self) -> &'m Module<'m> {
        self.module
    }

    /// Its handle in the module. For a [new](Self::is_new) function, that of the global that it was made from.
    #[inline]
    pub fn id(&self) -> GlobalId {
        self.id
    }

    /// What is known from its header. [`read_header`](Self::read_header) gives all of it.
    #[inline]
    pub fn header(&self) -> &Global<'m> {
        &self.header
    }

    /// Its types, and the module's.
    #[inline]
    pub fn types(&self) -> &Types<'m> {
        &self.types
    }

    /// Its types, for making new ones.
    #[inline]
    pub fn types_mut(&mut self) -> &mut Types<'m> {
        &mut self.types
    }

    /// A number that grows with every edit, from zero.
    #[inline]
    pub fn edit_count(&self) -> u64 {
        self.edits
    }

    /// Whether an instruction is new, or differs from its text in the source.
    #[inline]
    pub fn is_edited(&self, inst: Value) -> bool {
        self.node(inst).text != Text::Whole
    }

    /// One more than the highest [`Value::index`].
    #[inline]
    pub fn value_count(&self) -> usize {
        self.nodes.len()
    }

    /// Its arguments.
    pub fn arguments(&self) -> impl ExactSizeIterator<Item = Value> + use<> {
        (0..self.header().parameters.len()).map(Value::new)
    }

    /// What the value is.
    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self.node(value).op
    }

    /// The value's type.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.node(value).ty
    }

    /// An instruction's flags.
    #[inline]
    pub fn flags(&self, inst: Value) -> Flags {
        self.node(inst).flags
    }

    /// A comparison's predicate.
    #[inline]
    pub fn predicate(&self, inst: Value) -> Predicate {
        self.node(inst).predicate
    }

    /// The base-two logarithm of the alignment of an access or an alloca.
    #[inline]
    pub fn align(&self, inst: Value) -> u8 {
        self.node(inst).align
    }

    /// An access's atomic ordering.
    #[inline]
    pub fn ordering(&self, inst: Value) -> Ordering {
        self.node(inst).ordering
    }

    /// The type that a `getelementptr` indexes or that an `alloca` holds. For other instructions, `void`.
    #[inline]
    pub fn element_type(&self, inst: Value) -> Type {
        let node = self.node(inst);
        if matches!(node.op, Op::Gep | Op::Alloca) { Type(node.extra) } else { Type::VOID }
    }

    /// An instruction's operands. The indices of `extractvalue` and `insertvalue` are `i32` constants among them.
    #[inline]
    pub fn operands(&self, inst: Value) -> &[Value] {
        let node = self.node(inst);
        &self.operands[run(node.first_operand, node.operand_count)]
    }

    /// One operand.
    #[inline]
    pub fn operand(&self, inst: Value, index: usize) -> Value {
        debug_assert!(index < self.node(inst).operand_count as usize);
        self.operands[self.node(inst).first_operand as usize + index]
    }

    /// The block that each operand of a phi comes from.
    #[inline]
    pub fn incoming_blocks(&self, phi: Value) -> &[Block] {
        let node = self.node(phi);
        &self.phi_blocks[run(node.extra, node.operand_count)]
    }

    /// What a phi is on the edge from `predecessor`.
    #[inline]
    pub fn incoming(&self, phi: Value, predecessor: Block) -> Option<Value> {
        let list = EdgeList::Incoming(self.node(phi).extra);
        self.edge_index.find(list, self.incoming_blocks(phi), predecessor).map(|index| self.operand(phi, index))
    }

    /// Where an instruction or an argument is used. Debug records are not uses.
    #[inline]
    pub fn uses(&self, value: Value) -> impl Iterator<Item = Use> + '_ {
        let mut slot = self.node(value).first_use;
        std::iter::from_fn(move || {
            let link = self.links.get(slot as usize)?;
            let index = (slot - self.node(link.user).first_operand) as usize;
            slot = link.next;
            Some(Use { user: link.user, index })
        })
    }

    /// The instruction of each use.
    #[inline]
    pub fn users(&self, value: Value) -> impl Iterator<Item = Value> + '_ {
        let mut slot = self.node(value).first_use;
        std::iter::from_fn(move || {
            let link = self.links.get(slot as usize)?;
            slot = link.next;
            Some(link.user)
        })
    }

    /// Whether an instruction or an argument has no use.
    #[inline]
    pub fn is_unused(&self, value: Value) -> bool {
        self.node(value).first_use == NONE
    }

    /// The user of a value that has exactly one use.
    #[inline]
    pub fn only_user(&self, value: Value) -> Option<Value> {
        self.links.get(self.node(value).first_use as usize).filter(|link| link.next == NONE).map(|link| link.user)
    }

    /// The block an instruction is in. For any other value, the entry block.
    #[inline]
    pub fn block_of(&self, value: Value) -> Block {
        self.node(value).block
    }

    /// The next instruction in the block.
    #[inline]
    pub fn next(&self, inst: Value) -> Option<Value> {
        self.node(inst).next.if_some()
    }

    /// The previous instruction in the block.
    #[inline]
    pub fn previous(&self, inst: Value) -> Option<Value> {
        self.node(inst).previous.if_some()
    }

    /// Whether `a` is before `b`, which is in the same block. No phi is before another.
    #[inline]
    pub fn comes_before(&self, a: Value, b: Value) -> bool {
        self.node(a).sequence < self.node(b).sequence
    }

    /// Where in the source an instruction was, or else its function.
    pub fn offset(&self, inst: Value) -> usize {
        let whole = self.details[inst.index()].whole;
        if whole.is_empty() { self.module.offset(self.id) } else { whole.start as usize }
    }
}
