//! What one function knows of those that it calls, and of its callers.

use std::sync::Arc;

use memopt_ir::{GlobalId, Value};
use rustc_hash::FxHashMap;

use super::Summary;

/// A set of the first [`ParameterSet::CAPACITY`] parameters of a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ParameterSet(u32);

impl ParameterSet {
    pub const CAPACITY: usize = u32::BITS as usize;

    #[inline]
    pub fn contains(self, index: usize) -> bool {
        index < Self::CAPACITY && self.0 >> index & 1 != 0
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    pub fn retain(&mut self, mut keep: impl FnMut(usize) -> bool) {
        let members =
            (0..Self::CAPACITY).take_while(|&index| self.0 >> index != 0).filter(|&index| self.contains(index));
        *self = members.filter(|&index| keep(index)).collect();
    }
}

impl FromIterator<usize> for ParameterSet {
    fn from_iter<I: IntoIterator<Item = usize>>(indices: I) -> Self {
        Self(indices.into_iter().fold(0, |set, index| set | 1 << index))
    }
}

#[derive(Clone, Default)]
pub(crate) struct Callees {
    /// By call.
    pub summaries: FxHashMap<Value, Arc<Summary>>,
    /// The address of each global that those name.
    pub addresses: FxHashMap<GlobalId, Value>,
    /// Its own parameters that every call lets it treat as `noalias`.
    pub noalias: ParameterSet,
}

impl Callees {
    #[inline]
    pub fn get(&self, call: Value) -> Option<&Arc<Summary>> {
        self.summaries.get(&call)
    }
}
