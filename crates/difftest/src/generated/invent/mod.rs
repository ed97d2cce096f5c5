//! Invents a tree from a seed. Nothing here has to avoid undefined behaviour: the model removes it afterwards.
//!
//! Each program draws its own few types, features and statement weights, and keeps returning to the same few places,
//! because that is what gives a memory optimizer something to do.

mod addresses;
mod calls;
mod contents;
mod loops;
mod operands;
mod records;
mod shapes;
mod sharing;
mod statements;
mod temporaries;

use std::cell::Cell;

use fastrand::Rng;

use super::tree::*;
use super::types::Type;
use operands::Place;

const GLOBAL_SIZE: u64 = 64;
const TABLE_LENGTH: u64 = 3;
const FIRST_CALLEE: usize = 2;

pub fn tree(rng: &mut Rng) -> Tree {
    let style = Style::new(rng);
    let globals = globals(rng);
    let mut functions = vec![signature(rng, MAIN), signature(rng, DUMP)];
    for index in FIRST_CALLEE..FIRST_CALLEE + rng.usize(1..=3) {
        // Twins can be the two targets of one indirect call.
        let is_twin = index > FIRST_CALLEE && rng.u8(..4) == 0;
        functions.push(if is_twin { functions[index - 1].clone() } else { signature(rng, index) });
    }
    let mut tree = Tree { globals, functions };
    for index in 0..tree.functions.len() {
        let function = tree.functions[index].clone();
        let inventor = Inventor {
            rng,
            style: &style,
            tree: &tree,
            index,
            assignable: (FIRST_PARAM + function.params.len()..function.vars.len()).collect(),
            function,
            places: Vec::new(),
            open_slots: Vec::new(),
            counters: Vec::new(),
            depth: 0,
        };
        tree.functions[index] = inventor.function();
    }
    let mut ids = 0..;
    tree.rewrite(|statement| vec![Statement { id: ids.next().expect("the range is endless"), ..statement }]);
    tree
}

/// What sets one program apart. The `u8`s are percentages.
struct Style {
    types: Vec<Type>,
    /// How often each of `statements::KINDS` is chosen.
    weights: Vec<u32>,
    tbaa: u8,
    scopes: u8,
    ordered: u8,
    misaligned: u8,
    /// How often a random statement comes between the steps of a shape, to make it a near miss.
    noise: u8,
    /// How often the first function synchronizes before a call, so that earlier calls do not excuse its accesses.
    separated: u8,
}

impl Style {
    fn new(rng: &mut Rng) -> Self {
        let mut types = vec![pick(rng, &[Type::I32, Type::I32, Type::I64, Type::I8])];
        for _ in 0..rng.u8(..4) {
            types.push(pick(rng, &Type::DATA));
        }
        let weights = statements::KINDS.iter().map(|(weight, _)| weight * pick(rng, &[0, 1, 1, 3]) + weight / 10);
        Style {
            types,
            weights: weights.collect(),
            tbaa: pick(rng, &[0, 50, 100]),
            scopes: pick(rng, &[0, 0, 0, 70]),
            ordered: pick(rng, &[0, 0, 0, 0, 10]),
            misaligned: pick(rng, &[0, 0, 25]),
            noise: pick(rng, &[5, 20, 50]),
            separated: pick(rng, &[0, 100, 100]),
        }
    }
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// Data, of which the last may be constant, and then a table of pointers.
fn globals(rng: &mut Rng) -> Vec<Global> {
    let count = rng.usize(2..=3);
    let mapped = pick(rng, &[None, Some(0), Some(0), Some(1)]);
    let data = |index| {
        let ty = pick(rng, &[Type::I8, Type::I32, Type::I64, Type::I64, Type::F32]);
        let mask = pick(rng, &[0, 7, u128::MAX, u128::MAX]) & ty.mask();
        Global {
            linkage: pick(rng, &["", "", "internal ", "weak "]),
            constant: index == 2 && rng.bool(),
            mapped_align: (mapped == Some(index)).then(|| pick(rng, &[4, 8, 8, 16])),
            contents: Contents::Data(ty, (0..GLOBAL_SIZE / ty.size()).map(|_| rng.u128(..) & mask).collect()),
        }
    };
    let mut globals: Vec<_> = (0..count).map(data).collect();
    let targets = (0..TABLE_LENGTH).map(|_| (rng.usize(..2), 4 * rng.i64(0..4))).collect();
    globals.push(Global {
        linkage: pick(rng, &["", "internal "]),
        constant: false,
        mapped_align: None,
        contents: Contents::Pointers(targets),
    });
    globals
}

/// A function with no body yet.
fn signature(rng: &mut Rng, index: usize) -> Function {
    let is_callee = index >= FIRST_CALLEE;
    let promises = |rng: &mut Rng| {
        Promises(Cell::new(pick(rng, &[0, u16::MAX, u16::MAX]) & (rng.u16(..) | rng.u16(..) | rng.u16(..))))
    };
    let count = if is_callee { rng.u8(1..=3) } else { 0 };
    let param = |position| Param {
        passing: match rng.u8(..10) {
            0 => Passing::ByValue,
            1 | 2 if position == 0 => Passing::Result { sret: rng.bool(), dead_on_unwind: rng.bool() },
            _ => Passing::Plain,
        },
        promises: promises(rng),
        dereferenceable: Cell::new(pick(rng, &[0, 8, GLOBAL_SIZE])),
        align: Cell::new(pick(rng, &[1, 16, 16])),
    };
    let params: Vec<_> = (0..count).map(param).collect();
    let mut vars = vec![Type::I64; FIRST_PARAM];
    vars.resize(FIRST_PARAM + params.len() + 1, Type::Ptr);
    let has_sret = params.iter().any(|param| matches!(param.passing, Passing::Result { sret: true, .. }));
    // A `writable` parameter needs this even in a function that never runs.
    let effects: [Effect; 3] = Default::default();
    if params.iter().any(|param| matches!(param.passing, Passing::Result { .. })) {
        effects[ARGUMENT_MEMORY].set(READ | WRITE);
    }
    let pointer = Returns::Pointer(rng.usize(FIRST_PARAM..vars.len()));
    Function {
        linkage: if is_callee { pick(rng, &["", "", "internal ", "internal ", "weak ", "weak_odr "]) } else { "" },
        params,
        returns: match is_callee && !has_sret {
            true => pick(rng, &[Returns::Nothing, Returns::Sum, Returns::Sum, Returns::Sum, pointer]),
            false => Returns::Nothing,
        },
        vars,
        slots: Vec::new(),
        body: Vec::new(),
        promises: if is_callee { promises(rng) } else { Promises::default() },
        effects,
    }
}

/// Invents the body of one function.
struct Inventor<'a> {
    rng: &'a mut Rng,
    style: &'a Style,
    tree: &'a Tree,
    index: usize,
    function: Function,
    /// The variables that are not parameters, loop counters or the sum.
    assignable: Vec<Var>,
    places: Vec<Place>,
    /// The slots that are likely to be live and initialized here.
    open_slots: Vec<usize>,
    /// The counters of the enclosing loops.
    counters: Vec<Var>,
    depth: usize,
}

/// Statements that have no number yet.
fn block(actions: impl IntoIterator<Item = Action>) -> Block {
    actions.into_iter().map(|action| Statement { id: 0, action, undefined: Cell::new(false) }).collect()
}

impl Inventor<'_> {
    fn function(mut self) -> Function {
        let is_small = self.index > FIRST_CALLEE && self.chance(40);
        let actions = match self.index {
            DUMP => self.dump(),
            _ if is_small => self.small_body(),
            _ => self.body(),
        };
        Function { body: block(actions), ..self.function }
    }

    fn dump(&mut self) -> Vec<Action> {
        let whole = |base| Action::Show(Address::at(base, 0), Cell::new(u64::MAX));
        let mut actions: Vec<_> = (0..self.table()).map(|global| whole(Base::Global(global))).collect();
        let (pointer, entry) = (self.fresh(Type::Ptr), self.table_entry());
        actions.extend([self.load_into(pointer, &entry), whole(Base::Var(pointer))]);
        actions
    }

    fn body(&mut self) -> Vec<Action> {
        let mut actions = Vec::new();
        for _ in 0..self.pick(&[0, 0, 1, 2]) {
            let slot = self.slot();
            actions.extend(self.initialize(Address::at(Base::Slot(slot), 0), self.function.slots[slot].size()));
            self.open_slots.push(slot);
        }
        if self.index != MAIN && self.chance(25) {
            let entry = self.table_entry();
            actions.push(self.store_value(&entry, Operand::Var(FIRST_PARAM)));
        }
        // The first function calls all the others, so that most code runs.
        let mut callees: Vec<_> = match self.index {
            MAIN => (FIRST_CALLEE..self.tree.functions.len()).chain([FIRST_CALLEE]).collect(),
            _ => Vec::new(),
        };
        for _ in 0..self.rng.u8(1..=if self.index == MAIN { 2 } else { 4 }) {
            actions.extend(self.statement());
            actions.extend(callees.pop().into_iter().flat_map(|callee| self.exercise(callee)));
        }
        actions.extend(callees.into_iter().flat_map(|callee| self.exercise(callee)));
        let returns = self.function.returns;
        match returns {
            Returns::Sum => {}
            Returns::Pointer(var) if self.assignable.contains(&var) && self.chance(50) => {
                actions.push(Action::Print);
                actions.extend(self.block_to_publish(var));
            }
            _ if self.index == MAIN || self.chance(30) => actions.push(Action::Print),
            _ => {
                let place = Place { ty: Type::I64, ..self.place() };
                actions.push(self.store_value(&place, Operand::Var(SUM)));
            }
        }
        actions
    }

    /// Calls a function, often with several numbers so that it takes several paths.
    fn exercise(&mut self, callee: usize) -> Vec<Action> {
        let call = |i: &mut Self| {
            let barrier = i.chance(i.style.separated).then_some(Action::Synchronize);
            barrier.into_iter().chain(i.call_to(callee, None)).collect()
        };
        if self.chance(50) { call(self) } else { vec![self.repeat_times(Amount::fixed(4), |i, _| call(i))] }
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        pick(self.rng, choices)
    }

    /// The global that holds pointers.
    fn table(&self) -> usize {
        self.tree.globals.len() - 1
    }
}
