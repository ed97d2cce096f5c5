//! The target's data layout string.

/// Sizes, alignments and byte order on the target. Sizes and alignments are in bytes.
#[derive(Clone, Debug)]
pub struct DataLayout {
    big_endian: bool,
    pointers: Vec<PointerLayout>,
    /// Bit widths with their alignments, sorted.
    integers: Vec<(u64, Alignment)>,
    floats: Vec<(u64, Alignment)>,
    vectors: Vec<(u64, Alignment)>,
    pub(crate) aggregate_align: Alignment,
    non_integral: Vec<u32>,
    has_external_state: bool,
    pub(crate) program_space: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Alignment {
    pub abi: u64,
    /// That of an alloca that states none.
    pub preferred: u64,
}

const fn exactly(bytes: u64) -> Alignment {
    Alignment { abi: bytes, preferred: bytes }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct PointerLayout {
    space: u32,
    pub bits: u64,
    pub align: Alignment,
    pub index_bits: u32,
}

impl Default for DataLayout {
    fn default() -> Self {
        Self {
            big_endian: false,
            pointers: vec![PointerLayout { space: 0, bits: 64, align: exactly(8), index_bits: 64 }],
            integers: vec![
                (8, exactly(1)),
                (16, exactly(2)),
                (32, exactly(4)),
                (64, Alignment { abi: 4, preferred: 8 }),
            ],
            floats: [16, 32, 64, 128].map(|bits| (bits, exactly(bits / 8))).into(),
            vectors: [64, 128].map(|bits| (bits, exactly(bits / 8))).into(),
            aggregate_align: Alignment { abi: 1, preferred: 8 },
            non_integral: Vec::new(),
            has_external_state: false,
            program_space: 0,
        }
    }
}

impl DataLayout {
    /// The error is the part that makes no sense.
    pub(crate) fn parse(text: &str) -> Result<Self, &str> {
        let mut layout = Self::default();
        for part in text.split('-').filter(|part| !part.is_empty()) {
            layout.apply(part).ok_or(part)?;
        }
        Ok(layout)
    }

    /// The layout of a file that states none. As in LLVM it follows from the triple, but only common ones are known.
    pub(crate) fn implied_by(triple: &[u8]) -> Option<Self> {
        let triple = str::from_utf8(triple).ok()?;
        let text = match triple.split('-').next()? {
            "" => "",
            _ if triple.ends_with("x32") || triple.ends_with("ilp32") => return None,
            "aarch64" | "arm64" if !triple.contains("apple") && !triple.contains("windows") => {
                "p270:32:32-p271:32:32-i8:8:32-i16:16:32-i64:64-i128:128"
            }
            "x86_64" | "aarch64" | "arm64" => "p270:32:32-p271:32:32-i64:64-i128:128",
            "riscv64" | "loongarch64" | "powerpc64le" => "i64:64-i128:128",
            "powerpc64" => "E-i64:64-i128:128",
            "nvptx64" => "p6:32:32-i64:64-i128:128-i256:256",
            "riscv32" => "p:32:32-i64:64",
            "wasm32" => "p:32:32-p10:8:8-p20:8:8-i64:64-i128:128-ni:1:10:20",
            "i386" | "i686" if triple.contains("linux") => "p:32:32-p272:64:64-i128:128-f64:32:64-f80:32",
            _ => return None,
        };
        Self::parse(text).ok()
    }

    fn apply(&mut self, part: &str) -> Option<()> {
        let (kind, rest) = part.split_at_checked(1)?;
        let numbers = |text: &str| text.split(':').map(|field| field.parse::<u32>().ok()).collect::<Option<Vec<_>>>();
        let bytes = |bits: u32| Some(u64::from(bits / 8)).filter(|bytes| bytes.is_power_of_two());
        let align = |fields: &[u32]| {
            let abi = bytes(*fields.first()?)?;
            Some(Alignment { abi, preferred: fields.get(1).map_or(Some(abi), |&bits| bytes(bits))? })
        };
        match kind {
            "e" | "E" => self.big_endian = kind == "E",
            "P" => self.program_space = address_space(rest)?,
            "n" => match rest.strip_prefix("i:") {
                Some(spaces) => self.non_integral.extend(numbers(spaces)?),
                None => drop(numbers(rest)?),
            },
            "a" => {
                let fields = numbers(rest.split_once(':')?.1)?;
                self.aggregate_align = align(&fields.iter().map(|&bits| bits.max(8)).collect::<Vec<_>>())?;
            }
            "i" | "f" | "v" => {
                let fields = numbers(rest)?;
                let bits = fields[0];
                let table = match kind {
                    "i" => &mut self.integers,
                    "f" => &mut self.floats,
                    _ => &mut self.vectors,
                };
                table.retain(|&(width, _)| width != u64::from(bits));
                table.push((bits.into(), align(&fields[1..])?));
                table.sort_unstable_by_key(|&(width, _)| width);
            }
            "p" => {
                let (head, fields) = rest.split_once(':')?;
                let unflagged = head.trim_start_matches(['u', 'e']);
                let space = address_space(unflagged)?;
                let fields = numbers(fields)?;
                let (bits, align) = (Some(fields[0]).filter(|&bits| bits > 0)?, align(&fields[1..])?);
                let index_bits = Some(fields.get(3).copied().unwrap_or(bits)).filter(|&bits| bits > 0)?;
                if unflagged.len() != head.len() || index_bits != bits {
                    self.non_integral.push(space);
                }
                self.has_external_state |= head.contains('e');
                self.pointers.retain(|pointer| pointer.space != space);
                self.pointers.push(PointerLayout { space, bits: bits.into(), align, index_bits });
                self.pointers.sort_unstable_by_key(|pointer| pointer.space);
            }
            "A" | "G" | "S" | "F" | "m" | "s" => {}
            _ => return None,
        }
        Some(())
    }

    /// Whether the most significant byte has the lowest address.
    pub fn is_big_endian(&self) -> bool {
        self.big_endian
    }

    /// Whether pointers into this address space are nothing but their bits.
    pub fn is_integral(&self, space: u32) -> bool {
        !self.non_integral.contains(&space)
    }

    /// Whether the pointers of some address space have state outside their bits, as CHERI's have a tag.
    pub fn has_external_state(&self) -> bool {
        self.has_external_state
    }

    /// The width of offsets from pointers into this address space.
    #[inline]
    pub fn index_bits(&self, space: u32) -> u32 {
        self.pointer(space).index_bits
    }

    #[inline]
    pub(crate) fn pointer(&self, space: u32) -> &PointerLayout {
        self.pointers.iter().find(|pointer| pointer.space == space).unwrap_or(&self.pointers[0])
    }

    pub(crate) fn integer_align(&self, bits: u64) -> Alignment {
        let wide_enough = self.integers.iter().find(|&&(width, _)| width >= bits);
        wide_enough.or(self.integers.last()).map_or(exactly(1), |&(_, align)| align)
    }

    pub(crate) fn float_align(&self, bits: u64) -> Alignment {
        exact_or_natural(&self.floats, bits)
    }

    pub(crate) fn vector_align(&self, bits: u64) -> Alignment {
        exact_or_natural(&self.vectors, bits)
    }
}

/// An optional number, then an optional name in parentheses.
fn address_space(text: &str) -> Option<u32> {
    match text.split('(').next()? {
        "" => Some(0),
        digits => digits.parse().ok(),
    }
}

fn exact_or_natural(table: &[(u64, Alignment)], bits: u64) -> Alignment {
    let listed = table.iter().find(|&&(width, _)| width == bits);
    listed.map_or_else(|| exactly(bits.div_ceil(8).next_power_of_two()), |&(_, align)| align)
}
