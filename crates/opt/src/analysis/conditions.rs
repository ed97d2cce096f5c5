//! What a branch tests, and where it goes.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Function, Op, Predicate, Value};

/// The test of a conditional branch: the relation between two values under which it goes to `target`.
pub(crate) fn comparison(f: &Function<'_>, block: Block, target: Block) -> Option<(Value, Predicate, Value)> {
    let (branch, &[taken, other]) = (f.terminator(block), f.successors(block)) else { return None };
    let test = (f.op(branch) == Op::Br && taken != other).then(|| f.operand(branch, 0))?;
    let predicate = (f.op(test) == Op::ICmp).then(|| f.predicate(test))?;
    let predicate = if target == taken { predicate } else { predicate.inverted(Op::ICmp) };
    Some((f.operand(test, 0), predicate, f.operand(test, 1)))
}

/// Where the `br` or `switch` that ends a block goes, if what it tests is the constant `test`.
#[inline]
pub(crate) fn taken_target(f: &Function<'_>, block: Block, test: Value) -> Option<Block> {
    let (number, branch) = (f.as_unsigned(test)?, f.terminator(block));
    let index = match f.op(branch) {
        Op::Br => usize::from(number == 0),
        Op::Switch => f.operands(branch)[1..].iter().position(|&case| case == test).map_or(0, |case| case + 1),
        _ => return None,
    };
    Some(f.successors(block)[index])
}
