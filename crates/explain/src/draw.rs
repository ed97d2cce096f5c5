//! Makes the [`Drawing`] of an optimized function.

use memopt_cfg::Graph;
use memopt_ir::{MetadataKind, Op, Value};
use memopt_opt::inquiry::Case;
use rustc_hash::FxHashMap;

use crate::debug::Debug;
use crate::drawing::{Drawing, Node, Row};
use crate::words;

pub(crate) fn function<'m>(debug: &Debug<'m>, case: &mut Case<'m>) -> Drawing {
    let blocks = case.memory_ssa();
    let f = case.optimized();
    let places: FxHashMap<_, _> = blocks.iter().enumerate().map(|(place, (block, _))| (*block, place)).collect();
    let mut nodes = Vec::with_capacity(blocks.len());
    for (block, accesses) in blocks {
        let mut successors: Vec<_> = f.successors(block).iter().map(|next| places[next]).collect();
        successors.sort_unstable();
        successors.dedup();
        let rows = accesses.into_iter().map(|(inst, ssa)| match inst {
            Some(inst) => Row(Some(inst.index()), ssa, action(debug, case, inst), line(debug, case, inst)),
            None => Row(None, ssa, String::new(), None),
        });
        nodes.push(Node(f.spell_block(block), successors, rows.collect()));
    }
    Drawing { blocks: nodes }
}

/// What an instruction does, in a word or two.
fn action<'m>(debug: &Debug<'m>, case: &Case<'m>, inst: Value) -> String {
    let f = case.optimized();
    match f.op(inst) {
        Op::Load => format!("load {}", f.spell(f.operand(inst, 0))),
        Op::Store => format!("store {}", f.spell(f.operand(inst, 1))),
        op if op.is_call() => match (case.kind_of(f, inst), f.call(inst).callee) {
            (Some(kind), _) => words::access(kind).to_owned(),
            (None, Some(callee)) => format!("call {}", debug.function_name(callee)),
            (None, None) => "call".to_owned(),
        },
        op => op.keyword().to_owned(),
    }
}

fn line<'m>(debug: &Debug<'m>, case: &Case<'m>, inst: Value) -> Option<u32> {
    let f = case.optimized();
    let chain = debug.chain(f.id(), f.metadata(inst, MetadataKind::Dbg)?)?;
    Some(chain.frame().location.line)
}
