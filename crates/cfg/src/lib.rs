//! Dominators, loops, frontiers and SSA construction over any control-flow graph.
//!
//! Everything here takes near-linear time and memory, in a few flat arrays, and nothing recurses.
//!
//! ```
//! use memopt_cfg::{Block, Dominators, EdgeList, Frontiers, Loops, Reaching, Variable};
//!
//! let [entry, header, body, exit] = [0, 1, 2, 3].map(Block::new);
//! let graph = EdgeList::new(4, entry, &[(entry, header), (header, body), (header, exit), (body, header)]);
//! let dominators = Dominators::new(&graph);
//! assert_eq!(dominators.idom(exit), Some(header));
//! assert_eq!(Loops::new(&graph, &dominators).block_depth(body), 1);
//!
//! let mut frontiers = Frontiers::new(&graph, &dominators);
//! let counter = Variable::new(&dominators, &mut frontiers, [entry, body]);
//! assert_eq!(counter.at_entry(&dominators, exit), Reaching::Phi(header));
//! ```

#![warn(missing_docs)]

mod dominators;
mod edge_list;
mod frontiers;
mod graph;
mod jump;
mod loops;
mod reversed;
mod variable;

pub use dominators::Dominators;
pub use edge_list::EdgeList;
pub use frontiers::Frontiers;
pub use graph::{Block, Graph};
pub use loops::{Loop, Loops};
pub use reversed::Reversed;
pub use variable::{Reaching, Variable};

/// Stands for a missing index in a flat array.
const NONE: u32 = u32::MAX;
