//! What shows that memopt ran in a build: a mark in each object, and counts for `MEMOPT_STATS`.

use std::env;

use memopt_ir::{Edits, FieldValue, MetadataNode, MetadataOperand, Module, NodeRef};
use memopt_opt::Outcome;

/// The list of a module's producers. For ELF, the code generator writes them to `.comment`.
const PRODUCERS: &str = "llvm.ident";

/// One figure of the summary.
struct Total {
    label: &'static str,
    /// The statistics that add up to it, as `memopt -stats` describes them.
    statistics: &'static [&'static str],
}

const TOTALS: [Total; 6] = [
    Total {
        label: "loads removed",
        statistics: &[
            "loads replaced by known values",
            "loads replaced by phis",
            "loads assembled from several writes",
            "loads of an invariant group",
            "masked loads replaced by known values",
        ],
    },
    Total {
        label: "writes removed",
        statistics: &[
            "dead writes removed",
            "constant stores merged",
            "stores of what is there already",
            "writes of what is there already",
        ],
    },
    Total {
        label: "copies removed",
        statistics: &[
            "slots built in their destination",
            "slots built in a heap block",
            "results built in a box",
            "results built in a vector",
            "slots replaced by their source",
            "snapshots replaced by loads of the original",
            "copies that change nothing",
            "copies of undefined bytes",
            "copies of what is there already",
        ],
    },
    Total {
        label: "moved out of loops",
        statistics: &["loads, calls and divisions hoisted", "stores moved out of loops", "copies and fills hoisted"],
    },
    Total {
        label: "heap blocks removed",
        statistics: &["unread heap blocks removed", "heap copies replaced by their original"],
    },
    Total { label: "stack buffers for heap blocks", statistics: &["buffers"] },
];

/// Adds memopt to the module's producers. A module that names none, as with `-fno-ident`, is meant to stay so.
pub fn mark(module: &Module<'_>, edits: &mut Edits) {
    let producers: Vec<_> = module.named_metadata(PRODUCERS).iter().filter_map(MetadataOperand::node).collect();
    let mark = [memopt_driver::MARK, env!("CARGO_PKG_VERSION")].concat().into_bytes();
    let is_mark = |&node: &_| matches!(&module.tuple(node)[..], [MetadataOperand::String(text)] if **text == *mark);
    if producers.is_empty() || producers.iter().any(is_mark) {
        return;
    }
    let mut nodes: Vec<_> = producers.into_iter().map(NodeRef::from).collect();
    nodes.push(NodeRef::new(&MetadataNode::tuple([FieldValue::String(mark)]), module.types()));
    edits.set_named_metadata(module, PRODUCERS, &nodes);
}

pub fn wants_summary() -> bool {
    env::var_os("MEMOPT_STATS").is_some_and(|value| !value.is_empty() && value != "0")
}

/// What was removed from a module, on one line.
pub fn summary(outcome: &Outcome) -> String {
    let mut figures = Vec::new();
    for Total { label, statistics } in TOTALS {
        let counted = outcome.statistics.iter().filter(|((_, description), _)| statistics.contains(description));
        let count: u64 = counted.map(|(_, count)| count).sum();
        if count > 0 {
            figures.push(format!("{label}: {count}"));
        }
    }
    if figures.is_empty() { "nothing removed".to_owned() } else { figures.join(", ") }
}
