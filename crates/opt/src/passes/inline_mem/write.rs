//! Copies and fills in line.

use memopt_ir::{Function, MemoryIntrinsic, Op, Type, Value};

use super::ladder::{self, Builder};

/// One vector register.
const WIDEST_PIECE: u64 = 16;

pub(super) fn copy(f: &mut Function<'_>, call: Value) {
    let (destination, source) = (f.operand(call, 0), f.operand(call, 1));
    let ladder = ladder::build(f, call, WIDEST_PIECE);
    for rung in &ladder.rungs {
        let mut builder = Builder::at_end(f, rung.block, call);
        let pieces = builder.load_pieces(rung, source);
        for (&offset, piece) in rung.offsets.iter().zip(pieces) {
            let address = builder.address(destination, offset);
            let store = builder.insert(Op::Store, Type::VOID, &[piece, address]);
            builder.f.set_align(store, 0);
        }
        builder.jump(ladder.join);
    }
}

/// Each piece is a `memset` of constant length, which the code generator makes one store.
pub(super) fn fill(f: &mut Function<'_>, call: Value) {
    let (destination, byte) = (f.operand(call, 0), f.operand(call, 1));
    let ladder = ladder::build(f, call, WIDEST_PIECE);
    for rung in &ladder.rungs {
        let width = f.int(Type::I64, rung.width.into());
        let mut builder = Builder::at_end(f, rung.block, call);
        for &offset in &rung.offsets {
            let operands = [builder.address(destination, offset), byte, width];
            let piece = builder.f.insert_memory_intrinsic(builder.position, MemoryIntrinsic::Set, operands, [0, 0]);
            builder.locate(piece);
        }
        builder.jump(ladder.join);
    }
}

/// Replaces a `memcpy` with shorter ones, of at most `chunk` bytes each.
pub(super) fn split_copy(f: &mut Function<'_>, call: Value, length: u64, chunk: u64) {
    let (destination, source) = (f.operand(call, 0), f.operand(call, 1));
    let aligns = [0, 1].map(|index| f.argument_attrs(call)[index].align.min(chunk.ilog2() as u8));
    for start in (0..length).step_by(chunk as usize) {
        let offset = f.int(Type::I64, start.into());
        let size = f.int(Type::I64, chunk.min(length - start).into());
        let mut builder = Builder::before(f, call);
        let operands = [builder.address(destination, offset), builder.address(source, offset), size];
        let piece = builder.f.insert_memory_intrinsic(builder.position, MemoryIntrinsic::Copy, operands, aligns);
        builder.locate(piece);
    }
    f.erase(call);
}
