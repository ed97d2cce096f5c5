//! One line of a block: its parts, what makes two the same, and how it prints.

use std::borrow::Cow;
use std::fmt::Write;

use crate::memory::MemoryOperands;
use crate::target::Flow;
use crate::text::{self, Patch, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Understood, and free to become part of a shared tail.
    Movable,
    /// Understood, but stays where it is: part of a prologue.
    Fixed,
    /// Not understood. It stays, and so does the instruction after it, which it may be a prefix of.
    Unknown,
    /// Describes a variable or label, and never influences a decision.
    Debug,
    /// A comment, which LLVM does not count as an instruction.
    Comment,
    /// The brace that closes a bundle.
    BundleEnd,
}

#[derive(Clone)]
pub struct Instruction<'a> {
    /// The line as it was read, until the instruction is edited.
    pub line: Option<&'a str>,
    /// Results, flags, opcode and operands.
    pub operation: Cow<'a, str>,
    pub opcode: &'a str,
    pub debug_number: Option<u32>,
    pub location: Option<Cow<'a, str>>,
    pub memory: MemoryOperands<'a>,
    /// What this call's entry under `callSites` holds, as an index into the header's list.
    pub call_site: Option<usize>,
    pub role: Role,
    pub flow: Flow,
    /// Equal for the instructions of a function that do the same thing in the same frame.
    pub identity: u32,
    /// Whether a block may be split just before this instruction.
    pub may_start_block: bool,
    /// An estimate in bytes.
    pub size: u32,
}

/// Whether a word only promises something, so that it can be dropped without changing what the instruction does.
pub fn is_promise(word: &str) -> bool {
    matches!(word, "killed" | "dead" | "renamable" | "nofpexcept" | "unpredictable" | "noconvergent")
        || matches!(word, "nsw" | "nuw" | "nusw" | "exact" | "disjoint" | "nneg" | "samesign" | "inbounds")
        || matches!(word, "nnan" | "ninf" | "nsz" | "arcp" | "contract" | "afn" | "reassoc" | "lr-split")
}

impl<'a> Instruction<'a> {
    /// An instruction that does nothing yet but print as `operation`.
    pub fn new(operation: impl Into<Cow<'a, str>>, role: Role) -> Self {
        Self {
            line: None,
            operation: operation.into(),
            opcode: "",
            debug_number: None,
            location: None,
            memory: MemoryOperands::default(),
            call_site: None,
            role,
            flow: Flow::Continues,
            identity: 0,
            may_start_block: false,
            size: 0,
        }
    }

    /// Whether this line has no bearing on the code.
    pub fn is_annotation(&self) -> bool {
        matches!(self.role, Role::Debug | Role::Comment)
    }

    /// Whether this line counts toward the offset of a call site.
    pub fn has_offset(&self) -> bool {
        !matches!(self.role, Role::Comment | Role::BundleEnd)
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        words(&self.operation).take_while(|&word| word != self.opcode).any(|word| word == flag)
    }

    /// The words that decide what the instruction does.
    pub fn meaning(&self) -> impl Iterator<Item = &str> {
        words(&self.operation).filter(|word| !is_promise(word))
    }

    /// The numbers that this line gives to a value or refers to one by.
    pub fn debug_numbers(&self) -> impl Iterator<Item = u32> {
        let operands = words(if self.role == Role::Debug { &self.operation } else { "" });
        let mentioned = operands.filter_map(|word| match self.opcode {
            "DBG_PHI" => word.parse().ok(),
            _ => Some(text::leading_number(word.strip_prefix("dbg-instr-ref(")?)?.0),
        });
        mentioned.chain(self.debug_number)
    }

    /// The `%bb.N` operands.
    pub fn block_operands(&self) -> impl Iterator<Item = &str> {
        words(&self.operation).filter(|word| word.starts_with("%bb."))
    }

    /// Drops the promises that `twin`, which has the same meaning, does not make at the same place.
    pub fn keep_common_promises(&mut self, twin: &Self) {
        if self.operation == twin.operation {
            return;
        }
        let theirs: rustc_hash::FxHashSet<_> = promises(&twin.operation).collect();
        let with_space = |word: &'_ str| {
            let start = text::offset_in(&self.operation, word);
            let rest = text::after(&self.operation, word).trim_ascii_start();
            &self.operation[start..self.operation.len() - rest.len()]
        };
        let broken = promises(&self.operation).filter(|promise| !theirs.contains(promise));
        let patches: Vec<Patch<'_>> = broken.map(|(_, word)| (with_space(word), String::new())).collect();
        self.operation = text::apply(&self.operation, patches).into();
    }

    /// Prints everything that follows the operation.
    pub fn write_attachments(&self, output: &mut String) {
        let has_operands = words(&self.operation).last() != Some(self.opcode);
        let mut comma = if has_operands { "," } else { "" };
        if let Some(number) = self.debug_number {
            _ = write!(output, "{comma} debug-instr-number {number}");
            comma = ",";
        }
        if let Some(location) = &self.location {
            _ = write!(output, "{comma} debug-location {location}");
        }
    }
}

/// Each promise, with the number of meaningful words before it.
fn promises(operation: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut place = 0;
    words(operation).filter_map(move |word| {
        place += usize::from(!is_promise(word));
        is_promise(word).then_some((place, word))
    })
}
