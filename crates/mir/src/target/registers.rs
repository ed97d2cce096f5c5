//! Physical registers as lanes of their widest alias, and sets of them.

use rustc_hash::FxHashMap;

const FAMILIES: usize = 96;

/// Some lanes of one family of overlapping registers. A reserved register has none, so it is never live.
#[derive(Clone, Copy)]
pub struct Register {
    family: u8,
    lanes: u8,
    /// The lanes that a write ends the life of.
    overwrites: u8,
}

#[derive(Clone, PartialEq, Eq)]
pub struct RegisterSet([u8; FAMILIES]);

impl Default for RegisterSet {
    fn default() -> Self {
        Self([0; FAMILIES])
    }
}

impl RegisterSet {
    pub fn insert(&mut self, register: Register) {
        self.0[usize::from(register.family)] |= register.lanes;
    }

    pub fn overwrite(&mut self, register: Register) {
        self.0[usize::from(register.family)] &= !register.overwrites;
    }

    pub fn add_all(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(lanes, other)| *lanes |= other);
    }

    pub fn keep_only(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(lanes, other)| *lanes &= other);
    }
}

#[derive(Default)]
pub struct RegisterFile {
    by_name: FxHashMap<String, Register>,
    widest_first: Vec<(String, Register)>,
    families: u8,
    preserved_by_mask: FxHashMap<&'static str, RegisterSet>,
}

impl RegisterFile {
    /// Adds overlapping registers, widest first. A write to any of them also overwrites the `shared` lanes.
    pub(super) fn add_family(&mut self, members: impl IntoIterator<Item = (String, u8)>, shared: u8) {
        for (name, lanes) in members {
            let register = Register { family: self.families, lanes, overwrites: lanes | shared };
            self.by_name.insert(name.clone(), register);
            self.widest_first.push((name, register));
        }
        self.families += 1;
    }

    /// Adds registers of which each contains the next, so that a write to one overwrites them all.
    pub(super) fn add_nested(&mut self, prefixes: &[&str], number: impl std::fmt::Display) {
        let members = prefixes.iter().zip(0..).map(|(prefix, depth)| (format!("{prefix}{number}"), u8::MAX >> depth));
        self.add_family(members, u8::MAX);
    }

    pub(super) fn add_reserved(&mut self, names: &str) {
        let nothing = Register { family: 0, lanes: 0, overwrites: 0 };
        self.by_name.extend(names.split(' ').map(|name| (name.to_owned(), nothing)));
    }

    pub(super) fn add_call_mask(&mut self, mask: &'static str, preserved: &str) {
        let mut set = RegisterSet::default();
        preserved.split(' ').for_each(|name| set.insert(self.by_name[name]));
        self.preserved_by_mask.insert(mask, set);
    }

    /// What survives a call with this register mask.
    pub fn preserved_by(&self, mask: &str) -> Option<&RegisterSet> {
        self.preserved_by_mask.get(mask)
    }

    /// The registers in a word such as `$eax`, `$q0_q1` or `$x0(tied-def 0)`, with `None` for an unknown one.
    pub fn parts(&self, word: &str) -> impl Iterator<Item = Option<Register>> {
        let name = word.trim_start_matches('$');
        let end = name.bytes().position(|byte| byte == b'(' || byte == b':').unwrap_or(name.len());
        name[..end].split(['_']).map(|part| self.by_name.get(part).copied())
    }

    /// Adds the registers in a word to a set, and says whether they are all known.
    pub fn insert(&self, word: &str, set: &mut RegisterSet) -> bool {
        self.parts(word).all(|register| register.map(|register| set.insert(register)).is_some())
    }

    /// The fewest names that cover the set and nothing else.
    pub fn names(&self, set: &RegisterSet) -> impl Iterator<Item = &str> {
        let mut unnamed = set.clone();
        self.widest_first.iter().filter_map(move |(name, register)| {
            let lanes = &mut unnamed.0[usize::from(register.family)];
            (*lanes & register.lanes == register.lanes).then(|| {
                *lanes &= !register.lanes;
                name.as_str()
            })
        })
    }
}
