//! Keeps a word that a loop accesses at several widths in one register.
//!
//! Memory has poison byte by byte, and a register as a whole. So everything that enters the register is frozen first,
//! and the first value is loaded as a vector of bytes.

use memopt_ir::{ModRef, Op, Position, Type, TypeKind, Value};

use super::cells::{self, Cell, Survey};
use crate::analysis::alias::{AliasTags, Location};
use crate::analysis::pressure::Class;
use crate::body::{Body, Kept};
use crate::cost;
use crate::facts::effects::accessed;
use crate::legality::coercion::plain_size;
use crate::legality::merge;

/// How many words are tried in one loop. There are no registers for more.
const MOST_WORDS: usize = 8;
/// How many loads must go for each time that the loop is entered.
const LEAST_GAIN: f64 = 2.0;

pub(super) fn run(body: &mut Body<'_>) {
    if cost::is_optimized_for_size(body) {
        return;
    }
    let mut chosen = Vec::new();
    for survey in cells::survey(body) {
        let words: Vec<&Cell> = survey.cells.iter().filter(|cell| is_mixed_word(body, cell)).take(MOST_WORDS).collect();
        let earlier = chosen.len();
        for cell in words {
            match plan(body, &survey, cell, chosen.len() - earlier) {
                Ok(align) if body.permit("words of mixed widths kept in registers", cell.members[0].0) => {
                    chosen.push((survey.preheader, cell.clone(), align));
                }
                Err(Some(reason)) => cell.insts().for_each(|inst| body.journal.refuse(inst, reason)),
                _ => {}
            }
        }
    }
    // An address may be computed from a load that is about to go.
    let loads: Vec<Value> = chosen
        .iter()
        .map(|(preheader, cell, align)| {
            let count = cell.location.size().expect("a cell has a size") as u32;
            let bytes = body.types_mut().intern(TypeKind::Vector { element: Type::I8, count, scalable: false });
            cell.load(body, *preheader, bytes, *align)
        })
        .collect();
    for ((_, cell, _), load) in chosen.iter().zip(loads) {
        promote(body, cell, load);
    }
}

fn is_mixed_word(body: &Body<'_>, cell: &Cell) -> bool {
    let is_number = |ty| {
        matches!(body.types().kind(ty), TypeKind::Int(_) | TypeKind::Float(..))
            && plain_size(body.types(), ty).is_some()
    };
    let word_bytes = u64::from(body.types().layout().index_bits(0) / 8);
    cell.ty.is_none()
        && cell.location.size().is_some_and(|size| size.is_power_of_two() && size <= word_bytes.min(8))
        && cell.insts().all(|inst| is_number(accessed(body, inst).1))
        && [true, false].iter().all(|&is_whole| cell.insts().any(|inst| cell.is_whole(body, inst) == is_whole))
        && [Op::Load, Op::Store].iter().all(|&op| cell.all(body, op).next().is_some())
}

/// The alignment for the first load, if the word can be held beside `held` others.
fn plan(body: &mut Body<'_>, survey: &Survey, cell: &Cell, held: usize) -> Result<u8, Option<Kept>> {
    // A member's tags say nothing of the bytes beside it.
    let location = Location { tags: AliasTags::default(), is_constant: false, ..cell.location };
    if let Some(writer) = survey.rival(body, cell, location, ModRef::WRITE) {
        return Err(Some(Kept::WrittenInLoop(writer)));
    }
    let saved = survey.runs(body, cell.all(body, Op::Load));
    let merges = survey.runs(body, cell.all(body, Op::Store).filter(|&store| !cell.is_whole(body, store)));
    if saved < LEAST_GAIN || saved < 0.99 * merges {
        return Err(None);
    }
    if body.pressure().spare_in_loop(survey.l, Class::General) <= held as i32 {
        return Err(Some(Kept::NoRegister));
    }
    survey.readable_alignment(body, cell).ok_or(Some(Kept::MayFault))
}

fn promote(body: &mut Body<'_>, cell: &Cell, load: Value) {
    let (size, preheader) = (cell.location.size().expect("a cell has a size"), body.block_of(load));
    let word = body.types_mut().int(8 * size as u32);
    let initial = frozen_bits(body, Position::Before(body.terminator(preheader)), load);
    let mut last_whole = None;
    cell.hold(body, (preheader, initial), |body, store, offset, old| {
        let (position, stored) = (Position::Before(store), body.operand(store, 0));
        let bits = frozen_bits(body, position, stored);
        if cell.is_whole(body, store) {
            last_whole = (body.ty(stored) == word).then_some(store);
            return bits;
        }
        let new = insert_bits(body, position, old, bits, offset);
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
    let (mask, distance) = (body.int(ty, !(((1 << own) - 1) << shift)), body.int(ty, shift.into()));
    let rest = body.insert(position, Op::And, ty, &[word, mask]);
    let wide = body.insert(position, Op::ZExt, ty, &[part]);
    let placed = if shift == 0 { wide } else { body.insert(position, Op::Shl, ty, &[wide, distance]) };
    body.insert(position, Op::Or, ty, &[rest, placed])
}
