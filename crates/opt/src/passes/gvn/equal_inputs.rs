//! Replaces a phi whose inputs are separate instructions that compute the same.
//!
//! ```text
//! left:  %a = add i32 %x, 1                                 %a = add i32 %x, 1
//! right: %b = add i32 %x, 1                           =>    br i1 %c, label %left, label %right
//! join:  %v = phi i32 [ %a, %left ], [ %b, %right ]         ; %v is %a
//! ```
//!
//! Sound because the computation cannot trap and its operands exist above the branch. It keeps only the flags that all
//! inputs had. Costs a bounded walk up the inputs of each phi.

use memopt_cfg::Block;
use memopt_ir::{Op, Position, Value};
use smallvec::SmallVec;

use crate::body::Body;
use crate::legality::{merge, speculation};
use crate::passes::numbering::Expression;
use crate::rewrite::dead::DeadWorklist;

/// The most instructions in one input's expression. It bounds the walk, which may meet an operand many times.
const MOST_INSTRUCTIONS: usize = 16;

/// Instructions that compute the same, one for each input of the phi.
type Equals = SmallVec<[Value; 2]>;

pub(super) fn run(body: &mut Body<'_>) {
    let mut worklist = DeadWorklist::default();
    let mut found = Vec::new();
    let phis: Vec<Value> = body.dominators().rpo().iter().flat_map(|&block| body.phis(block)).collect();
    for phi in phis {
        let Some(above) = body.dominators().idom(body.block_of(phi)) else { continue };
        found.clear();
        if !matches!(body.op(body.terminator(above)), Op::Br | Op::Switch)
            || !collect(body, body.operands(phi).into(), above, &mut found, MOST_INSTRUCTIONS)
            || !body.permit("phis of equal computations", phi)
        {
            continue;
        }
        for equals in &found {
            merge_above(body, equals, above, &mut worklist);
        }
        let value = body.operand(phi, 0);
        worklist.replace(body, phi, value);
    }
    worklist.sweep(body);
}

/// Moves the first of the instructions to the end of `above`, where it does the work of the others.
fn merge_above(body: &mut Body<'_>, equals: &[Value], above: Block, worklist: &mut DeadWorklist) {
    // An instruction that is an operand twice is listed twice, and may have been merged already.
    let Some(kept) = body.current(equals[0]) else { return };
    if !body.dominators().dominates(body.block_of(kept), above) {
        body.move_to(kept, Position::Before(body.terminator(above)));
    }
    for &other in &equals[1..] {
        let Some(other) = body.current(other).filter(|&other| other != kept) else { continue };
        merge::unite(body, kept, other);
        if !body.dominators().dominates(body.block_of(other), above) {
            worklist.replace(body, other, kept);
        }
    }
}

/// Whether the values are one that exists at the end of `above`, or equal computations from such. Those are appended to
/// `found`, operands first.
fn collect(body: &Body<'_>, values: Equals, above: Block, found: &mut Vec<Equals>, depth: usize) -> bool {
    let first = values[0];
    let is_above = |value| body.is_available(value, body.terminator(above));
    if values.iter().all(|&value| value == first) && is_above(first) {
        return true;
    }
    let outline = |value| Expression::with_operands(body, value, &[]);
    let is_alike = |&value: &Value| {
        body.op(value) == body.op(first)
            && body.operands(value).len() == body.operands(first).len()
            && body.predicate(value) == body.predicate(first)
            && outline(value).equals(body, &outline(first))
            && !is_above(value)
    };
    let operands = |index| values.iter().map(|&value| body.operand(value, index)).collect();
    let is_equal = depth > 0
        && found.len() < MOST_INSTRUCTIONS
        && body.op(first).is_arithmetic()
        && values.iter().all(is_alike)
        && speculation::cannot_trap(body, first)
        && (0..body.operands(first).len()).all(|index| collect(body, operands(index), above, found, depth - 1));
    if is_equal {
        found.push(values);
    }
    is_equal
}
