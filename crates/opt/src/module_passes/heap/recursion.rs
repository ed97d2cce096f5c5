//! Which functions may be on the stack many times at once, and which may be on it together.

use std::cmp::Reverse;

use memchr::memmem;
use memopt_cfg::{Block, Dominators, EdgeList, Graph, Loops};
use memopt_ir::{FnFlags, Global, GlobalFlags, GlobalId, Linkage, Memory, Module};
use rustc_hash::FxHashMap;

use super::bodies::Bodies;
use crate::facts::Language;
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
    /// Calls by name are known without reading a body. Few functions have to be read for their other calls.
    pub fn among(functions: impl DoubleEndedIterator<Item = GlobalId>, bodies: &Bodies<'_>, graph: &CallGraph) -> Self {
        let module = bodies.program.module;
        let has_other_callers =
            |&id: &GlobalId| module.global(id).name() != b"main" && !graph.sees_all_calls(module, id);
        let entries: Vec<GlobalId> = module.definitions().iter().copied().filter(has_other_callers).collect();
        let functions: Vec<GlobalId> = functions.rev().collect();
        let calls_outside = calls_outside(&functions, bodies, graph);
        let successors = |node: Node| -> Vec<Node> {
            match node {
                Node::Entry => functions.iter().copied().map(Node::Function).collect(),
                Node::Function(id) => {
                    let outside = calls_outside[id.index()].then_some(Node::Outside);
                    named_callees(bodies, graph, id).map(Node::Function).chain(outside).collect()
                }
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

fn named_callees(bodies: &Bodies<'_>, graph: &CallGraph, function: GlobalId) -> impl Iterator<Item = GlobalId> {
    // Rust aborts on a panic within a panic. In C, any function that ends in `abort` has the same attributes.
    let is_failure = |callee: GlobalId| {
        let flags = bodies.program.module.global(callee).attrs.flags;
        bodies.language == Language::Rust && flags.has(FnFlags::NORETURN | FnFlags::COLD)
    };
    graph.mentions(function).filter(move |&(named, is_called)| is_called && !is_failure(named)).map(|(named, _)| named)
}

/// By global, whether it may lead to code outside the module. Only what the owners reach by name is looked at: the
/// rest is reached from outside, so a way back there closes no new cycle through an owner.
fn calls_outside(owners: &[GlobalId], bodies: &Bodies<'_>, graph: &CallGraph) -> Vec<bool> {
    enum Step {
        Enter(GlobalId),
        Leave(GlobalId),
    }
    let module = bodies.program.module;
    let by_itself = |id: GlobalId| match bodies.outline(id) {
        Some(outline) => {
            let is_replaceable =
                !bodies.program.has_exact_body(id) && module.global(id).linkage == Linkage::Replaceable;
            outline.has_indirect_call || is_replaceable
        }
        None => may_call_back(module, module.global(id)),
    };
    let mut answers = vec![false; module.globals().len()];
    let mut is_entered = answers.clone();
    let mut steps: Vec<Step> = owners.iter().copied().map(Step::Enter).collect();
    // Callees come first, since a function is read only if none of them settles the question.
    while let Some(step) = steps.pop() {
        match step {
            Step::Enter(id) if std::mem::replace(&mut is_entered[id.index()], true) => {}
            Step::Enter(id) => {
                steps.push(Step::Leave(id));
                steps.extend(named_callees(bodies, graph, id).map(Step::Enter));
            }
            Step::Leave(id) => {
                let through_callee = named_callees(bodies, graph, id).any(|callee| answers[callee.index()]);
                answers[id.index()] = through_callee || by_itself(id);
            }
        }
    }
    answers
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
