//! Which function bodies are sure to be the ones that calls reach, once the program is linked and loaded.

use memopt_ir::{GlobalFlags, GlobalId, GlobalKind, Linkage, MetadataOperand, Module};
use rustc_hash::FxHashSet;

/// Named metadata by which a ThinLTO link says that none of its inputs defines the allocator or looks inside it.
pub const SYSTEM_ALLOCATOR: &str = "memopt.system.allocator";
/// Named metadata by which a link says that the loader may bring another allocator than the system's.
pub const LOADED_ALLOCATOR: &str = "memopt.loaded.allocator";

/// What is known of the link that a module is bound for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Link {
    /// Nothing but what the module says.
    #[default]
    Ordinary,
    /// A build's own link, whose flags come later. `--wrap` can redirect the calls of any function that is not local.
    Unseen,
    /// Nothing that is linked or loaded later defines one of the module's functions again.
    WholeProgram,
}

/// How far the body of a function says what a call of it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trust {
    Body,
    /// Another body may run, which keeps the promises of this one's attributes.
    Attributes,
    /// Any other definition may be used, of it or of a function that it calls. Its attributes were inferred from those
    /// that are here, so they say nothing of memory either.
    Nothing,
}

/// The trust in each global of the module.
pub(super) fn trust(module: &Module<'_>, link: Link) -> Vec<Trust> {
    let is_shared_object = may_become_elf_shared_object(module);
    let wrapped = wrapped_functions(module);
    let of_global = |id: GlobalId| {
        let global = module.global(id);
        let has_body = global.kind == GlobalKind::Function
            && global.flags.has(GlobalFlags::DEFINED)
            && !global.flags.has(GlobalFlags::DEFINED_ELSEWHERE);
        if has_body && global.linkage == Linkage::Local {
            return Trust::Body;
        }
        if wrapped.contains(&id) {
            return Trust::Nothing;
        }
        let is_exported = global.linkage == Linkage::External
            && global.flags.has(GlobalFlags::DEFINED)
            && !global.flags.has(GlobalFlags::DSO_LOCAL);
        match link {
            Link::Ordinary | Link::Unseen if is_shared_object && is_exported => Trust::Nothing,
            _ if !has_body => Trust::Attributes,
            Link::WholeProgram => Trust::Body,
            Link::Ordinary if module.is_exact(id) => Trust::Body,
            _ => Trust::Attributes,
        }
    };
    let mut trust: Vec<Trust> = module.globals().map(of_global).collect();
    distrust_callers(module, &mut trust);
    trust
}

/// LLVM has inferred the attributes of a function's callers from its body too.
fn distrust_callers(module: &Module<'_>, trust: &mut [Trust]) {
    let is_replaceable =
        |id: &GlobalId| trust[id.index()] == Trust::Nothing && module.global(*id).kind == GlobalKind::Function;
    let mut pending: Vec<GlobalId> = module.globals().filter(is_replaceable).collect();
    if pending.is_empty() {
        return;
    }
    let mut callers = vec![Vec::new(); trust.len()];
    for &caller in module.definitions() {
        for (callee, _) in module.mentions(caller).filter(|&(_, is_called)| is_called) {
            callers[callee.index()].push(caller);
        }
    }
    while let Some(callee) = pending.pop() {
        for &caller in &callers[callee.index()] {
            if std::mem::replace(&mut trust[caller.index()], Trust::Nothing) != Trust::Nothing {
                pending.push(caller);
            }
        }
    }
}

/// The functions for which the module itself shows that it is linked with `--wrap`.
fn wrapped_functions(module: &Module<'_>) -> FxHashSet<GlobalId> {
    let wrapped_by = |id: GlobalId| {
        let name = module.global(id).name();
        module.find_global(name.strip_prefix(b"__wrap_").or_else(|| name.strip_prefix(b"__real_"))?)
    };
    module.globals().filter_map(wrapped_by).collect()
}

/// In such an object, an exported function is called through the PLT. The executable or `LD_PRELOAD` may replace it.
fn may_become_elf_shared_object(module: &Module<'_>) -> bool {
    let is_other_format = |part: &[u8]| part == b"apple" || part.starts_with(b"windows");
    let is_elf = !module.triple().split(|&byte| byte == b'-').any(is_other_format);
    is_elf && has_flag(module, "PIC Level") && !has_flag(module, "PIE Level")
}

/// Whether clang made the module for ThinLTO. Its declarations then do not show what the link's other inputs define.
fn is_for_thin_lto(module: &Module<'_>) -> bool {
    // Clang gives the first flag to all modules for LTO, and the second, as zero, to those for full LTO.
    flag(module, "EnableSplitLTOUnit").is_some() && flag(module, "ThinLTO") != Some(false)
}

impl Link {
    /// Whether another file of the build may define or wrap a library function without a sign of it in this module.
    pub fn hides_replacements(self, module: &Module<'_>) -> bool {
        self == Self::Unseen || is_for_thin_lto(module)
    }

    /// The same for the allocator, for which a ThinLTO link may vouch.
    pub fn hides_allocator(self, module: &Module<'_>) -> bool {
        let has_mark = |name| !module.named_metadata(name).is_empty();
        self == Self::Unseen || has_mark(LOADED_ALLOCATOR) || is_for_thin_lto(module) && !has_mark(SYSTEM_ALLOCATOR)
    }
}

fn has_flag(module: &Module<'_>, wanted: &str) -> bool {
    flag(module, wanted) == Some(true)
}

/// Whether a module flag is other than zero. None if the module lacks it.
fn flag(module: &Module<'_>, wanted: &str) -> Option<bool> {
    let flags = module.named_metadata("llvm.module.flags");
    flags.iter().filter_map(MetadataOperand::node).find_map(|flag| match &module.tuple(flag)[..] {
        [_, MetadataOperand::String(name), value] if **name == *wanted.as_bytes() => Some(value.int() != Some(0)),
        _ => None,
    })
}
