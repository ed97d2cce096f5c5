//! Who calls whom by name, and whose address is taken. It is found without parsing any body.

use memopt_ir::{GlobalFlags, GlobalId, GlobalKind, Linkage, Module};

/// A function that makes more calls than this is not summarized. It nearly always reaches code that may do anything,
/// and such functions are most of a module's text, which would have to be read twice. Calls are counted and not bytes,
/// so that debug information makes no difference.
const MOST_CALLS: u32 = 12;
/// In a module with no more calls than this, every body can be kept, so all functions are summarized.
const CALLS_IN_SMALL_MODULE: u32 = 1000;

#[derive(Clone, Default)]
struct Node {
    /// The defined functions that call it, and that it calls. Each is there once, in the order of the source.
    callers: Vec<GlobalId>,
    callees: Vec<GlobalId>,
    /// The globals that its body names, other than intrinsics, each time with whether it is called there.
    mentions: Vec<(GlobalId, bool)>,
    is_address_taken: bool,
    /// How many calls by name it makes, other than of intrinsics.
    calls: u32,
}

pub(crate) struct CallGraph {
    /// By global.
    nodes: Vec<Node>,
    is_small_module: bool,
}

impl CallGraph {
    pub fn new(module: &Module<'_>) -> Self {
        let mut nodes = vec![Node::default(); module.globals().len()];
        for &caller in module.definitions() {
            for (named, is_called) in module.mentions(caller) {
                let global = module.global(named);
                if !global.is_intrinsic() {
                    nodes[caller.index()].calls += u32::from(is_called);
                    nodes[caller.index()].mentions.push((named, is_called));
                }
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
        let is_small_module = nodes.iter().map(|node| node.calls).sum::<u32>() <= CALLS_IN_SMALL_MODULE;
        Self { nodes, is_small_module }
    }

    pub fn callers(&self, function: GlobalId) -> &[GlobalId] {
        &self.nodes[function.index()].callers
    }

    pub fn callees(&self, function: GlobalId) -> &[GlobalId] {
        &self.nodes[function.index()].callees
    }

    /// [`Module::mentions`] of a function, without intrinsics and without another scan of its text.
    pub fn mentions(&self, function: GlobalId) -> impl Iterator<Item = (GlobalId, bool)> + '_ {
        self.nodes[function.index()].mentions.iter().copied()
    }

    /// Whether some call in this module may reach the function.
    pub fn may_be_called(&self, function: GlobalId) -> bool {
        !self.callers(function).is_empty() || self.nodes[function.index()].is_address_taken
    }

    /// Whether every call of the function is a direct one in this module.
    pub fn sees_all_calls(&self, module: &Module<'_>, function: GlobalId) -> bool {
        module.global(function).linkage == Linkage::Local && !self.nodes[function.index()].is_address_taken
    }

    /// Whether the function's own summary, or what it passes to others, is likely to be of use.
    pub fn needs_summary(&self, module: &Module<'_>, function: GlobalId) -> bool {
        let is_small = |id: GlobalId| self.is_small_module || self.nodes[id.index()].calls <= MOST_CALLS;
        let may_gain_noalias = |&id: &GlobalId| self.sees_all_calls(module, id) && is_small(id);
        is_small(function) && (self.may_be_called(function) || self.callees(function).iter().any(may_gain_noalias))
    }
}
