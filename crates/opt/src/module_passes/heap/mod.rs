//! `heap-to-stack`: gives a heap block that does not outlive a function a buffer in that function's frame.
//!
//! ```text
//! %p = call ptr @malloc(i64 %n)         %buffer = alloca [272 x i8], align 16    ; 256 bytes, and a busy flag
//! call void @fill(ptr %p)          =>   %p = (%n fits and %buffer is not busy) ? %buffer : malloc(%n)
//! call void @free(ptr %p)               call void @fill(ptr %p)
//!                                       %p == %buffer ? mark it not busy : free(%p)
//! ```
//!
//! `realloc` leaves a block in the buffer while it fits, and then moves it to the heap. A callee that allocates, grows
//! or frees the block is cloned, with the buffer as one more parameter.
//!
//! The flag decides at run time who has the buffer, so nothing need be known of sizes, loops or the order of calls. It
//! is sound because [`escape`] finds every call that may free or grow the block, and shows that no pointer to it
//! outlives the function. A pointer that unknown code may keep only for reading is allowed if [`must_free`] shows that
//! the block is freed on every way out.
//!
//! It costs nothing in a module that frees nothing. Otherwise it reads the functions around each allocation, and
//! follows only the uses of pointers to the block, within a budget that is linear in the size of the module.

mod allowance;
mod bodies;
mod buffers;
mod calls;
mod clones;
mod contexts;
mod escape;
mod frame;
mod must_free;
mod offsets;
mod recursion;
mod rewrite;
mod search;
mod sources;
mod verdict;

use memopt_ir::{GlobalId, Module};

use self::bodies::{Bodies, Outline};
use self::clones::Clones;
use self::recursion::Recursion;
use self::search::Search;
use super::plan::{ModulePass, Plan, Planner};
use crate::editor::Editor;
use crate::legality::allocator::{self, Primitive};

const REWRITE: &str = "functions given buffers for heap blocks";

pub(crate) struct HeapToStack;

impl ModulePass for HeapToStack {
    type Summary = Outline;

    /// Few bodies matter, and which ones shows only on the way. So the pass reads them as it plans.
    fn needs_every_summary(&self) -> bool {
        false
    }

    fn reads_users_of(&self, module: &Module<'_>, global: GlobalId) -> bool {
        allocator::primitive_named(module, global).is_some_and(|primitive| primitive != Primitive::Free)
            && allocator::frees_blocks(module)
    }

    fn summarize(&self, f: &Editor<'_, '_>) -> Outline {
        Outline::of(f)
    }

    fn plan(&self, outlines: &[(GlobalId, &Outline)], planner: &mut Planner<'_>) {
        if !allocator::frees_blocks(planner.module()) || !allocator::may_omit_calls(planner.program) {
            return;
        }
        let bodies = Bodies::new(planner.program, planner.source, outlines);
        let found = Search::new(&bodies, planner).run();
        let mut recursion = Recursion::among(found.families.keys().copied(), &bodies, planner.graph);
        let mut verdicts = found.verdicts;

        // Functions share clones, so all is one plan. Bisection still takes one function at a time.
        let mut plan = Plan::default();
        let mut clones = Clones::new(&bodies);
        let mut subject = None;
        // Callees run more often than their callers, so they get the stack's room first.
        let mut owners = Vec::from_iter(found.families);
        owners.sort_by_key(|&(owner, _)| recursion.rank(owner));
        for (owner, mut families) in owners {
            let room = frame::room(&bodies, owner, &recursion);
            let placed = buffers::place(&mut families, room, &mut verdicts);
            if placed.uses.is_empty() {
                continue;
            }
            match clones.propose(owner, &placed) {
                Ok(proposal) if planner.permit(REWRITE, owner) => {
                    planner.count("buffers", placed.capacities.len());
                    planner.count("functions cloned", proposal.clone_count());
                    clones.accept(proposal, &mut plan);
                    families.iter().for_each(|family| verdicts.decide(&family.verdicts, Ok(())));
                    subject.get_or_insert(owner);
                    if !recursion.may_recurse(owner) {
                        recursion.note_growth(owner, placed.bytes());
                    }
                }
                Ok(_) => break,
                Err(refusal) => families.iter().for_each(|family| verdicts.decide(&family.verdicts, Err(refusal))),
            }
        }
        planner.journal.heap_verdicts = verdicts.all;
        for refusal in verdicts.refusals {
            planner.count(refusal.statistic(), 1);
        }
        if let Some(subject) = subject {
            // No clone passes a callee anything that its original does not, and live blocks never share a buffer.
            plan.keeps_noalias = true;
            planner.submit_permitted(REWRITE, subject, plan);
        }
    }
}
