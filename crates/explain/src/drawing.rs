//! A function's control flow and MemorySSA, for the page to lay out.

use memopt_cfg::Graph;
use memopt_ir::{MetadataKind, Op, Value};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::debug::Debug;
use crate::subject::Subject;

#[derive(Debug, Serialize)]
pub(crate) struct Drawing {
    /// In reverse post-order.
    blocks: Vec<Node>,
}

/// A block's label, its successors and its rows.
#[derive(Debug, Serialize)]
struct Node(String, Vec<usize>, Vec<Row>);

/// An access: its instruction's number unless it is a phi, its MemorySSA, what it does, and its source line.
#[derive(Debug, Serialize)]
struct Row(Option<usize>, String, String, Option<u32>);

impl Drawing {
    pub fn new<'m>(debug: &Debug<'m>, subject: &mut Subject<'m>) -> Self {
        let blocks = subject.case.memory_ssa();
        let (case, f) = (&subject.case, subject.case.optimized());
        let places: FxHashMap<_, _> = blocks.iter().enumerate().map(|(place, (block, _))| (*block, place)).collect();
        let action = |inst: Value| match f.op(inst) {
            Op::Load => format!("load {}", f.spell(f.operand(inst, 0))),
            Op::Store => format!("store {}", f.spell(f.operand(inst, 1))),
            op if op.is_call() => match (case.kind_of(f, inst), f.call(inst).callee) {
                (Some(kind), _) => crate::words::access(kind).to_owned(),
                (None, Some(callee)) => format!("call {}", debug.function_name(callee)),
                (None, None) => "call".to_owned(),
            },
            op => op.keyword().to_owned(),
        };
        let line = |inst| Some(debug.chain(f.id(), f.metadata(inst, MetadataKind::Dbg)?)?.frame().location.line);
        let row = |(inst, ssa): (Option<Value>, _)| {
            Row(inst.map(Value::index), ssa, inst.map(action).unwrap_or_default(), inst.and_then(line))
        };
        let node = |(block, accesses): (_, Vec<_>)| {
            let mut successors: Vec<_> = f.successors(block).iter().map(|next| places[next]).collect();
            successors.sort_unstable();
            successors.dedup();
            Node(f.spell_block(block), successors, accesses.into_iter().map(row).collect())
        };
        Self { blocks: blocks.into_iter().map(node).collect() }
    }
}
