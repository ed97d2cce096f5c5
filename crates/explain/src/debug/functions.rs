//! What the source of a function allows to be said of it, and where.

use memchr::memmem;
use memopt_ir::{GlobalId, Metadata};

use super::Debug;
use crate::location::Location;

impl Debug<'_> {
    /// Where a function is defined, and where its class declares it. Only the user's own code is listed.
    pub fn declarations(&self, function: GlobalId) -> Vec<Location> {
        let own = self.module.debug_node(function);
        let in_class = own.and_then(|own| self.node(own, "declaration"));
        let mut all: Vec<_> = in_class.into_iter().chain(own).filter_map(|node| self.declaration(node)).collect();
        all.dedup();
        all
    }

    pub fn is_member(&self, function: GlobalId) -> bool {
        self.class_of(function).is_some()
    }

    fn class_of(&self, function: GlobalId) -> Option<Metadata> {
        let scope = self.node(self.module.debug_node(function)?, "scope")?;
        (self.module.node_kind(scope) == b"DICompositeType").then_some(scope)
    }

    /// Whether a member function can take a qualifier after its parameters. A constructor, a destructor and a lambda
    /// cannot, and a virtual function must agree with all that override it.
    pub fn may_qualify_this(&self, function: GlobalId) -> bool {
        let (Some(own), Some(class)) = (self.module.debug_node(function), self.class_of(function)) else {
            return false;
        };
        let (Some(name), Some(class_name)) = (self.text(own, "name"), self.text(class, "name")) else { return false };
        let is_constructor = name.split('<').next() == class_name.split('<').next();
        let declared = self.node(own, "declaration").unwrap_or(own);
        let is_virtual = memmem::find(self.keyword(declared, "spFlags"), b"Virtual").is_some();
        !is_constructor && !name.starts_with('~') && !is_virtual
    }

    /// Whether a variable is a pointer or a reference, and not an object that is passed as one.
    pub fn is_pointer_variable(&self, variable: Metadata) -> bool {
        self.node(variable, "type").and_then(|ty| self.plain_type(ty)).is_some_and(|ty| self.is_pointer_type(ty))
    }

    /// Whether a parameter is declared as a pointer or a reference to `const`.
    pub fn points_to_const(&self, function: GlobalId, parameter: usize) -> bool {
        let pointee = || {
            let signature = self.node(self.module.debug_node(function)?, "type")?;
            let types = self.module.tuple(self.node(signature, "types")?);
            // The result comes first. If the ABI splits or adds a parameter, the positions do not agree.
            let agrees = types.len() == self.module.global(function).parameters.len() + 1;
            let ty = types.get(parameter + 1).filter(|_| agrees)?.node()?;
            self.node(self.plain_type(ty)?, "baseType")
        };
        pointee().is_some_and(|pointee| self.keyword(pointee, "tag") == b"DW_TAG_const_type")
    }
}
