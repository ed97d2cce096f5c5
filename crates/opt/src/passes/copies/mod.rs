//! `memcpyopt`: removes copies, and the stack temporaries that they pass through.

mod forward;
mod lifetimes;
mod runs;
mod slots;

use memopt_ir::{MemoryIntrinsic, MetadataKind, Position, Value};

use crate::body::Body;
use crate::legality::control;
use crate::program::Known;

pub(super) fn run(body: &mut Body<'_>) {
    body.commit_flow();
    let (mut bulk, mut filled_blocks) = (Vec::new(), Vec::new());
    for &block in body.dominators.rpo() {
        let mut fills = 0;
        for inst in body.insts(block) {
            if control::is_rewritable_bulk(body.program, body, inst) {
                bulk.push(inst);
            }
            fills += usize::from(runs::repeated_byte(body, inst).is_some());
        }
        filled_blocks.extend((fills > 1).then_some(block));
    }
    let copies = |body: &Body<'_>| -> Vec<Value> {
        bulk.iter().copied().filter(|&inst| matches!(body.known(inst), Known::Copy | Known::Move)).collect()
    };
    slots::share(body, &copies(body));
    forward::simplify(body, &copies(body));
    runs::merge(body, &filled_blocks);
}

/// The number of bytes that a copy or a fill writes, if it is constant.
fn length(body: &Body<'_>, bulk: Value) -> Option<u64> {
    body.as_unsigned(body.operand(bulk, 2))?.try_into().ok()
}

/// The alignment of an address `offset` bytes from one that has `align`. Both are base-two logarithms.
fn align_after(align: u8, offset: u64) -> u8 {
    align.min(offset.trailing_zeros() as u8)
}

/// Adds a copy or a fill before `model`, at its line. It has no alias tags and no `tail` marker.
fn insert_bulk(body: &mut Body<'_>, model: Value, kind: MemoryIntrinsic, operands: [Value; 3], aligns: [u8; 2]) {
    let new = body.insert_memory_intrinsic(Position::Before(model), kind, operands, aligns);
    body.copy_metadata(new, model, |kind| kind == MetadataKind::Dbg);
    body.adopt(new);
}
