//! Bitcode in and out, through the `llvm-dis` and `llvm-as` of the LLVM that wrote the module.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

use crate::bitstream::{count_modules, is_bitcode, producer};
use crate::{process, tools, words};

const SPLIT_UNIT: &str = "bitcode with several modules, as from `-fsplit-lto-unit`, is not supported. Use `memopt cc`";

/// What writing a module as bitcode needs to know of where it came from.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    llvm_version: Option<u32>,
    had_summary: bool,
}

/// The text of a module. Bitcode, known by its magic number, is disassembled, and text loses only a byte-order mark.
pub fn to_text(mut module: Vec<u8>) -> Result<(Vec<u8>, Origin)> {
    if !is_bitcode(&module) {
        module.drain(..module.len() - words::without_byte_order_mark(&module).len());
        return Ok((module, Origin { llvm_version: None, had_summary: false }));
    }
    // `llvm-dis` would write each to a file of its own, and print nothing.
    ensure!(count_modules(&module) <= 1, SPLIT_UNIT);
    let llvm_version = producer(&module).and_then(|name| tools::leading_number(name.strip_prefix(b"LLVM")?));
    let mut text = disassemble(&tool("llvm-dis", llvm_version)?, &module)?;
    let had_summary = strip_summary(&mut text);
    Ok((text, Origin { llvm_version, had_summary }))
}

/// What to write to `path`: bitcode if the name ends in `.bc`, and otherwise the pieces of `text` themselves.
pub fn for_path(path: &Path, text: &[impl AsRef<[u8]>], origin: Origin) -> Result<Option<Vec<u8>>> {
    if path.extension().is_none_or(|extension| extension != "bc") {
        return Ok(None);
    }
    let mut text = bstr::concat(text);
    let version = origin.llvm_version.or_else(|| clang_version(&text));
    let has_summary = strip_summary(&mut text) || origin.had_summary;
    let is_thin = has_summary && !text.contains_str("!\"ThinLTO\", i32 0}");
    let is_split = is_thin && text.contains_str("!\"EnableSplitLTOUnit\", i32 1}") && text.contains_str(" !type !");
    ensure!(!is_split, SPLIT_UNIT);
    // Only `opt` can compute a summary. Its `-thinlto-bc` adds a module flag that clang has already set.
    let (name, flags): (_, &[_]) = match (has_summary, is_thin) {
        (_, true) => ("opt", &["-module-summary", "-module-hash"]),
        (true, _) => ("opt", &["-module-summary"]),
        _ => ("llvm-as", &[]),
    };
    let mut command = Command::new(tool(name, version)?);
    process::read(command.args(flags).args(["-", "-o", "-"]).stdin(process::input(&text)?)).map(Some)
}

fn tool(name: &str, version: Option<u32>) -> Result<PathBuf> {
    version.map_or_else(|| tools::find_newest(name), |version| tools::find(name, version, None))
}

pub(crate) fn disassemble(llvm_dis: &Path, bitcode: &[u8]) -> Result<Vec<u8>> {
    process::read(Command::new(llvm_dis).args(["-", "-o", "-"]).stdin(process::input(bitcode)?))
        .context("cannot read the bitcode")
}

/// What a module calls its source, in LLVM's spelling.
pub fn source_name(text: &[u8]) -> Option<&[u8]> {
    text.split_once_str("source_filename = \"")?.1.split_str("\"").next()
}

/// Removes the LTO summary that LLVM prints last, which any change makes stale. Says whether there was one.
pub(crate) fn strip_summary(text: &mut Vec<u8>) -> bool {
    text.rfind("\n^0 = ").map(|start| text.truncate(start)).is_some()
}

/// Turns the order of the uses of inline assembly into a comment. LLVM prints it, but cannot read it.
pub(crate) fn disable_assembly_use_orders(text: &mut [u8]) {
    let starts: Vec<usize> = text.find_iter("uselistorder ptr asm ").collect();
    for start in starts {
        if text[..start].ends_with(b"\n") || text[..start].ends_with(b"\n  ") {
            text[start] = b';';
        }
    }
}

/// The version in clang's `!llvm.ident`. Apple's clang has numbers of its own.
fn clang_version(text: &[u8]) -> Option<u32> {
    let (before, after) = text.rsplit_once_str("clang version ")?;
    let vendor = before.rsplit_str("\n").next()?.split_once_str(" = !{!\"")?.1;
    tools::leading_number(after).filter(|_| vendor != b"Apple ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_ident_names_the_version_of_clang() {
        assert_eq!(clang_version(b"!5 = !{!\"Debian clang version 19.1.7 (3)\"}\n"), Some(19));
        assert_eq!(clang_version(b"!5 = !{!\"Apple clang version 17.0.0\"}\n"), None);
        assert_eq!(clang_version(b"!0 = !{!\"x\"}\n@s = constant [16 x i8] c\"clang version 3\\00\"\n"), None);
    }
}
