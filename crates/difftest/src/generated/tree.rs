//! A generated program: structured statements over mutable variables.
//!
//! Every tree can be written as valid IR, so statements can be deleted at will. A `Cell` is a promise that starts
//! out as strong as possible, and that the model weakens until the program keeps it.

use std::cell::Cell;

use super::types::Type;

/// An index into `Function::vars`. A variable that was never assigned holds its own index, or points at global 0.
pub type Var = usize;
/// The running checksum of what a function has loaded.
pub const SUM: Var = 0;
/// The integer parameter. The pointer parameters follow it.
pub const NUMBER: Var = 1;
pub const FIRST_PARAM: Var = 2;

pub const MAIN: usize = 0;
/// The function that shows the globals. The runtime calls it at the end, on exit and as a callback.
pub const DUMP: usize = 1;
/// What the runtime passes to `MAIN`.
pub const MAIN_ARGUMENT: u128 = 6;
/// The size of what a `byval` or result parameter points at.
pub const RECORD: u64 = 16;

#[derive(Clone)]
pub struct Tree {
    pub globals: Vec<Global>,
    pub functions: Vec<Function>,
}

#[derive(Clone)]
pub struct Global {
    pub linkage: &'static str,
    pub constant: bool,
    /// If set, the bytes lie in the runtime's `@mapping`, of which the program knows no size and at most this alignment.
    pub mapped_align: Option<u64>,
    pub contents: Contents,
}

#[derive(Clone)]
pub enum Contents {
    Data(Type, Vec<u128>),
    /// Each is a global and an offset into it.
    Pointers(Vec<(usize, i64)>),
}

#[derive(Clone)]
pub struct Function {
    pub linkage: &'static str,
    pub params: Vec<Param>,
    pub returns: Returns,
    pub vars: Vec<Type>,
    pub slots: Vec<Slot>,
    pub body: Block,
    pub promises: Promises,
    /// What the function does to its arguments' memory, to the runtime's, and to any other.
    pub effects: [Effect; 3],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Returns {
    Nothing,
    Sum,
    Pointer(Var),
}

/// A stack object of `count` elements.
#[derive(Clone, Copy)]
pub struct Slot {
    pub element: Type,
    pub count: u64,
    pub align: u64,
}

impl Slot {
    pub fn size(self) -> u64 {
        self.element.size().next_power_of_two() * self.count
    }
}

#[derive(Clone)]
pub struct Param {
    pub passing: Passing,
    pub promises: Promises,
    pub dereferenceable: Cell<u64>,
    pub align: Cell<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Plain,
    ByValue,
    /// A `writable` record.
    Result {
        sret: bool,
        dead_on_unwind: bool,
    },
}

#[derive(Clone, Copy)]
pub enum Promise {
    // Of a function.
    Memory,
    NoUnwind,
    WillReturn,
    NoFree,
    NoSync,
    // Of a parameter.
    NoAlias,
    NonNull,
    NotRead,
    NotWritten,
    NotStored,
    NotCompared,
    NotReturned,
}

#[derive(Clone, Default)]
pub struct Promises(pub Cell<u16>);

impl Promises {
    pub fn has(&self, promise: Promise) -> bool {
        self.0.get() >> promise as u16 & 1 != 0
    }

    pub fn withdraw(&self, promise: Promise) {
        self.0.update(|set| set & !(1 << promise as u16));
    }
}

/// A set of `READ` and `WRITE`.
pub type Effect = Cell<u8>;
pub const READ: u8 = 1;
pub const WRITE: u8 = 2;
pub const ARGUMENT_MEMORY: usize = 0;
pub const RUNTIME_MEMORY: usize = 1;
pub const OTHER_MEMORY: usize = 2;

#[derive(Clone, Copy)]
pub enum Operand {
    Var(Var),
    Const(u128),
}

/// The `i64` `(var & mask) + add`.
#[derive(Clone, Copy)]
pub struct Amount {
    pub var: Option<Var>,
    pub mask: Option<u8>,
    pub add: i64,
}

impl Amount {
    pub fn fixed(add: u64) -> Self {
        Amount { var: None, mask: None, add: add as i64 }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Base {
    Var(Var),
    Global(usize),
    Slot(usize),
}

/// `base + index * (the element's size) + offset`.
#[derive(Clone)]
pub struct Address {
    pub base: Base,
    pub index: Option<(Amount, Type)>,
    pub offset: i64,
    /// Whether to write the offset as a path through a structure, where it can be.
    pub typed: bool,
    pub inbounds: Cell<bool>,
}

impl Address {
    pub fn at(base: Base, offset: i64) -> Self {
        Address { base, index: None, offset, typed: false, inbounds: Cell::new(true) }
    }

    pub fn shifted(&self, bytes: i64) -> Self {
        Address { offset: self.offset + bytes, ..self.clone() }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Plain,
    Volatile,
    Unordered,
    Monotonic,
    /// Acquire for a load, release for a store.
    Paired,
    Sequential,
}

#[derive(Clone)]
pub struct Access {
    pub address: Address,
    pub order: Order,
    pub align: Cell<u64>,
    /// An index into `tags::TBAA`.
    pub tbaa: Cell<Option<usize>>,
    /// An index into `tags::SCOPES`.
    pub scopes: Cell<Option<usize>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Predicate {
    Equal,
    Unequal,
    Below,
    Less,
}

/// Compares `var & mask` with an operand. Floats and pointers have no mask and no order.
#[derive(Clone, Copy)]
pub struct Condition {
    pub var: Var,
    pub mask: Option<u8>,
    pub predicate: Predicate,
    pub with: Operand,
}

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Divide,
}

#[derive(Clone, Copy)]
pub enum Callee {
    Direct(usize),
    /// Through a global that holds the function's address. The call then carries the function's attributes.
    Loaded(usize),
    Selected(Condition, usize, usize),
}

#[derive(Clone, Copy, Default)]
pub struct LoadFacts {
    pub noundef: bool,
    pub invariant: bool,
    /// The greatest value loaded, for `!range`.
    pub greatest: Option<u128>,
}

#[derive(Clone)]
pub struct Loop {
    pub counter: Var,
    pub trips: Amount,
    pub tested_at_top: bool,
    /// Whether the header has phis for variables that the loop leaves alone, too.
    pub needless_phis: bool,
    /// Enters the loop between the halves, which makes it irreducible.
    pub side_entry: Option<Condition>,
    pub halves: [Block; 2],
}

#[derive(Clone)]
pub struct Arm {
    /// The last arm is the default as well.
    pub cases: Vec<i64>,
    pub body: Block,
    pub falls_through: bool,
}

pub type Block = Vec<Statement>;

#[derive(Clone)]
pub struct Statement {
    pub id: usize,
    pub action: Action,
    /// Set by the model when running the statement would be undefined behaviour.
    pub undefined: Cell<bool>,
}

#[derive(Clone)]
pub enum Action {
    Load(Var, Access, Cell<LoadFacts>),
    Store(Type, Operand, Access),
    /// `cmpxchg` if a value is expected, otherwise `atomicrmw add`. The variable gets the old contents.
    Update {
        old: Var,
        access: Access,
        value: Operand,
        expected: Option<Operand>,
    },
    Fence,
    /// Calls an unknown function, which may hold a fence or change the protection of pages.
    Synchronize,
    Copy {
        to: Access,
        from: Access,
        length: Amount,
        may_overlap: Cell<bool>,
    },
    Fill {
        to: Access,
        byte: Operand,
        length: Amount,
    },
    Compute(Var, Operator, Var, Operand),
    /// Keeps the bits that fit the new type.
    Convert(Var, Var),
    Select(Var, Condition, [Var; 2]),
    Point(Var, Address),
    /// Sends a pointer through an integer.
    Launder(Var, Var),
    /// Adds a variable to `SUM`.
    Mix(Var),
    Assume(Condition),
    Allocate {
        var: Var,
        size: u64,
        zeroed: bool,
    },
    Free(Address),
    /// Hands a heap block to another thread with no ordering of its own, as a relaxed store of its address does.
    Publish(Address),
    Lifetime {
        slot: usize,
        starts: bool,
    },
    Call {
        callee: Callee,
        pointers: Vec<Address>,
        number: Amount,
        result: Option<Var>,
    },
    /// Adds `SUM` to the program's checksum.
    Print,
    /// Adds the bytes in the mask to the program's checksum.
    Show(Address, Cell<u64>),
    /// Raises an exception at a call that `unreachable` follows.
    Raise,
    RaiseIf(Condition),
    ExitIf(Condition),
    Callback,
    If(Condition, [Block; 2]),
    Switch(Amount, Vec<Arm>),
    Loop(Loop),
    /// Leaves or continues the loop that is `depth` loops out. Does nothing if there is none.
    Jump {
        depth: usize,
        continues: bool,
    },
    Return,
    /// A handler that does not catch is a clean-up, after which the exception leaves the function.
    Try {
        blocks: [Block; 2],
        catches: bool,
    },
    /// Declares alias scopes that hold for one execution of the block.
    Scoped(Block),
}

impl Action {
    pub fn blocks(&self) -> Vec<&Block> {
        match self {
            Action::If(_, blocks) | Action::Try { blocks, .. } | Action::Loop(Loop { halves: blocks, .. }) => {
                blocks.iter().collect()
            }
            Action::Switch(_, arms) => arms.iter().map(|arm| &arm.body).collect(),
            Action::Scoped(block) => vec![block],
            _ => Vec::new(),
        }
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Block> {
        match self {
            Action::If(_, blocks) | Action::Try { blocks, .. } | Action::Loop(Loop { halves: blocks, .. }) => {
                blocks.iter_mut().collect()
            }
            Action::Switch(_, arms) => arms.iter_mut().map(|arm| &mut arm.body).collect(),
            Action::Scoped(block) => vec![block],
            _ => Vec::new(),
        }
    }

    pub fn assigns(&self) -> Option<Var> {
        match *self {
            Action::Load(var, ..)
            | Action::Update { old: var, .. }
            | Action::Compute(var, ..)
            | Action::Convert(var, _)
            | Action::Select(var, ..)
            | Action::Point(var, _)
            | Action::Launder(var, _)
            | Action::Allocate { var, .. }
            | Action::Loop(Loop { counter: var, .. }) => Some(var),
            Action::Call { result, .. } => result,
            Action::Mix(_) => Some(SUM),
            _ => None,
        }
    }
}

/// The statements of a block at any depth, outer ones first.
pub fn statements(block: &Block) -> Vec<&Statement> {
    let mut all: Vec<_> = block.iter().collect();
    let mut next = 0;
    while let Some(&statement) = all.get(next) {
        all.extend(statement.action.blocks().into_iter().flatten());
        next += 1;
    }
    all
}

impl Tree {
    /// Replaces each statement, at any depth, by any number of statements.
    pub fn rewrite(&mut self, mut replace: impl FnMut(Statement) -> Block) {
        let mut pending: Vec<_> = self.functions.iter_mut().map(|function| &mut function.body).collect();
        while let Some(block) = pending.pop() {
            *block = block.drain(..).flat_map(&mut replace).collect();
            pending.extend(block.iter_mut().flat_map(|statement| statement.action.blocks_mut()));
        }
    }

    /// The functions that the entry points can reach.
    pub fn used_functions(&self) -> Vec<usize> {
        let mut used = vec![MAIN, DUMP];
        let mut next = 0;
        while let Some(&function) = used.get(next) {
            for statement in statements(&self.functions[function].body) {
                let Action::Call { callee, .. } = statement.action else { continue };
                let callees = match callee {
                    Callee::Direct(only) | Callee::Loaded(only) => [only, only],
                    Callee::Selected(_, first, second) => [first, second],
                };
                for callee in callees {
                    if !used.contains(&callee) {
                        used.push(callee);
                    }
                }
            }
            next += 1;
        }
        used
    }
}
