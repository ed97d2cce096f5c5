//! Scalar promotion of a word that a loop accesses at several widths, as it may a union of a register and its halves.
//!
//! ```text
//! loop:                        loop:
//!   %all = load i32, %p          %all = phi [%first, entry], [%new, loop]
//!   store i8 %x, %p      =>      %new = or (and %all, -256), (zext %x)
//!                                store i8 %x, %p
//! ```
//!
//! Sound because nothing else in the loop writes the word. Memory has poison byte by byte, and a register as a whole,
//! so everything that enters the register is frozen first, and the first value is loaded as a vector of bytes.
//! Costs an alias query for each pair of such a word and an access in its loop.

use memopt_cfg::Block;
use memopt_ir::{ModRef, Op, Position, Type, TypeKind, Value};

use super::cells::{self, Cell, Survey};
use crate::analysis::alias::{AliasTags, Location};
use crate::body::{Body, Kept};
use crate::cost;
use crate::cost::profit::Unprofitable;
use crate::facts::effects::accessed;
use crate::legality::coercion::plain_size;
use crate::legality::merge;

/// How many words are tried in one loop. There are no registers for more.
const MOST_WORDS: usize = 8;

/// Why a word stays in memory.
#[derive(Clone, Copy)]
enum Refusal {
    /// This other instruction in the loop may write it.
    Clobbered(Value),
    /// It may not be readable before the loop.
    MayFault,
    Unprofitable(Unprofitable),
}

struct Word {
    cell: Cell,
    preheader: Block,
    /// The alignment of the load before the loop.
    align: u8,
}

pub(super) fn run(body: &mut Body<'_>) {
    if cost::is_optimized_for_size(body) {
        return;
    }
    let mut words = Vec::new();
    for survey in cells::survey(body) {
        let cells: Vec<&Cell> = survey.cells.iter().filter(|cell| is_mixed_word(body, cell)).take(MOST_WORDS).collect();
        let in_other_loops = words.len();
        for cell in cells {
            match plan(body, &survey, cell, words.len() - in_other_loops) {
                Ok(word) if body.permit("words of mixed widths kept in registers", cell.first()) => words.push(word),
                Ok(_) => {}
                Err(refusal) => record(body, cell, refusal),
            }
        }
    }
    // An address may be computed from a load that is about to go, so all the first values are loaded first.
    let loads: Vec<Value> = words.iter().map(|word| load_bytes(body, word)).collect();
    for (word, load) in words.iter().zip(loads) {
        promote(body, word, load);
    }
}

fn record(body: &mut Body<'_>, cell: &Cell, refusal: Refusal) {
    let kept = match refusal {
        Refusal::Clobbered(writer) => Kept::WrittenInLoop(writer),
        Refusal::MayFault => Kept::MayFault,
        Refusal::Unprofitable(Unprofitable::NoRegister) => Kept::NoRegister,
        Refusal::Unprofitable(Unprofitable::TooLittleGain) => return,
    };
    cell.insts().for_each(|inst| body.journal.refuse(inst, kept));
}

/// Whether a cell fits a register, is loaded and stored, and is accessed as numbers, both whole and in parts.
fn is_mixed_word(body: &Body<'_>, cell: &Cell) -> bool {
    let is_number = |ty| {
        matches!(body.types().kind(ty), TypeKind::Int(_) | TypeKind::Float(..))
            && plain_size(body.types(), ty).is_some()
    };
    let register_bits = body.types().layout().index_bits(0).min(u64::BITS);
    cell.ty.is_none()
        && cell.size().is_power_of_two()
        && 8 * cell.size() <= register_bits.into()
        && cell.insts().all(|inst| is_number(accessed(body, inst).1))
        && cell.insts().any(|inst| cell.is_whole(body, inst))
        && cell.insts().any(|inst| !cell.is_whole(body, inst))
        && cell.has_any(body, Op::Load)
        && cell.has_any(body, Op::Store)
}

/// The loop holds `held` other words already.
fn plan(body: &mut Body<'_>, survey: &Survey, cell: &Cell, held: usize) -> Result<Word, Refusal> {
    // A member's tags say nothing of the bytes beside it.
    let location = Location { tags: AliasTags::default(), is_constant: false, ..cell.location };
    if let Some(writer) = survey.first_conflict(body, cell, location, ModRef::WRITE) {
        return Err(Refusal::Clobbered(writer));
    }
    let loads = survey.runs(body, cell.all(body, Op::Load));
    let narrow_stores = survey.runs(body, cell.all(body, Op::Store).filter(|&store| !cell.is_whole(body, store)));
    cost::loops::check_word(body, survey.l, loads, narrow_stores, held).map_err(Refusal::Unprofitable)?;
    let align = survey.readable_alignment(body, cell).ok_or(Refusal::MayFault)?;
    Ok(Word { cell: cell.clone(), preheader: survey.preheader, align })
}

fn load_bytes(body: &mut Body<'_>, word: &Word) -> Value {
    let count = word.cell.size() as u32;
    let bytes = body.types_mut().intern(TypeKind::Vector { element: Type::I8, count, scalable: false });
    word.cell.load(body, word.preheader, bytes, word.align)
}

fn promote(body: &mut Body<'_>, Word { cell, preheader, .. }: &Word, load: Value) {
    let initial = frozen_bits(body, Position::Before(body.terminator(*preheader)), load);
    let word_type = body.ty(initial);
    let mut last_whole = None;
    cell.replace_loads(body, *preheader, initial, |body, member, old| {
        let store = member.inst;
        let position = Position::Before(store);
        let stored = body.operand(store, 0);
        let bits = frozen_bits(body, position, stored);
        if cell.is_whole(body, store) {
            last_whole = (body.ty(stored) == word_type).then_some(store);
            return bits;
        }
        let new = insert_bits(body, position, old, bits, member.offset);
        // The program has just written the other bytes. With one width left, the stores can leave the loop together.
        if let Some(whole) = last_whole.filter(|&whole| body.is_available(whole, store)) {
            let widened = body.insert_copy(position, whole);
            body.set_operand(widened, 0, new);
            merge::speculate(body, widened);
            body.erase(store);
        }
        new
    });
}

/// The value's bits, as an integer that is never poison.
fn frozen_bits(body: &mut Body<'_>, position: Position, value: Value) -> Value {
    let ty = body.ty(value);
    let frozen = if body.op(value) == Op::Int { value } else { body.insert(position, Op::Freeze, ty, &[value]) };
    let bits = body.types().bits(ty).expect("it is a number") as u32;
    let integer = body.types_mut().int(bits);
    if ty == integer { frozen } else { body.insert(position, Op::BitCast, integer, &[frozen]) }
}

/// A word with `part` in place of the bytes at `offset`.
fn insert_bits(body: &mut Body<'_>, position: Position, word: Value, part: Value, offset: u64) -> Value {
    let ty = body.ty(word);
    let [all, own] = [word, part].map(|value| body.types().bits(body.ty(value)).expect("it is an integer"));
    let shift = if body.types().layout().is_big_endian() { all - own - 8 * offset } else { 8 * offset };
    let mask = body.int(ty, !(((1 << own) - 1) << shift));
    let distance = body.int(ty, shift.into());
    let rest = body.insert(position, Op::And, ty, &[word, mask]);
    let wide = body.insert(position, Op::ZExt, ty, &[part]);
    let placed = if shift == 0 { wide } else { body.insert(position, Op::Shl, ty, &[wide, distance]) };
    body.insert(position, Op::Or, ty, &[rest, placed])
}
