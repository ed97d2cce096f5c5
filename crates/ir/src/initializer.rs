//! The initial contents of variables, flattened to bytes when first asked for.

use crate::error::Result;
use crate::read::{Cursor, Literal, MAX_NESTING, literal, read_type, skip_constant};
use crate::span::{Span, unescape};
use crate::{Function, GlobalId, Module, Type, TypeKind, Types, Value};

/// Pieces in order of offset. Bytes between them are zero, or undefined and so may be taken as zero.
#[derive(Debug, Default)]
pub(crate) struct Initializer {
    pieces: Vec<Piece>,
    /// Zero if the text could not be understood.
    size: u64,
}

#[derive(Debug)]
struct Piece {
    start: u64,
    end: u64,
    contents: Contents,
}

#[derive(Debug)]
enum Contents {
    Bytes(Vec<u8>),
    Pointer(Span),
    Unknown,
}

struct Flattener<'m> {
    cursor: Cursor<'m>,
    types: Types<'m>,
    pieces: Vec<Piece>,
}

impl Flattener<'_> {
    fn bytes(&mut self, start: u64, bytes: &[u8]) {
        let end = start + bytes.len() as u64;
        match self.pieces.last_mut() {
            Some(Piece { end: last_end, contents: Contents::Bytes(last), .. }) if *last_end == start => {
                last.extend(bytes);
                *last_end = end;
            }
            _ => self.pieces.push(Piece { start, end, contents: Contents::Bytes(bytes.to_vec()) }),
        }
    }

    fn constant(&mut self, ty: Type, start: u64, depth: usize) -> Result<()> {
        let size = self.types.store_size(ty).ok_or_else(|| self.cursor.expected("a sized type"))?;
        let mut contents = Contents::Unknown;
        match literal(&mut self.cursor, &self.types, ty)? {
            Some(Literal::Bits(bits)) if self.types.bits(ty) == Some(size * 8) => {
                let bytes = &mut bits.to_le_bytes()[..size as usize];
                if self.types.layout().is_big_endian() {
                    bytes.reverse();
                }
                self.bytes(start, bytes);
                return Ok(());
            }
            Some(Literal::Bits(_)) => {}
            Some(_) => return Ok(()),
            None if self.cursor.eat_word("c") => {
                let text = unescape(self.cursor.string()?);
                self.bytes(start, &text[..text.len().min(size as usize)]);
                return Ok(());
            }
            None if matches!(self.cursor.peek(), b'[' | b'{' | b'<') && depth < MAX_NESTING && self.has_members(ty) => {
                return self.members(ty, start, depth);
            }
            None => {
                let text = skip_constant(&mut self.cursor, |cursor| cursor.name().map(drop))?;
                if ty == Type::PTR {
                    contents = Contents::Pointer(text);
                }
            }
        }
        self.pieces.push(Piece { start, end: start + size, contents });
        Ok(())
    }

    fn has_members(&self, ty: Type) -> bool {
        self.types.is_aggregate(ty) || self.types.array_element(ty).is_some()
    }

    fn members(&mut self, ty: Type, start: u64, depth: usize) -> Result<()> {
        let is_packed = matches!(self.types.kind(ty), TypeKind::Struct { packed: true, .. }) && self.cursor.eat(b'<');
        let close = self.cursor.peek().wrapping_add(2);
        self.cursor.eat(self.cursor.peek());
        let (mut index, mut more) = (0, !self.cursor.eat(close));
        while more {
            let member = read_type(&mut self.cursor, &mut self.types)?;
            let offset =
                self.types.member_offset(ty, index).or_else(|| self.types.alloc_size(member)?.checked_mul(index));
            let offset = offset.filter(|&offset| {
                self.types.member(ty, index) == Some(member) && Some(offset) <= self.types.store_size(ty)
            });
            self.constant(member, start + offset.ok_or_else(|| self.cursor.expected("a member"))?, depth + 1)?;
            (index, more) = (index + 1, self.cursor.continues_until(close)?);
        }
        if is_packed { self.cursor.expect(b'>') } else { Ok(()) }
    }
}

impl Module<'_> {
    /// The pieces that overlap a range of a variable. None if the range is not within it.
    fn initial_pieces(&self, id: GlobalId, start: u64, size: u64) -> Option<&[Piece]> {
        let global = self.global(id);
        let initializer = global.initializer.get_or_init(|| {
            let cursor = Cursor::new(self.source, global.body.start as usize);
            let mut flattener = Flattener { cursor, types: self.new_types(), pieces: Vec::new() };
            let is_read = self.is_definitive(id) && flattener.constant(global.ty, 0, 0).is_ok();
            let size = self.types.store_size(global.ty).filter(|_| is_read).unwrap_or(0);
            Box::new(Initializer { pieces: flattener.pieces, size })
        });
        let end = start.checked_add(size).filter(|&end| end <= initializer.size)?;
        let pieces = &initializer.pieces[initializer.pieces.partition_point(|piece| piece.end <= start)..];
        Some(&pieces[..pieces.partition_point(|piece| piece.start < end)])
    }

    /// Fills `out` with a variable's initial bytes from `start` on. None if some are not known.
    pub fn initial_bytes(&self, id: GlobalId, start: u64, out: &mut [u8]) -> Option<()> {
        out.fill(0);
        for piece in self.initial_pieces(id, start, out.len() as u64)? {
            let Contents::Bytes(bytes) = &piece.contents else { return None };
            let (low, high) = (piece.start.max(start), piece.end.min(start + out.len() as u64));
            out.get_mut((low - start) as usize..(high - start) as usize)?
                .copy_from_slice(bytes.get((low - piece.start) as usize..(high - piece.start) as usize)?);
        }
        Some(())
    }
}

impl Function<'_> {
    /// What a load of `ty` from `start` bytes into a variable gives before anything is stored there.
    pub fn initial_value(&mut self, id: GlobalId, start: u64, ty: Type) -> Option<Value> {
        let (module, size) = (self.module, self.types.store_size(ty)?);
        match module.initial_pieces(id, start, size)? {
            [] => self.with_bits(ty, 0),
            [Piece { start: at, contents: Contents::Pointer(text), .. }] if *at == start && ty == Type::PTR => {
                // LLVM forgets the numbers of a function's blocks at its end, so later functions cannot name them.
                module.block_addresses(text.of(module.source)).all(|found| found.0 == self.id).then_some(())?;
                self.read_constant(&mut Cursor::new(module.source, text.start as usize), ty, 0).ok()
            }
            _ => {
                let mut buffer = [0; 16];
                let bytes = buffer.get_mut(..size as usize).filter(|_| self.types.bits(ty) == Some(size * 8))?;
                module.initial_bytes(id, start, bytes)?;
                if self.types.layout().is_big_endian() {
                    bytes.reverse();
                }
                self.with_bits(ty, u128::from_le_bytes(buffer))
            }
        }
    }
}
