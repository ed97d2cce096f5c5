//! Makes a call of the allocator conditional, so that a faster way can be tried first.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Attribute, CallSite, Function, Op, Position, Type, Value};

/// A way round a call of the allocator. `test` has no terminator yet, `heap` has the call, and all ways meet at `join`.
pub(crate) struct Bypass {
    call: Value,
    pub test: Block,
    pub heap: Block,
    pub join: Block,
}

impl Bypass {
    pub fn open(f: &mut Function<'_>, call: Value) -> Self {
        let test = f.block_of(call);
        let heap = f.split_block(call);
        let join = match f.next(call) {
            Some(next) => {
                let join = f.split_block(next);
                f.append_branch(heap, None, &[join]);
                join
            }
            None => f.split_predecessors(f.successors(heap)[0], &[heap]),
        };
        Self { call, test, heap, join }
    }

    /// Goes on in a new block if `condition` holds, and otherwise to the call.
    pub fn branch(&self, f: &mut Function<'_>, condition: Value) -> Block {
        let block = f.add_block(self.test);
        f.append_branch(self.test, Some(condition), &[block, self.heap]);
        block
    }

    /// Gives the call's users the result of whichever way was taken.
    pub fn merge(&self, f: &mut Function<'_>, results: &[(Value, Block)]) {
        let phi = f.insert_phi(self.join, Type::PTR, &[]);
        f.replace_uses(self.call, phi);
        f.set_incoming(phi, &[results, &[(self.call, self.heap)]].concat());
    }
}

/// Moves the static allocas to the top, so that they stay in the entry block when it is split. Returns what follows.
pub(crate) fn gather_allocas(f: &mut Function<'_>) -> Value {
    let is_static =
        |inst: Value| f.op(inst) == Op::Alloca && f.operands(inst).iter().all(|&count| f.op(count).is_constant());
    let first_other = f.insts(f.entry()).find(|&inst| !is_static(inst)).expect("a block has a terminator");
    let late: Vec<Value> =
        f.insts(f.entry()).skip_while(|&inst| inst != first_other).filter(|&inst| is_static(inst)).collect();
    late.into_iter().for_each(|alloca| f.move_to(alloca, Position::Before(first_other)));
    first_other
}

/// Marks where a block is released without a call of the allocator.
///
/// Type tags and scopes say that the old block and the next are disjoint, and only the allocator's calls kept their
/// accesses in order. An empty piece of assembly now does.
pub(crate) fn separate_lifetimes(f: &mut Function<'_>, position: Position, block: Value) {
    let barrier = f.inline_assembly(b"", b"r,~{memory}", true);
    let mut site = CallSite::new(barrier, Type::VOID, &[block]);
    site.attributes = vec![Attribute::flag("nounwind"), Attribute::flag("willreturn")];
    f.insert_call(position, site);
}
