//! Spends the rest of a budget that is running low on the most valuable rewrites.

use std::cmp::Reverse;
use std::collections::VecDeque;

use memopt_ir::Value;

use crate::body::Body;

/// A pass's candidates. They come in the given order until the budget runs low, and then the hottest come first.
pub(super) struct Triage<T> {
    pending: VecDeque<T>,
    is_sorted: bool,
}

impl<T> Default for Triage<T> {
    fn default() -> Self {
        Self::from_iter([])
    }
}

impl<T> FromIterator<T> for Triage<T> {
    fn from_iter<I: IntoIterator<Item = T>>(candidates: I) -> Self {
        Self { pending: candidates.into_iter().collect(), is_sorted: false }
    }
}

impl<T> Triage<T> {
    pub fn push(&mut self, candidate: T) {
        self.pending.push_back(candidate);
    }

    /// `frequency` is how often the accesses run that a candidate may remove.
    #[inline]
    pub fn pop(&mut self, body: &Body<'_>, frequency: impl Fn(&T) -> f64) -> Option<T> {
        if !self.is_sorted && body.budget.is_running_low() {
            self.is_sorted = true;
            // Floats without a sign sort as their bits do. An empty sum is negative zero.
            self.pending
                .make_contiguous()
                .sort_by_cached_key(|candidate| Reverse(frequency(candidate).abs().to_bits()));
        }
        self.pending.pop_front()
    }
}

/// How often these instructions run, together.
pub(super) fn total_frequency(body: &Body<'_>, insts: impl IntoIterator<Item = Value>) -> f64 {
    insts.into_iter().map(|inst| body.frequency().of(body.block_of(inst))).sum()
}
