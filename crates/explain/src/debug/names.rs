//! Spells an address as the source would, such as `image->rows[y].width`.

mod objects;

use std::cmp::Reverse;

use memopt_ir::{Described, Metadata, Op, Value};
use memopt_opt::inquiry::Case;
use rustc_hash::{FxHashMap, FxHashSet};

use super::types::{Index, Sought, Step};
use super::{Debug, Language, Owner, source_line};
use crate::insts::LoadOrStore;

/// How many loads are followed back to a pointer that has a name.
const LONGEST_PATH: usize = 4;

/// The variables of one function, as the compiler left it.
pub(crate) struct Names<'a, 'm> {
    debug: &'a Debug<'m>,
    language: Language,
    variables: FxHashMap<Value, Vec<Described>>,
}

/// Source text, and the type that it has.
type Typed = (String, Metadata);

/// What an instruction accesses.
pub(crate) struct Accessed {
    pub text: String,
    /// If the access is to a member that the user cannot name, `text` is the object that has it, of this kind.
    pub owner: Option<Owner>,
    ty: Metadata,
}

impl<'a, 'm> Names<'a, 'm> {
    pub fn new(debug: &'a Debug<'m>, case: &Case<'m>) -> Self {
        let mut variables: FxHashMap<_, Vec<Described>> = FxHashMap::default();
        let mut seen = FxHashSet::default();
        let language = debug.language(case.original().id());
        let mut is_written = FxHashMap::default();
        for described in case.original().described_variables() {
            let Described { value, variable, .. } = described;
            let is_made_up = || language == Language::Rust && is_hidden_iterator(debug, variable);
            if seen.insert((value, variable)) && *is_written.entry(variable).or_insert_with(|| !is_made_up()) {
                variables.entry(described.value).or_default().push(described);
            }
        }
        Self { debug, language, variables }
    }

    /// The name of a parameter of the function that `subprogram` describes, and its `DILocalVariable`.
    pub fn parameter(&self, index: usize, subprogram: Option<Metadata>) -> Option<(String, Metadata)> {
        let debug = self.debug;
        let is_it = |described: &&Described| {
            debug.number(described.variable, "arg").is_some() && debug.node(described.variable, "scope") == subprogram
        };
        let variable = self.variables.get(&Value::new(index))?.iter().find(is_it)?.variable;
        Some((debug.text(variable, "name")?, variable))
    }

    /// What a load, a store, a copy or a fill accesses, preferably in the words of the function `subprogram`.
    pub fn accessed(&self, case: &mut Case<'m>, inst: Value, subprogram: Option<Metadata>) -> Option<Accessed> {
        self.access(case, inst, subprogram, LONGEST_PATH)
    }

    fn access(&self, case: &mut Case<'m>, inst: Value, subprogram: Option<Metadata>, depth: usize) -> Option<Accessed> {
        let (f, debug) = (case.original(), self.debug);
        let (pointer, ty) = match LoadOrStore::of(f, inst) {
            Some(access) => (access.address, Some(access.ty)),
            None => (case.kind_of(f, inst).map(|_| f.operand(inst, 0))?, None),
        };
        let size =
            ty.map_or_else(|| u64::try_from(f.as_unsigned(f.operand(inst, 2))?).ok(), |ty| f.types().store_size(ty));
        let is_pointer = ty.is_some_and(|ty| f.types().is_pointer(ty));
        let mut address = case.address(pointer)?;
        // A type is searched from its outermost array in, whichever index the code computes first.
        address.indices.sort_by_key(|&(_, scale)| Reverse(scale.unsigned_abs()));
        let scales: Vec<i64> = address.indices.iter().map(|index| index.1).collect();
        let offset = address.offset.unsigned_abs();
        let mut sought = Sought { offset, size, is_scalar: ty.is_some(), is_pointer, scales: &scales, used: 0 };

        let (mut steps, object) = (Vec::new(), self.object(case, address.base, subprogram));
        let (name, outer, via) = match object {
            Some((name, ty)) if address.offset >= 0 => (name, ty, None),
            _ => {
                let (name, via) = self.pointer(case, address.base, subprogram, depth)?;
                let pointee = debug.pointee(via)?;
                let stride = debug.size_of(pointee).filter(|&size| size > 0)?;
                if address.offset < 0 {
                    sought.offset = address.offset.rem_euclid(i64::try_from(stride).ok()?) as u64;
                }
                match sought.take_element(stride)? {
                    _ if address.offset < 0 => steps.push(Step::Element(Index::Computed)),
                    Step::Element(Index::Constant(0)) => {}
                    element => steps.push(element),
                }
                (name, pointee, Some(via))
            }
        };
        let found = debug.descend(outer, sought, &mut steps)?;
        let index = |position: usize| self.index_name(case, address.indices.get(position)?.0, subprogram);
        let named = steps.iter().rposition(|step| matches!(step, Step::Member(_) | Step::Element(_)));
        let (path, rest) = steps.split_at(named.map_or(0, |last| last + 1));
        let owner = rest.iter().find_map(|step| if let Step::Private(owner) = step { Some(*owner) } else { None });
        // A method call in Rust looks through a reference, and so the user thinks of the object by that name.
        let is_implicit = owner.is_some() && path.is_empty() && self.language == Language::Rust;
        let text = if is_implicit { name } else { self.spell(name, via, path, index) };
        Some(Accessed { text, owner, ty: found })
    }

    fn spell(
        &self,
        mut text: String,
        via: Option<Metadata>,
        steps: &[Step],
        index: impl Fn(usize) -> Option<String>,
    ) -> String {
        let is_reference = |via| self.debug.plain_type(via).is_some_and(|via| self.debug.is_reference(via));
        let mut is_pointer = via.is_some_and(|via| !is_reference(via));
        if steps.is_empty() && is_pointer {
            return format!("*{text}");
        }
        if text.starts_with('*') {
            text = format!("({text})");
        }
        let is_rust = self.language == Language::Rust;
        for step in steps {
            let arrow = if is_pointer && !is_rust { "->" } else { "." };
            text = match step {
                // A container's or a smart pointer's operators lead through its private members.
                Step::Private(_) if is_pointer && !is_rust => format!("(*{text})"),
                Step::Private(_) => text,
                Step::Newtype => format!("{text}.0"),
                Step::Member(name) => format!("{text}{arrow}{name}"),
                Step::Element(Index::Constant(constant)) => format!("{text}[{constant}]"),
                Step::Element(Index::Computed) => format!("{text}[…]"),
                Step::Element(Index::Variable(position)) => {
                    format!("{text}[{}]", index(*position).as_deref().unwrap_or("…"))
                }
            };
            is_pointer = false;
        }
        text
    }

    /// A variable that the value is, or is the address of.
    fn variable(
        &self,
        value: Value,
        is_address: bool,
        subprogram: Option<Metadata>,
    ) -> Option<(String, Metadata, u64)> {
        let debug = self.debug;
        let candidates = self.variables.get(&value)?.iter().filter(|described| described.is_address == is_address);
        // A library's `self` or `__first` means nothing at a line of the user's. `this` has no file of its own.
        let is_known = |described: &&Described| {
            let file =
                debug.file_of(described.variable).or_else(|| debug.file_of(debug.subprogram_of(described.variable)?));
            subprogram.is_none() || !file.is_some_and(|(_, is_library)| is_library)
        };
        let is_elsewhere = |described: &&Described| debug.subprogram_of(described.variable) != subprogram;
        // After a cast, the pointer that it was made from has the same value and the wrong type.
        let is_part = |described: &&Described| !is_address && !debug.is_pointer_variable(described.variable);
        let rank = |described: &&Described| (is_elsewhere(described), is_part(described));
        let Described { variable, offset, .. } = *candidates.filter(is_known).min_by_key(rank)?;
        Some((debug.text(variable, "name")?, debug.node(variable, "type")?, offset))
    }

    /// The variable at this address.
    fn object(&self, case: &Case<'m>, base: Value, subprogram: Option<Metadata>) -> Option<Typed> {
        let (debug, f) = (self.debug, case.original());
        let Some(global) = f.as_global(base) else {
            return self.variable(base, true, subprogram).filter(|found| found.2 == 0).map(|(name, ty, _)| (name, ty));
        };
        let variable = debug.node(debug.module.debug_node(global)?, "var")?;
        Some((debug.text(variable, "name")?, debug.node(variable, "type")?))
    }

    fn pointer(&self, case: &mut Case<'m>, value: Value, subprogram: Option<Metadata>, depth: usize) -> Option<Typed> {
        let named = self.variable(value, false, subprogram).and_then(|(name, ty, offset)| {
            // A slice or a small struct may be in several registers.
            let size = case.original().types().store_size(case.original().ty(value));
            let sought = Sought { offset, size, is_scalar: true, is_pointer: true, scales: &[], used: 0 };
            let mut steps = Vec::new();
            let ty = self.debug.descend(ty, sought, &mut steps)?;
            Some((self.spell(name, None, &steps, |_| None), self.debug.pointee(ty).map(|_| ty)?))
        });
        let is_load = case.original().op(value) == Op::Load;
        named.or_else(|| {
            let loaded = self.access(case, is_load.then_some(value)?, subprogram, depth.checked_sub(1)?)?;
            Some((loaded.text, loaded.ty))
        })
    }

    fn index_name(&self, case: &Case<'m>, index: Value, subprogram: Option<Metadata>) -> Option<String> {
        let f = case.original();
        let narrower = f.op(index).is_cast().then(|| f.operand(index, 0));
        [index]
            .into_iter()
            .chain(narrower)
            .find_map(|value| self.variable(value, false, subprogram))
            .map(|found| found.0)
    }
}

/// Whether this is the `iter` that rustc makes up for a `for` loop. Only the source tells it from one of the user's.
fn is_hidden_iterator(debug: &Debug<'_>, variable: Metadata) -> bool {
    let line = || {
        debug.text(variable, "name").filter(|name| name == "iter" && debug.number(variable, "arg").is_none())?;
        source_line(&debug.declaration(variable)?)
    };
    line().is_some_and(|line| {
        !["let iter", "mut iter", "for iter", "(iter)"].iter().any(|binding| line.contains(binding))
    })
}
