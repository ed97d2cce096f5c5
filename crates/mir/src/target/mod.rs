//! What memopt knows about each target: its registers, its branches, and which instructions may move.

mod aarch64;
mod registers;
mod x86;

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

pub use registers::{RegisterFile, RegisterSet};

/// How an instruction affects control flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// Continues with the next instruction, as calls do too.
    Continues,
    Jump,
    Branch,
    /// A return or a tail call.
    Return,
    IndirectJump,
    /// Continues or leaves the block in a way that cannot be edited: `asm goto`, or a conditional tail call.
    SideExit,
}

pub struct Target {
    pub registers: RegisterFile,
    pub frame_pointer: &'static str,
    /// The opcode of an unconditional jump.
    pub jump: &'static str,
    /// Whether llc can describe the frame in a block that starts halfway through an epilogue.
    pub splits_epilogues: bool,
    /// The branch, given as text, that is taken exactly when this one is not.
    pub invert: fn(&str) -> Option<String>,
    /// An estimate of the bytes that an instruction encodes to, from its opcode and text.
    size: fn(&str, &str) -> u32,
    /// The bytes of a jump and of a conditional branch over a distance.
    pub branch_size: fn(Flow, u32) -> u32,
    /// The flow of the known opcodes that do not simply continue.
    flow: fn(&str) -> Option<Flow>,
    /// Whether an opcode that continues does the same at any address, and names every register it touches.
    is_ordinary: fn(&str) -> bool,
}

static X86: LazyLock<Target> = LazyLock::new(x86::target);
static AARCH64: LazyLock<Target> = LazyLock::new(aarch64::target);

impl Target {
    pub fn for_triple(triple: &str) -> Option<&'static Self> {
        match triple.split('-').next()? {
            "x86_64" | "x86_64h" | "amd64" => Some(&X86),
            "aarch64" | "aarch64_be" | "arm64" => Some(&AARCH64),
            _ => None,
        }
    }

    /// The flow of an opcode, or `None` if it is not understood.
    pub fn classify(&self, opcode: &str) -> Option<Flow> {
        match opcode {
            "COPY" | "KILL" | "IMPLICIT_DEF" | "SUBREG_TO_REG" | "CFI_INSTRUCTION" => Some(Flow::Continues),
            "INLINEASM_BR" => Some(Flow::SideExit),
            _ => (self.flow)(opcode).or_else(|| (self.is_ordinary)(opcode).then_some(Flow::Continues)),
        }
    }

    /// An estimate of the bytes that an instruction encodes to.
    pub fn size(&self, opcode: &str, text: &str) -> u32 {
        match opcode {
            "KILL" | "IMPLICIT_DEF" | "CFI_INSTRUCTION" => 0,
            _ => (self.size)(opcode, text),
        }
    }
}

/// Families of opcodes, named by their leading capitals.
struct Mnemonics {
    stems: FxHashSet<&'static str>,
    /// Letters that LLVM appends to a mnemonic for the widths of its operands.
    width_letters: &'static [char],
}

impl Mnemonics {
    fn new(stems: &'static str, width_letters: &'static [char]) -> Self {
        Self { stems: stems.split_ascii_whitespace().collect(), width_letters }
    }

    fn contains(&self, opcode: &str) -> bool {
        let mut stem = &opcode[..opcode.bytes().take_while(u8::is_ascii_uppercase).take(32).count()];
        while !self.stems.contains(stem) {
            let Some(shorter) = stem.strip_suffix(self.width_letters) else { return false };
            stem = shorter;
        }
        true
    }
}
