//! The part of a function's budget that one rewrite of copies may spend.

use crate::body::CopyRefusal;

/// How many more instructions or blocks may be visited.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fuel(pub u64);

impl Fuel {
    #[inline]
    pub fn spend(&mut self, steps: usize) -> Result<(), CopyRefusal> {
        self.0 = self.0.saturating_sub(steps as u64);
        CopyRefusal::OutOfBudget.unless(!self.is_spent())
    }

    #[inline]
    pub fn is_spent(self) -> bool {
        self.0 == 0
    }
}
