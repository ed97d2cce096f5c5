//! Follows the unwind directives through a function, and gives each instruction its identity.
//!
//! One address has one description of the frame. So two instructions are the same only if the frame is described
//! alike at both, which is not a given in blocks that never return or that shrink wrapping left without a frame.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::block::{BlockId, Function};
use crate::instruction::{Instruction, Role, is_promise};
use crate::text::words;

/// What the directives so far say.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Frame {
    /// The register that the frame's address is counted from, unless that is the stack pointer.
    base: Option<String>,
    offset: i64,
    /// Where each register is saved, and the last operands of each directive that is not interpreted.
    rules: BTreeMap<String, String>,
}

/// Far more than there are registers to describe.
const MAX_RULES: usize = 256;

impl Frame {
    /// Applies a directive, and says whether it could.
    fn apply(&mut self, directive: &[&str]) -> Option<()> {
        let base = |register: &str| (!matches!(register, "$rsp" | "$wsp" | "$sp")).then(|| register.to_owned());
        match *directive {
            ["def_cfa", register, offset] => (self.base, self.offset) = (base(register), offset.parse().ok()?),
            ["def_cfa_register", register] => self.base = base(register),
            ["def_cfa_offset", offset] => self.offset = offset.parse().ok()?,
            ["adjust_cfa_offset", change] => self.offset = self.offset.checked_add(change.parse().ok()?)?,
            ["offset", register, offset] => _ = self.rules.insert(register.to_owned(), offset.to_owned()),
            ["restore", register] => _ = self.rules.remove(register),
            // These two depend on the layout, not on the path taken.
            ["remember_state" | "restore_state", ..] | [] => return None,
            [other, ref operands @ ..] => _ = self.rules.insert(other.to_owned(), operands.join(" ")),
        }
        (self.rules.len() <= MAX_RULES).then_some(())
    }
}

/// What two instructions must agree in.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Meaning {
    frame: u32,
    precedes_prologue: bool,
    words: String,
}

/// Numbers distinct values in the order they are first seen.
struct Interner<T>(FxHashMap<T, u32>);

impl<T: Eq + std::hash::Hash + Clone> Interner<T> {
    fn number(&mut self, value: &T) -> u32 {
        self.0.get(value).copied().unwrap_or_else(|| {
            let number = self.0.len() as u32;
            self.0.insert(value.clone(), number);
            number
        })
    }
}

/// The last block in the layout that holds part of the prologue. llc describes the frame correctly only after it.
pub fn prologue_block(function: &Function<'_>) -> Option<BlockId> {
    let in_prologue =
        |instruction: &Instruction<'_>| instruction.role != Role::Movable && instruction.has_flag("frame-setup");
    function.layout().filter(|&block| function[block].code().any(in_prologue)).last()
}

/// Sets `identity` and `may_start_block`, and fixes in place what must not move. Returns `None`, having changed
/// nothing that is printed, if a directive cannot be followed.
pub fn identify_instructions(function: &mut Function<'_>) -> Option<()> {
    let target = function.target;
    let prologue = prologue_block(function);
    let (mut frames, mut meanings) = (Interner(FxHashMap::default()), Interner(FxHashMap::default()));
    let mut entering: Vec<Option<Rc<Frame>>> = vec![None; function.blocks.len()];
    let mut meaning = Meaning::default();
    for id in function.reverse_postorder() {
        let mut frame = entering[id.0].take().unwrap_or_default();
        let block = &mut function.blocks[id.0];
        meaning.frame = frames.number(&frame);
        meaning.precedes_prologue = prologue.is_some_and(|prologue| id < prologue);
        let is_epilogue_directive =
            |it: &Instruction<'_>| it.opcode == "CFI_INSTRUCTION" && it.has_flag("frame-destroy");
        let mut directives_ahead = block.code().filter(|it| is_epilogue_directive(it)).count();
        let (mut after_unknown, mut in_epilogue) = (false, false);
        for instruction in block.instructions.iter_mut().filter(|it| !it.is_annotation()) {
            meaning.words.clear();
            meaning.words.extend(instruction.meaning().flat_map(|word| [word, " "]));
            instruction.identity = meanings.number(&meaning);
            instruction.may_start_block = !after_unknown && (target.splits_epilogues || !in_epilogue);
            after_unknown = matches!(instruction.role, Role::Unknown | Role::BundleEnd);

            if instruction.opcode == "CFI_INSTRUCTION" {
                let directive: Vec<_> =
                    meaning.words.split(' ').skip_while(|&word| word != instruction.opcode).collect();
                let directive = directive.get(1..directive.len() - 1)?;
                Rc::make_mut(&mut frame).apply(directive)?;
                let ends_frame = is_epilogue_directive(instruction);
                if !ends_frame && !matches!(directive[0], "adjust_cfa_offset" | "restore") {
                    instruction.role = Role::Fixed;
                }
                // A directive describes the instruction before it, except for the one that opens an AArch64 epilogue.
                instruction.may_start_block &= ends_frame && !target.splits_epilogues && directive[0] == "def_cfa";
                directives_ahead -= usize::from(ends_frame);
                in_epilogue |= ends_frame;
                in_epilogue &= directives_ahead > 0;
                meaning.frame = frames.number(&frame);
            } else if instruction.role == Role::Fixed && instruction.has_flag("frame-setup") {
                function.has_frame_pointer |= instruction.meaning().take(2).eq([target.frame_pointer, "="]);
            }
        }
        for branch in &mut block.branches {
            let condition = |operation: &str| -> String {
                let kept = words(operation).filter(|word| !is_promise(word) && !word.starts_with("%bb."));
                kept.flat_map(|word| [word, " "]).collect()
            };
            let written = condition(&branch.instruction.operation);
            let inverse = (target.invert)(&branch.instruction.operation).map(|inverse| condition(&inverse));
            let inverse = inverse.filter(|inverse| *inverse < written);
            branch.negated = inverse.is_some();
            meaning.words = inverse.unwrap_or(written);
            branch.instruction.identity = meanings.number(&meaning);
            branch.instruction.may_start_block = !after_unknown;
        }
        for edge in &block.successors {
            entering[edge.target.0].get_or_insert_with(|| frame.clone());
        }
    }
    Some(())
}
