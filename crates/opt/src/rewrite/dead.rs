//! Removes instructions that have lost their last use.

use memopt_ir::Value;

use crate::body::Body;
use crate::legality::removal;

/// Instructions that may have become unused.
#[derive(Default)]
pub(crate) struct DeadWorklist(Vec<Value>);

impl DeadWorklist {
    #[inline]
    pub fn push(&mut self, inst: Value) {
        self.0.push(inst);
    }

    /// Erases an instruction, and lists its operands.
    #[inline]
    pub fn erase(&mut self, body: &mut Body<'_>, inst: Value) {
        self.0.extend(body.operands(inst).iter().filter(|&&operand| body.op(operand).is_instruction()));
        body.erase(inst);
    }

    #[inline]
    pub fn replace(&mut self, body: &mut Body<'_>, old: Value, new: Value) {
        body.replace_uses(old, new);
        self.erase(body, old);
    }

    /// Removes those listed that are unused and harmless, and whatever only they used.
    pub fn sweep(&mut self, body: &mut Body<'_>) {
        while let Some(inst) = self.0.pop() {
            if body.op(inst).is_instruction()
                && body.is_unused(inst)
                && removal::is_removable(body.program, body, inst)
                && body.permit("unused instructions removed", inst)
            {
                self.erase(body, inst);
            }
        }
    }
}
