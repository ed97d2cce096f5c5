//! Replaces a load by the value that a dominating load or store had at the same address.
//!
//! Sound because no def between the two may write there. That earlier access is the floor of the query, so every
//! value in the address stays the same over the paths searched. It also shows that the load cannot trap.
//! Costs one clobber query per candidate.

use cranelift_codegen::entity::EntityRef;
use cranelift_codegen::ir::{self, Endianness, Function, Opcode, Type, Value};
use memopt_cfg::{Block, Dominators, EdgeList, Frontiers};
use memopt_memssa::{Access, AccessKind, Context, Inst, MemorySsa, Walker};
use rustc_hash::FxHashMap;

use crate::address::Address;
use crate::memory::{Memory, effect};

/// Two loads with the same key give the same value from the same memory.
#[derive(PartialEq, Eq, Hash)]
struct LoadKey {
    address: Address,
    opcode: Opcode,
    ty: Type,
    endianness: Option<Endianness>,
}

#[derive(Clone, Copy)]
struct Known {
    value: Value,
    block: Block,
    /// The state of memory in which a load would give `value`.
    state: Access,
}

/// Removes the loads whose value is already known, and returns their number.
///
/// The function must pass Cranelift's verifier. The results of removed loads become aliases.
pub fn remove_redundant_loads(function: &mut Function) -> usize {
    let Some(graph) = control_flow(function) else { return 0 };
    let dominators = Dominators::new(&graph);
    let insts_of = |block: Block| function.layout.block_insts(ir::Block::new(block.index()));
    let mut ssa = MemorySsa::build(&graph, &dominators, &mut Frontiers::new(&graph, &dominators), |block| {
        insts_of(block).filter_map(|inst| Some((Inst::new(inst.index()), effect(function.dfg.insts[inst].opcode())?)))
    });
    let insts: Vec<_> = dominators.preorder().iter().flat_map(|&block| insts_of(block)).collect();

    let mut memory = Memory::new(function, &insts);
    let mut walker = Walker::default();
    let mut known: FxHashMap<LoadKey, Vec<Known>> = FxHashMap::default();
    let mut removed = 0;
    for inst in insts {
        // Its operands may have been replaced since the oracle first saw it.
        memory.addresses.learn(&memory.function.dfg, inst);
        let (Some(access), Some(transfer)) = (ssa.access(Inst::new(inst.index())), memory.transfer(inst)) else {
            continue;
        };
        let (opcode, state) = match (ssa.kind(access), memory.function.dfg.insts[inst].opcode()) {
            (AccessKind::Use, opcode) => (opcode, ssa.defining(access)),
            (_, Opcode::Store) => (Opcode::Load, access),
            _ => continue,
        };
        let (block, ty) = (ssa.block(access), memory.function.dfg.value_type(transfer.value));
        let key = LoadKey { address: transfer.address, opcode, ty, endianness: transfer.flags.explicit_endianness() };
        let earlier = known.entry(key).or_default();
        while earlier.pop_if(|last| !dominators.dominates(last.block, block)).is_some() {}

        let mut cx = Context { graph: &graph, dominators: &dominators, ssa: &ssa, oracle: &mut memory };
        let still_valid = earlier.last().filter(|last| {
            ssa.kind(access) == AccessKind::Use
                && (transfer.flags.readonly() || walker.clobber(&mut cx, state, &transfer, last.state).is_none())
        });
        let value = still_valid.map_or(transfer.value, |last| last.value);
        if still_valid.is_some() {
            ssa.remove(access);
            memory.function.layout.remove_inst(inst);
            memory.function.dfg.clear_results(inst);
            memory.function.dfg.change_to_alias(transfer.value, value);
            removed += 1;
        }
        // A removed load is recorded too, so that the next query stops here.
        earlier.push(Known { value, block, state });
    }
    removed
}

/// None if the function has no body.
fn control_flow(function: &Function) -> Option<EdgeList> {
    let number = |block: ir::Block| Block::new(block.index());
    let edges_from = |from| function.block_successors(from).map(move |to| (number(from), number(to)));
    let edges: Vec<_> = function.layout.blocks().flat_map(edges_from).collect();
    Some(EdgeList::new(function.dfg.num_blocks(), number(function.layout.entry_block()?), &edges))
}
