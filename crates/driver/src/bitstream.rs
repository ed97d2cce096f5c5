//! The few facts that memopt reads from bitcode without LLVM's help. See LLVM's "Bitcode File Format".

const MAGIC: &[u8] = b"BC\xC0\xDE";
/// Apple's targets put a header in front, whose third word is the offset of the bitcode.
const WRAPPER_MAGIC: &[u8] = b"\xDE\xC0\x17\x0B";

const END_BLOCK: u64 = 0;
const ENTER_SUBBLOCK: u64 = 1;
const DEFINE_ABBREV: u64 = 2;
const UNABBREV_RECORD: u64 = 3;
const FIRST_ABBREV: u64 = 4;

const MODULE_BLOCK: u64 = 8;
const IDENTIFICATION_BLOCK: u64 = 13;
const THIN_SUMMARY_BLOCK: u64 = 20;
const STRING_TABLE_BLOCK: u64 = 23;
const FULL_SUMMARY_BLOCK: u64 = 24;
const SYMBOL_TABLE_BLOCK: u64 = 25;
const TRIPLE_RECORD: u64 = 2;

pub fn is_bitcode(file: &[u8]) -> bool {
    file.starts_with(MAGIC) || file.starts_with(WRAPPER_MAGIC)
}

/// The string that opens the identification block, such as `LLVM22.1.8`.
pub fn producer(file: &[u8]) -> Option<Vec<u8>> {
    let mut bits = Bits::after_magic(file)?;
    let block = bits.top_level_block().filter(|block| block.id == IDENTIFICATION_BLOCK)?;
    match bits.entry(&block, &mut Vec::new())? {
        Entry::Record(fields) => text(fields.get(1..)?),
        _ => None,
    }
}

pub fn count_modules(file: &[u8]) -> usize {
    let Some(mut bits) = Bits::after_magic(file) else { return 0 };
    let blocks = std::iter::from_fn(|| bits.top_level_block().inspect(|block| bits.position = block.end));
    blocks.filter(|block| block.id == MODULE_BLOCK).count()
}

pub struct Symbol<'a> {
    pub name: &'a [u8],
    pub is_defined: bool,
}

/// The global symbols that the file defines or refers to, from the table that LLVM writes for linkers.
pub fn global_symbols(file: &[u8]) -> Option<impl Iterator<Item = Symbol<'_>>> {
    // The table is made of words. Its header has a version and three other ranges before that of the symbols.
    const SYMBOLS_WORD: usize = 7;
    // A symbol has the range of its name, that of its name in the IR, a comdat and flags.
    const SYMBOL_SIZE: usize = 6 * 4;
    const FLAGS_WORD: usize = 5;
    const UNDEFINED: usize = 1 << 3;
    const GLOBAL: usize = 1 << 10;

    let word = |bytes: &[u8], index: usize| Some(u32::from_le_bytes(*bytes.get(index * 4..)?.first_chunk()?) as usize);
    let table = blob(file, SYMBOL_TABLE_BLOCK)?;
    let strings = blob(file, STRING_TABLE_BLOCK)?;
    let symbols = table.get(word(table, SYMBOLS_WORD)?..)?.chunks_exact(SYMBOL_SIZE);
    Some(symbols.take(word(table, SYMBOLS_WORD + 1)?).filter_map(move |symbol| {
        let name = strings.get(word(symbol, 0)?..)?.get(..word(symbol, 1)?)?;
        let flags = word(symbol, FLAGS_WORD)?;
        (flags & GLOBAL != 0).then_some(Symbol { name, is_defined: flags & UNDEFINED == 0 })
    }))
}

/// The contents of a top-level block that has one abbreviation, of a code and a blob, and one record.
fn blob(file: &[u8], id: u64) -> Option<&[u8]> {
    let mut bits = Bits::after_magic(file)?;
    let block = bits.find_top_level_block(id)?;
    bits.fixed(block.tag_width).filter(|&tag| tag == DEFINE_ABBREV)?;
    bits.variable(5).filter(|&count| count == 2)?;
    let [Encoding::Literal(_), Encoding::Blob] = [bits.encoding()?, bits.encoding()?] else { return None };
    bits.fixed(block.tag_width).filter(|&tag| tag == FIRST_ABBREV)?;
    let length = usize::try_from(bits.variable(6)?).ok()?;
    file.get(bits.position.next_multiple_of(32) / 8..)?.get(..length)
}

/// The summary of a module, which tells a linker what kind of LTO it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Summary {
    /// The linker merges the module as it does those of full LTO.
    Absent,
    Full(FullSummary),
    Thin,
}

/// Where in its file the summary's block has its ID, in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FullSummary(usize);

impl FullSummary {
    /// Makes a linker take the module for one of ThinLTO's. The two summaries differ only in the ID of their block.
    pub fn make_thin(self, file: &mut [u8]) {
        let changed = FULL_SUMMARY_BLOCK ^ THIN_SUMMARY_BLOCK;
        for bit in (0..8).filter(|bit| changed >> bit & 1 == 1) {
            let position = self.0 + bit;
            file[position / 8] ^= 1 << (position % 8);
        }
    }
}

/// What a link needs to know of a file's first module.
#[derive(Debug)]
pub struct Outline {
    pub triple: String,
    pub summary: Summary,
}

pub fn outline(file: &[u8]) -> Option<Outline> {
    let mut bits = Bits::after_magic(file)?;
    let module = bits.find_top_level_block(MODULE_BLOCK)?;
    let mut outline = Outline { triple: String::new(), summary: Summary::Absent };
    let mut abbreviations = Vec::new();
    loop {
        match bits.entry(&module, &mut abbreviations)? {
            Entry::End => return Some(outline),
            Entry::Record(fields) if fields.first() == Some(&TRIPLE_RECORD) => {
                outline.triple = String::from_utf8(text(&fields[1..])?).ok()?;
            }
            Entry::Block(block) if block.id == THIN_SUMMARY_BLOCK => outline.summary = Summary::Thin,
            Entry::Block(block) if block.id == FULL_SUMMARY_BLOCK => {
                outline.summary = Summary::Full(FullSummary(block.id_position));
            }
            _ => {}
        }
    }
}

fn text(fields: &[u64]) -> Option<Vec<u8>> {
    fields.iter().map(|&field| u8::try_from(field).ok()).collect()
}

struct Block {
    id: u64,
    id_position: usize,
    /// The bits in the tag of each of its entries.
    tag_width: u64,
    end: usize,
}

enum Entry {
    End,
    /// Its contents are skipped.
    Block(Block),
    /// Its code, and then its operands.
    Record(Vec<u64>),
}

/// How an abbreviation encodes one field.
#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(u64),
    Variable(u64),
    /// The next encoding is that of the elements.
    Array,
    Char6,
    Blob,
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
        file.get(start..)?.starts_with(MAGIC).then_some(Self { bytes: file, position: (start + MAGIC.len()) * 8 })
    }

    fn top_level_block(&mut self) -> Option<Block> {
        self.fixed(2).filter(|&tag| tag == ENTER_SUBBLOCK)?;
        self.block_header()
    }

    fn find_top_level_block(&mut self, id: u64) -> Option<Block> {
        loop {
            let block = self.top_level_block()?;
            if block.id == id {
                return Some(block);
            }
            self.position = block.end;
        }
    }

    fn block_header(&mut self) -> Option<Block> {
        let id_position = self.position;
        let id = self.variable(8)?;
        let tag_width = self.variable(4)?;
        self.position = self.position.next_multiple_of(32);
        let words = self.fixed(32)? as usize;
        Some(Block { id, id_position, tag_width, end: self.position.checked_add(words.checked_mul(32)?)? })
    }

    /// The next entry of `block` that is not the definition of an abbreviation.
    fn entry(&mut self, block: &Block, abbreviations: &mut Vec<Vec<Encoding>>) -> Option<Entry> {
        loop {
            match self.fixed(block.tag_width)? {
                END_BLOCK => return Some(Entry::End),
                ENTER_SUBBLOCK => {
                    let inner = self.block_header()?;
                    self.position = inner.end;
                    return Some(Entry::Block(inner));
                }
                DEFINE_ABBREV => {
                    let count = self.variable(5)?;
                    abbreviations.push((0..count).map(|_| self.encoding()).collect::<Option<_>>()?);
                }
                UNABBREV_RECORD => {
                    let mut fields = vec![self.variable(6)?];
                    self.array(Encoding::Variable(6), &mut fields)?;
                    return Some(Entry::Record(fields));
                }
                tag => return self.record(abbreviations.get((tag - FIRST_ABBREV) as usize)?).map(Entry::Record),
            }
        }
    }

    fn encoding(&mut self) -> Option<Encoding> {
        if self.fixed(1)? == 1 {
            return self.variable(8).map(Encoding::Literal);
        }
        match self.fixed(3)? {
            1 => self.variable(5).map(Encoding::Fixed),
            2 => self.variable(5).map(Encoding::Variable),
            3 => Some(Encoding::Array),
            4 => Some(Encoding::Char6),
            5 => Some(Encoding::Blob),
            _ => None,
        }
    }

    fn record(&mut self, abbreviation: &[Encoding]) -> Option<Vec<u64>> {
        let mut fields = Vec::new();
        let mut encodings = abbreviation.iter().copied();
        while let Some(encoding) = encodings.next() {
            match encoding {
                Encoding::Array => self.array(encodings.next()?, &mut fields)?,
                _ => fields.push(self.field(encoding)?),
            }
        }
        Some(fields)
    }

    fn array(&mut self, element: Encoding, fields: &mut Vec<u64>) -> Option<()> {
        // Elements may take no bits, and a damaged length must not exhaust memory.
        let length = self.variable(6).filter(|&length| length <= self.bytes.len() as u64 * 8)?;
        for _ in 0..length {
            fields.push(self.field(element)?);
        }
        Some(())
    }

    fn field(&mut self, encoding: Encoding) -> Option<u64> {
        const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match encoding {
            Encoding::Literal(value) => Some(value),
            Encoding::Fixed(width) => self.fixed(width),
            Encoding::Variable(width) => self.variable(width),
            Encoding::Char6 => Some(CHAR6[self.fixed(6)? as usize].into()),
            Encoding::Array | Encoding::Blob => None,
        }
    }

    fn fixed(&mut self, width: u64) -> Option<u64> {
        (0..u32::try_from(width).ok()?).try_fold(0, |value, index| {
            let bit = self.bytes.get(self.position / 8)? >> (self.position % 8) & 1;
            self.position += 1;
            Some(value | u64::from(bit).checked_shl(index)?)
        })
    }

    /// A number in chunks of `width` bits, whose top bit says that another chunk follows.
    fn variable(&mut self, width: u64) -> Option<u64> {
        let payload = width.checked_sub(1).filter(|&payload| payload > 0)?;
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(payload as usize) {
            value |= self.fixed(payload)? << shift;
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

    fn compiled(flag: &str) -> Vec<u8> {
        let flags = [flag, "--target=aarch64-unknown-linux-gnu", "-c", "-xc", "/dev/null", "-o", "-"];
        memopt_testkit::llvm("clang").args(flags).output().unwrap().stdout
    }

    #[test]
    fn a_full_summary_is_found_and_can_be_made_thin() {
        assert_eq!(outline(&compiled("-emit-llvm")).unwrap().summary, Summary::Absent);
        assert_eq!(outline(&compiled("-flto=thin")).unwrap().summary, Summary::Thin);
        let mut file = compiled("-flto");
        let Outline { triple, summary: Summary::Full(summary) } = outline(&file).unwrap() else { panic!("not full") };
        assert_eq!(triple, "aarch64-unknown-linux-gnu");
        summary.make_thin(&mut file);
        assert_eq!(outline(&file).unwrap().summary, Summary::Thin);
    }

    #[test]
    fn damaged_bitcode_has_no_producer_and_no_panic() {
        let bitcode = compiled("-flto");
        assert!(producer(&bitcode).unwrap().starts_with(b"LLVM22."));
        for length in 0..20 {
            assert_eq!(producer(&bitcode[..length]), None);
        }
        for bit in 0..bitcode.len() * 8 {
            let mut damaged = bitcode.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(producer(&damaged).is_none_or(|name| name.len() <= damaged.len() * 8));
            assert!(global_symbols(&damaged).is_none_or(|symbols| symbols.count() <= damaged.len()));
            assert!(outline(&damaged).is_none_or(|outline| outline.triple.len() <= damaged.len() * 8));
        }
    }
}
