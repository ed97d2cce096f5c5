//! Which functions may be on the stack many times at once.

use memopt_cfg::{Block, Dominators, EdgeList, Loops};
use memopt_ir::{FnFlags, Global, GlobalFlags, GlobalId, Linkage, Memory, Module};
use rustc_hash::FxHashMap;

use super::allocator::Language;
use super::bodies::{Bodies, Shape};
use crate::ipo::CallGraph;

/// Functions of the system and of the C and C++ libraries that call none of the program's, but have no attribute for it.
const LEAF_FUNCTIONS: [&str; 17] = [
    "malloc",
    "calloc",
    "realloc",
    "free",
    "posix_memalign",
    "syscall",
    "writev",
    "readv",
    "close",
    "poll",
    "mmap",
    "munmap",
    "mprotect",
    "clock_gettime",
    "getrandom",
    "sched_yield",
    "__xpg_strerror_r",
];
/// The same for `new` and `delete`, the members of `std::string`, the nodes of `std::map`, exceptions and locks.
const LEAF_PREFIXES: [&str; 9] = [
    "_Zn",
    "_Zd",
    "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE",
    "_ZSt18_Rb_tree_",
    "_ZSt29_Rb_tree_",
    "__cxa_",
    "_Unwind_",
    "pthread_mutex_",
    "pthread_cond_",
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    /// Leads to the functions that are asked about.
    Entry,
    Function(GlobalId),
    IndirectCall(Shape),
    /// All code that is not in the module.
    Outside,
}

pub(super) struct Recursion {
    numbers: FxHashMap<Node, Block>,
    cycles: Loops,
}

impl Recursion {
    /// Reads the functions that these may call.
    pub fn among(functions: impl Iterator<Item = GlobalId>, bodies: &Bodies<'_>, graph: &CallGraph) -> Self {
        let module = bodies.program.module;
        // C calls functions through pointers of other types, and a variadic one with any number of arguments.
        let keeps_to_shapes = bodies.language == Language::Rust && is_whole_program(module);
        let has_other_callers =
            |&id: &GlobalId| module.global(id).name() != b"main" && !graph.sees_all_calls(module, id);
        let entries: Vec<GlobalId> = module.definitions().iter().copied().filter(has_other_callers).collect();
        let mut functions = Some(functions);
        let mut successors = |node: Node| -> Vec<Node> {
            match node {
                Node::Entry => functions.take().into_iter().flatten().map(Node::Function).collect(),
                Node::Function(id) => callees(bodies, id),
                Node::IndirectCall(shape) if keeps_to_shapes => {
                    let has_shape = |&&id: &&GlobalId| shape_of(module, id) == shape;
                    entries.iter().filter(has_shape).copied().map(Node::Function).collect()
                }
                Node::IndirectCall(_) => vec![Node::Outside],
                Node::Outside => entries.iter().copied().map(Node::Function).collect(),
            }
        };

        let entry = Block::new(0);
        let mut numbers: FxHashMap<Node, Block> = [(Node::Entry, entry)].into_iter().collect();
        let mut pending = vec![Node::Entry];
        let mut edges = Vec::new();
        while let Some(node) = pending.pop() {
            for successor in successors(node) {
                let next = Block::new(numbers.len());
                let number = *numbers.entry(successor).or_insert(next);
                pending.extend((number == next).then_some(successor));
                edges.push((numbers[&node], number));
            }
        }
        let graph = EdgeList::new(numbers.len(), entry, &edges);
        Self { cycles: Loops::new(&graph, &Dominators::new(&graph)), numbers }
    }

    pub fn may_recurse(&self, function: GlobalId) -> bool {
        self.cycles.in_cycle(self.numbers[&Node::Function(function)])
    }
}

fn shape_of(module: &Module<'_>, function: GlobalId) -> Shape {
    let function = module.global(function);
    Shape { parameters: function.parameters.len(), result_bytes: module.types().store_size(function.ty) }
}

fn callees(bodies: &Bodies<'_>, function: GlobalId) -> Vec<Node> {
    let module = bodies.program.module;
    let Some(outline) = bodies.outline(function) else {
        return may_call_back(module.global(function)).then_some(Node::Outside).into_iter().collect();
    };
    // A program does not recurse deeply through its reports of failure.
    let is_failure = |callee: GlobalId| module.global(callee).attrs.flags.has(FnFlags::NORETURN | FnFlags::COLD);
    let named = outline.callees.iter().copied().filter(|&callee| !is_failure(callee)).map(Node::Function);
    let replacement = (!bodies.program.has_exact_body(function)
        && module.global(function).linkage == Linkage::Replaceable)
        .then_some(Node::Outside);
    named.chain(outline.indirect_calls.iter().copied().map(Node::IndirectCall)).chain(replacement).collect()
}

/// Whether it has `main` and no other function that code outside could name. Its function pointers are then its own.
fn is_whole_program(module: &Module<'_>) -> bool {
    let is_closed = |&id: &GlobalId| {
        let global = module.global(id);
        global.linkage == Linkage::Local || matches!(global.name(), b"main" | b"rust_eh_personality")
    };
    module.find_global(b"main").is_some() && module.definitions().iter().all(is_closed)
}

/// Whether a function whose body is unknown may call one of the module's.
fn may_call_back(global: &Global<'_>) -> bool {
    let name = global.name();
    // LLVM gives `nofree` to the functions of the C library that it knows.
    let is_library = global.attrs.flags.has(FnFlags::NOFREE) && !name.starts_with(b"qsort") && name != b"bsearch";
    let is_listed = LEAF_FUNCTIONS.iter().any(|listed| name == listed.as_bytes())
        || LEAF_PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes()));
    let is_sealed =
        global.attrs.flags.any(FnFlags::NOCALLBACK | FnFlags::NORETURN) || !global.attrs.memory.any(Memory::OTHER);
    global.flags.has(GlobalFlags::DEFINED) || !(is_library || is_listed || is_sealed)
}
