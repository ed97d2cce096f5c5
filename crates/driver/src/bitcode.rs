//! Bitcode in and out, through the `llvm-dis` and `llvm-as` of the LLVM that wrote the module.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

use crate::{process, tools, words};

const MAGIC: &[u8] = b"BC\xC0\xDE";
/// Apple's targets put a header in front, whose third word is the offset of the bitcode.
const WRAPPER_MAGIC: &[u8] = b"\xDE\xC0\x17\x0B";
const SPLIT_UNIT: &str = "bitcode with several modules, as from `-fsplit-lto-unit`, is not supported. Use `memopt cc`";

/// What writing a module as bitcode needs to know of where it came from.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    llvm_version: Option<u32>,
    had_summary: bool,
}

/// The text of a module. Bitcode, known by its magic number, is disassembled, and text loses only a byte-order mark.
pub fn to_text(mut module: Vec<u8>) -> Result<(Vec<u8>, Origin)> {
    if !module.starts_with(MAGIC) && !module.starts_with(WRAPPER_MAGIC) {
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

/// Removes the LTO summary that LLVM prints last, which any change makes stale. Says whether there was one.
pub(crate) fn strip_summary(text: &mut Vec<u8>) -> bool {
    text.rfind("\n^0 = ").map(|start| text.truncate(start)).is_some()
}

/// The version in clang's `!llvm.ident`. Apple's clang has numbers of its own.
fn clang_version(text: &[u8]) -> Option<u32> {
    let (before, after) = text.rsplit_once_str("clang version ")?;
    let vendor = before.rsplit_str("\n").next()?.split_once_str(" = !{!\"")?.1;
    tools::leading_number(after).filter(|_| vendor != b"Apple ")
}

/// The string that opens the identification block, such as `LLVM22.1.8`. See LLVM's "Bitcode File Format".
fn producer(module: &[u8]) -> Option<Vec<u8>> {
    const DEFINE_ABBREV: u32 = 2;
    const UNABBREV_RECORD: u32 = 3;
    const IDENTIFICATION_BLOCK: u32 = 13;
    const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
    /// `[literal, array, char6]`, after the count of operands: three tags, an 8-bit literal and two 3-bit encodings.
    const ABBREV_BITS: usize = 5 + 3 + 8 + 2 * 3;

    let mut bits = Bits::after_magic(module)?;
    let block = bits.enter_block().filter(|block| block.id == IDENTIFICATION_BLOCK)?;
    let id_width = block.id_width;
    if bits.fixed(id_width)? != DEFINE_ABBREV {
        return None;
    }
    bits.position += ABBREV_BITS;
    if bits.fixed(id_width)? == UNABBREV_RECORD {
        let _code = bits.variable(6)?;
        (0..bits.variable(6)?).map(|_| u8::try_from(bits.variable(6)?).ok()).collect()
    } else {
        (0..bits.variable(6)?).map(|_| Some(CHAR6[bits.fixed(6)? as usize])).collect()
    }
}

fn count_modules(file: &[u8]) -> usize {
    const MODULE_BLOCK: u32 = 8;
    let Some(mut bits) = Bits::after_magic(file) else { return 0 };
    let blocks = std::iter::from_fn(|| bits.enter_block().inspect(|block| bits.position = block.end));
    blocks.filter(|block| block.id == MODULE_BLOCK).count()
}

struct Block {
    id: u32,
    /// The bits in the tag of each of its entries.
    id_width: u32,
    end: usize,
}

struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Bits<'a> {
    fn after_magic(file: &'a [u8]) -> Option<Self> {
        let start = match file.strip_prefix(WRAPPER_MAGIC) {
            Some(header) => u32::from_le_bytes(*header.get(4..)?.first_chunk()?) as usize,
            None => 0,
        };
        Some(Self { bytes: file.get(start..)?.strip_prefix(MAGIC)?, position: 0 })
    }

    /// Reads the header of a block at the top level.
    fn enter_block(&mut self) -> Option<Block> {
        const ENTER_SUBBLOCK: u32 = 1;
        self.fixed(2).filter(|&tag| tag == ENTER_SUBBLOCK)?;
        let (id, id_width) = (self.variable(8)?, self.variable(4).filter(|&width| width <= 32)?);
        self.position = self.position.next_multiple_of(32);
        let words = self.fixed(32)? as usize;
        Some(Block { id, id_width, end: self.position.checked_add(words.checked_mul(32)?)? })
    }

    fn fixed(&mut self, width: u32) -> Option<u32> {
        (0..width).try_fold(0, |value, index| {
            let bit = self.bytes.get(self.position / 8)? >> (self.position % 8) & 1;
            self.position += 1;
            Some(value | u32::from(bit) << index)
        })
    }

    /// A number in chunks of `width` bits, whose top bit says that another chunk follows.
    fn variable(&mut self, width: u32) -> Option<u32> {
        let mut value = 0;
        for shift in (0..32).step_by(width as usize - 1) {
            value |= self.fixed(width - 1)? << shift;
            if self.fixed(1)? == 0 {
                return Some(value);
            }
        }
        None
    }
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

    #[test]
    fn damaged_bitcode_has_no_producer_and_no_panic() {
        let bitcode = memopt_testkit::llvm("llvm-as").args(["/dev/null", "-o", "-"]).output().unwrap().stdout;
        assert!(producer(&bitcode).unwrap().starts_with(b"LLVM22."));
        for length in 0..20 {
            assert_eq!(producer(&bitcode[..length]), None);
        }
        for bit in 0..32 * 8 {
            let mut damaged = bitcode.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(producer(&damaged).is_none_or(|name| name.len() < damaged.len() * 2));
        }
    }
}
