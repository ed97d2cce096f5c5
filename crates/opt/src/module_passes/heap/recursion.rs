//! Which functions may be on the stack many times at once, and which may be on it together.

use std::cmp::Reverse;

use memchr::memmem;
use memopt_cfg::{Block, Dominators, EdgeList, Graph, Loops};
use memopt_ir::{FnFlags, Global, GlobalFlags, GlobalId, Linkage, Memory, Module};
use rustc_hash::FxHashMap;

use super::allocator::Language;
use super::bodies::Bodies;
use crate::ipo::CallGraph;

/// Functions of the system and of the C and C++ libraries that start no recursion in the program, but have no attribute for it.
const LEAF_FUNCTIONS: [&str; 28] = [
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
    "abort",
    "exit",
    "_exit",
    "_Exit",
    "longjmp",
    "_longjmp",
    "siglongjmp",
    "__longjmp_chk",
    "__assert_fail",
    "__stack_chk_fail",
    "_ZSt9terminatev",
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
/// With one of these, `printf` and its kin may run the program's own code.
const STREAM_HOOKS: [&str; 4] = ["fopencookie", "funopen", "register_printf_function", "register_printf_specifier"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    /// Leads to the functions that are asked about.
    Entry,
    Function(GlobalId),
    /// All code that is not in the module. A call through a pointer may lead there.
    Outside,
}

pub(super) struct Recursion {
    numbers: FxHashMap<Node, Block>,
    calls: EdgeList,
    cycles: Loops,
    /// By node, the most that the frames below it have grown on any one chain of calls.
    growth_below: Vec<u64>,
}

impl Recursion {
    /// Reads the functions that these may call.
    pub fn among(functions: impl DoubleEndedIterator<Item = GlobalId>, bodies: &Bodies<'_>, graph: &CallGraph) -> Self {
        let module = bodies.program.module;
        let has_other_callers =
            |&id: &GlobalId| module.global(id).name() != b"main" && !graph.sees_all_calls(module, id);
        let entries: Vec<GlobalId> = module.definitions().iter().copied().filter(has_other_callers).collect();
        let mut functions = Some(functions.rev());
        let mut successors = |node: Node| -> Vec<Node> {
            match node {
                Node::Entry => functions.take().into_iter().flatten().map(Node::Function).collect(),
                Node::Function(id) => callees(bodies, id),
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
        let calls = EdgeList::new(numbers.len(), entry, &edges);
        let cycles = Loops::new(&calls, &Dominators::new(&calls));
        Self { growth_below: vec![0; numbers.len()], numbers, calls, cycles }
    }

    /// Of two functions that do not recurse, a callee has the lower rank.
    pub fn rank(&self, function: GlobalId) -> impl Ord + use<> {
        Reverse(self.cycles.position(self.numbers[&Node::Function(function)]))
    }

    pub fn growth_below(&self, function: GlobalId) -> u64 {
        self.growth_below[self.numbers[&Node::Function(function)].index()]
    }

    /// Tells all that may call a function how much its frame has grown.
    pub fn note_growth(&mut self, function: GlobalId, bytes: u64) {
        let chain = bytes + self.growth_below(function);
        let mut pending = vec![self.numbers[&Node::Function(function)]];
        while let Some(callee) = pending.pop() {
            for &caller in self.calls.predecessors(callee) {
                if self.growth_below[caller.index()] < chain {
                    self.growth_below[caller.index()] = chain;
                    pending.push(caller);
                }
            }
        }
    }

    pub fn may_recurse(&self, function: GlobalId) -> bool {
        self.cycles.in_cycle(self.numbers[&Node::Function(function)])
    }
}

fn callees(bodies: &Bodies<'_>, function: GlobalId) -> Vec<Node> {
    let module = bodies.program.module;
    let Some(outline) = bodies.outline(function) else {
        return may_call_back(module, module.global(function)).then_some(Node::Outside).into_iter().collect();
    };
    // Rust aborts on a panic within a panic. In C, any function that ends in `abort` has the same attributes.
    let is_failure = |callee: GlobalId| {
        bodies.language == Language::Rust && module.global(callee).attrs.flags.has(FnFlags::NORETURN | FnFlags::COLD)
    };
    let named = outline.callees.iter().copied().filter(|&callee| !is_failure(callee)).map(Node::Function);
    let is_replaceable =
        !bodies.program.has_exact_body(function) && module.global(function).linkage == Linkage::Replaceable;
    named.chain((outline.has_indirect_call || is_replaceable).then_some(Node::Outside)).collect()
}

/// Whether a function whose body is unknown may call one of the module's.
fn may_call_back(module: &Module<'_>, global: &Global<'_>) -> bool {
    let name = global.name();
    // LLVM gives `nofree` to the functions of the C library that it knows.
    let is_library = global.attrs.flags.has(FnFlags::NOFREE)
        && !name.starts_with(b"qsort")
        && name != b"bsearch"
        && !STREAM_HOOKS.iter().any(|hook| module.find_global(hook.as_bytes()).is_some());
    let throws = name.starts_with(b"_ZSt") && memmem::find(name, b"__throw_").is_some();
    let is_listed = LEAF_FUNCTIONS.iter().any(|listed| name == listed.as_bytes())
        || LEAF_PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes()));
    let is_sealed = global.attrs.flags.has(FnFlags::NOCALLBACK) || !global.attrs.memory.any(Memory::OTHER);
    global.flags.has(GlobalFlags::DEFINED) || !(is_library || throws || is_listed || is_sealed)
}
