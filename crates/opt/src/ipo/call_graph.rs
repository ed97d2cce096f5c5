//! Who calls whom by name, and whose address is taken. It is found without parsing any body.

use memopt_ir::{GlobalFlags, GlobalId, GlobalKind, Linkage, Module};

#[derive(Clone, Default)]
struct Node {
    /// The defined functions that call it, and that it calls. Each is there once, in the order of the source.
    callers: Vec<GlobalId>,
    callees: Vec<GlobalId>,
    is_address_taken: bool,
}

pub(crate) struct CallGraph {
    /// By global.
    nodes: Vec<Node>,
}

impl CallGraph {
    pub fn new(module: &Module<'_>) -> Self {
        let mut nodes = vec![Node::default(); module.globals().len()];
        for &caller in module.definitions() {
            for (named, is_called) in module.mentions(caller) {
                let global = module.global(named);
                let node = &mut nodes[named.index()];
                if !is_called {
                    node.is_address_taken = true;
                } else if global.kind == GlobalKind::Function
                    && global.flags.has(GlobalFlags::DEFINED)
                    && node.callers.last() != Some(&caller)
                {
                    node.callers.push(caller);
                    nodes[caller.index()].callees.push(named);
                }
            }
        }
        for id in module.globals() {
            // Assembly may name any symbol, and a linker script may find a function by its section.
            nodes[id.index()].is_address_taken |=
                module.has_assembly() || module.global(id).flags.any(GlobalFlags::MENTIONED | GlobalFlags::SECTION);
        }
        Self { nodes }
    }

    pub fn callers(&self, function: GlobalId) -> &[GlobalId] {
        &self.nodes[function.index()].callers
    }

    pub fn callees(&self, function: GlobalId) -> &[GlobalId] {
        &self.nodes[function.index()].callees
    }

    /// Whether some call in this module may reach the function.
    pub fn may_be_called(&self, function: GlobalId) -> bool {
        !self.callers(function).is_empty() || self.nodes[function.index()].is_address_taken
    }

    /// Whether every call of the function is a direct one in this module.
    pub fn sees_all_calls(&self, module: &Module<'_>, function: GlobalId) -> bool {
        module.global(function).linkage == Linkage::Local && !self.nodes[function.index()].is_address_taken
    }

    /// Whether the function's own summary, or what it passes to others, can be of use.
    pub fn needs_summary(&self, module: &Module<'_>, function: GlobalId) -> bool {
        self.may_be_called(function) || self.callees(function).iter().any(|&id| self.sees_all_calls(module, id))
    }
}
