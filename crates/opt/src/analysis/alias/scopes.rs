//! Scoped no-alias metadata.

use memopt_ir::{Metadata, Module};
use rustc_hash::FxHashMap;

/// The scopes of an `!alias.scope` or `!noalias` attachment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ScopeList {
    start: u32,
    end: u32,
}

impl ScopeList {
    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// The lists of one module that have been read so far.
#[derive(Default)]
pub(crate) struct ScopeLists {
    /// Each scope after its domain, sorted within a list.
    scopes: Vec<(Metadata, Metadata)>,
    by_node: FxHashMap<Metadata, ScopeList>,
    /// After inlining, one scope is in many lists.
    domains: FxHashMap<Metadata, Option<Metadata>>,
}

impl ScopeLists {
    pub fn read(&mut self, module: &Module<'_>, node: Metadata) -> ScopeList {
        *self.by_node.entry(node).or_insert_with(|| {
            let mut with_domain = |scope: Metadata| {
                let domain = self.domains.entry(scope).or_insert_with(|| module.tuple(scope).get(1)?.node());
                Some(((*domain)?, scope))
            };
            // Leaving out one scope would make a list of scopes easier to exclude, so it is all or none.
            let scopes: Option<Vec<_>> = module.tuple(node).iter().map(|scope| with_domain(scope.node()?)).collect();
            let start = self.scopes.len();
            self.scopes.extend(scopes.unwrap_or_default());
            self.scopes[start..].sort_unstable();
            ScopeList { start: start as u32, end: self.scopes.len() as u32 }
        })
    }

    fn of(&self, list: ScopeList) -> &[(Metadata, Metadata)] {
        &self.scopes[list.start as usize..list.end as usize]
    }

    pub fn members(&self, list: ScopeList) -> impl Iterator<Item = Metadata> {
        self.of(list).iter().map(|scope| scope.1)
    }

    /// Whether, in some domain, all of `scopes` are in `noalias` and hold for the accesses in question.
    pub fn excludes(&self, scopes: ScopeList, noalias: ScopeList, holds: impl Fn(Metadata) -> bool) -> bool {
        let noalias = self.of(noalias);
        self.of(scopes)
            .chunk_by(|a, b| a.0 == b.0)
            .any(|domain| domain.iter().all(|scope| noalias.binary_search(scope).is_ok() && holds(scope.1)))
    }
}
