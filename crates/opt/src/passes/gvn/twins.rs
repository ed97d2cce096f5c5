//! Replaces a phi whose inputs are separate instructions that compute the same.

use memopt_cfg::Block;
use memopt_ir::{Op, Position, Value};
use smallvec::SmallVec;

use crate::body::Body;
use crate::legality::{merge, speculation};
use crate::passes::numbering::Expression;
use crate::rewrite::dead::DeadWorklist;

/// The most instructions in one input's expression.
const MOST_INSTRUCTIONS: usize = 16;

/// Instructions that compute the same, one for each input of the phi.
type Twins = SmallVec<[Value; 2]>;

pub(super) fn run(body: &mut Body<'_>) {
    let (mut worklist, mut found) = (DeadWorklist::default(), Vec::new());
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
        for twins in &found {
            let Some(kept) = body.current(twins[0]) else { continue };
            if !body.dominators().dominates(body.block_of(kept), above) {
                body.move_to(kept, Position::Before(body.terminator(above)));
            }
            for &other in &twins[1..] {
                let Some(other) = body.current(other).filter(|&other| other != kept) else { continue };
                merge::unite(body, kept, other);
                if !body.dominators().dominates(body.block_of(other), above) {
                    worklist.replace(body, other, kept);
                }
            }
        }
        let value = body.operand(phi, 0);
        worklist.replace(body, phi, value);
    }
    worklist.sweep(body);
}

/// Whether the values are one that exists at the end of `above`, or equal computations from such. Those are appended to
/// `found`, operands first.
fn collect(body: &Body<'_>, values: Twins, above: Block, found: &mut Vec<Twins>, depth: usize) -> bool {
    let first = values[0];
    let is_above = |value| body.is_available(value, body.terminator(above));
    if values.iter().all(|&value| value == first) && is_above(first) {
        return true;
    }
    let outline = |value| Expression::with_operands(body, value, &[]);
    let is_twin = |&value: &Value| {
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
        && values.iter().all(is_twin)
        && speculation::cannot_trap(body, first)
        && (0..body.operands(first).len()).all(|index| collect(body, operands(index), above, found, depth - 1));
    if is_equal {
        found.push(values);
    }
    is_equal
}
