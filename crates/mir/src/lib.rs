//! Merges identical tails in LLVM's machine IR (MIR) without losing memory operands.
//!
//! The input is what `llc -stop-after=block-placement` prints for x86-64 or AArch64. Every value here borrows from
//! that text, and whatever is not edited is copied to the output as it came.
//!
//! This crate is a part of the `memopt` command, and has no public API.

#![doc(hidden)]

mod asm_goto;
mod block;
mod error;
mod frame;
mod instruction;
mod memory;
mod merge;
mod read;
mod target;
mod text;
mod write;

pub use error::Error;

use error::Fault;
use read::Module;

/// The result of [`merge_tails`].
#[derive(Debug)]
pub struct Merged {
    /// The new MIR file.
    pub text: Vec<u8>,
    /// What was done to it.
    pub statistics: Statistics,
}

/// Counts over a whole file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// Machine functions read.
    pub functions: usize,
    /// Functions left alone because they are `optnone` or their control flow or registers are not understood.
    pub functions_skipped: usize,
    /// Copies of a tail that were removed.
    pub tails_merged: usize,
    /// Blocks, instructions and candidates looked at while merging: a deterministic measure of time.
    pub work: usize,
}

/// Merges the identical tails in each function of a MIR file.
///
/// ```
/// let refusal = memopt_mir::merge_tails(b"--- |\n  target triple = \"riscv64\"\n...\n").unwrap_err();
/// assert!(refusal.message.contains("riscv64"));
/// ```
pub fn merge_tails(source: &[u8]) -> Result<Merged, Error> {
    let text = text::decode(source);
    let (mut output, statistics) = merge_module(&text).map_err(|fault| fault.locate(source, &text))?;
    // What could be read before merging can be read after it.
    if output.contains("INLINEASM_BR")
        && let Ok(named) = asm_goto::name_targets(&output)
    {
        output = named;
    }
    Ok(Merged { text: text::encode(output), statistics })
}

fn merge_module(text: &str) -> Result<(String, Statistics), Fault<'_>> {
    let mut statistics = Statistics::default();
    let mut patches = Vec::new();
    if let Some(module) = Module::read(text)? {
        for text in &module.functions {
            let (document, mut function) = read::function(text, &module)?;
            let merged_before = statistics.tails_merged;
            statistics.functions += 1;
            if function.editable {
                merge::run(&mut function, &mut statistics);
            } else {
                statistics.functions_skipped += 1;
            }
            write::function(&document, &function, statistics.tails_merged > merged_before, &mut patches);
        }
    }
    Ok((text::apply(text, patches), statistics))
}
