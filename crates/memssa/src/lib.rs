//! MemorySSA for any compiler: the graph, its updater and a clobber walker with no scan limit.
//!
//! All of memory is one SSA variable. An instruction that may write it is a *def*, one that only reads it is a *use*,
//! and *phis* merge it where control flow joins. A host supplies a [`memopt_cfg::Graph`], the [`Effect`] of each
//! instruction, and an [`Oracle`] that knows which defs write which locations.
//!
//! ```
//! use memopt_cfg::{Block, Dominators, EdgeList, Frontiers};
//! use memopt_memssa::{Context, Effect, Inst, MemorySsa, Oracle, Walker};
//!
//! /// The variable that each instruction touches.
//! struct Variables(Vec<char>);
//!
//! impl Oracle for Variables {
//!     type Location = char;
//!     type Key = ();
//!     fn clobbers(&mut self, inst: Inst, location: &char) -> bool {
//!         self.0[inst.index()] == *location
//!     }
//! }
//!
//! // x = 1; if (..) y = 2; return x;
//! let [entry, then, join] = [0, 1, 2].map(Block::new);
//! let [store_x, store_y, load_x] = [0, 1, 2].map(Inst::new);
//! let code = [[(store_x, Effect::Def)], [(store_y, Effect::Def)], [(load_x, Effect::Use)]];
//! let graph = EdgeList::new(3, entry, &[(entry, then), (entry, join), (then, join)]);
//! let dominators = Dominators::new(&graph);
//! let mut frontiers = Frontiers::new(&graph, &dominators);
//! let ssa = MemorySsa::build(&graph, &dominators, &mut frontiers, |block| code[block.index()].into_iter());
//!
//! let start = ssa.defining(ssa.access(load_x).unwrap());
//! assert_eq!(Some(start), ssa.phi(join));
//!
//! let mut oracle = Variables(vec!['x', 'y', 'x']);
//! let mut cx = Context { graph: &graph, dominators: &dominators, ssa: &ssa, oracle: &mut oracle };
//! let clobber = Walker::default().clobber(&mut cx, start, &'x', ssa.live_on_entry());
//! assert_eq!(clobber, ssa.access(store_x));
//! ```

#![warn(missing_docs)]

mod access;
mod build;
mod list;
mod oracle;
mod ssa;
mod update;
mod verify;
mod walker;

pub use access::{Access, AccessKind, Effect, Inst};
pub use oracle::{Context, Oracle};
pub use ssa::MemorySsa;
pub use update::Place;
pub use walker::Walker;
