//! `memcmp` and `bcmp` in line, on a little-endian target.
//!
//! Each rung gathers a word from either side. The lowest byte in which the words differ is the first in which the
//! memory does.

use memopt_ir::{CallSite, Function, Header, Op, Predicate, Symbol, Type, Value};

use super::ladder::{self, Builder, Rung};

const WORD_BYTES: u64 = 8;

pub(super) fn inline(f: &mut Function<'_>, call: Value) {
    let sides = [f.operand(call, 0), f.operand(call, 1)];
    let is_equality = f.users(call).all(|user| is_test_for_zero(f, user));
    let ladder = ladder::build(f, call, WORD_BYTES);

    let gathered = f.add_block(ladder.library);
    let (mut lefts, mut rights) = (Vec::new(), Vec::new());
    for rung in &ladder.rungs {
        // The second of two words is read only if the first are equal. Near the end of a page, glibc stops there too.
        let parts = rung.offsets.chunks((WORD_BYTES / rung.width) as usize);
        let mut block = rung.block;
        for (parts_left, offsets) in (0..parts.len()).rev().zip(parts) {
            let next = (parts_left > 0).then(|| f.add_block(block));
            let part = Rung { block, width: rung.width, offsets: offsets.to_vec() };
            let mut builder = Builder::at_end(f, block, call);
            let [left, right] = sides.map(|base| word(&mut builder, &part, base));
            lefts.push((left, block));
            rights.push((right, block));
            let Some(next) = next else {
                builder.jump(gathered);
                break;
            };
            let differs = builder.compare(Predicate::NE, left, right);
            builder.branch(Some(differs), &[gathered, next]);
            block = next;
        }
    }

    let [left, right] = [lefts, rights].map(|inputs| f.insert_phi(gathered, Type::I64, &inputs));
    let mut builder = Builder::at_end(f, gathered, call);
    let answer = if is_equality {
        let differs = builder.compare(Predicate::NE, left, right);
        builder.insert(Op::ZExt, Type::I32, &[differs])
    } else {
        first_difference(&mut builder, left, right)
    };
    builder.jump(ladder.join);

    let result = f.insert_phi(ladder.join, Type::I32, &[]);
    f.replace_uses(call, result);
    f.set_incoming(result, &[(answer, gathered), (call, ladder.library)]);
}

fn is_test_for_zero(f: &Function<'_>, inst: Value) -> bool {
    f.op(inst) == Op::ICmp
        && matches!(f.predicate(inst), Predicate::EQ | Predicate::NE)
        && f.as_unsigned(f.operand(inst, 1)) == Some(0)
}

fn word(builder: &mut Builder<'_, '_>, part: &Rung, base: Value) -> Value {
    let pieces = builder.load_pieces(part, base);
    if part.width == WORD_BYTES { pieces[0] } else { concatenate(builder, &pieces, part.width) }
}

/// One word that has the pieces in order, from its lowest byte on.
fn concatenate(builder: &mut Builder<'_, '_>, pieces: &[Value], width: u64) -> Value {
    let mut word = builder.insert(Op::ZExt, Type::I64, &pieces[..1]);
    for (index, &piece) in pieces.iter().enumerate().skip(1) {
        let wide = builder.insert(Op::ZExt, Type::I64, &[piece]);
        let shifted = builder.with_constant(Op::Shl, wide, 8 * width * index as u64);
        word = builder.binary(Op::Or, word, shifted);
    }
    word
}

/// The difference of the lowest bytes that differ, or else of the highest, which is zero.
fn first_difference(builder: &mut Builder<'_, '_>, left: Value, right: Value) -> Value {
    let different_bits = builder.binary(Op::Xor, left, right);
    let never_zero = builder.with_constant(Op::Or, different_bits, 1 << 63);
    let cttz = Header::new(Symbol::new("llvm.cttz.i64"), Type::I64, [Type::I64, Type::I1]);
    let cttz = builder.f.declare(&cttz).expect("no local global has an intrinsic's name");
    let zero_is_poison = builder.f.bool(true);
    let first_bit =
        builder.f.insert_call(builder.position, CallSite::new(cttz, Type::I64, &[never_zero, zero_is_poison]));
    builder.locate(first_bit);
    let shift = builder.with_constant(Op::And, first_bit, 56);
    let [left, right] = [left, right].map(|word| {
        let shifted = builder.binary(Op::LShr, word, shift);
        let narrow = builder.insert(Op::Trunc, Type::I32, &[shifted]);
        builder.with_constant(Op::And, narrow, 0xff)
    });
    builder.binary(Op::Sub, left, right)
}
