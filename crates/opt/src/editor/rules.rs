//! The rules of legality that memopt's own passes use, and the edits that weaken an instruction's promises to match.

use memopt_cfg::Loop;
use memopt_ir::{Block, Position, Value};

use super::Editor;
use crate::facts::effects::{self, accessed};
use crate::legality::{merge, operands, removal, speculation};
use crate::rewrite::preheaders;

impl Editor<'_, '_> {
    /// Whether it is a load or a store that may be moved, merged or removed: it is neither volatile nor atomic, and its
    /// address is not `swifterror` or `inalloca`.
    pub fn is_simple_access(&self, inst: Value) -> bool {
        effects::is_plain_access(self, inst) && !operands::is_pinned(self, accessed(self, inst).0)
    }

    /// Whether the instruction can go once nothing uses its result.
    pub fn is_removable(&self, inst: Value) -> bool {
        removal::is_removable(self.body.program, self, inst)
    }

    /// Whether arithmetic or a call is harmless on a path where it did not run, for any operands. False for a load.
    pub fn is_speculatable(&self, inst: Value) -> bool {
        speculation::cannot_trap(self.body, inst)
    }

    /// Whether `inst` is sure to run once `from` is entered, with nothing before it that may not return or that may
    /// make an address accessible. False if `from` is in a loop that `inst` is not in.
    pub fn must_execute(&self, from: Block, inst: Value) -> bool {
        let stays_in_loop = self.loops().innermost(from).is_none_or(|l| self.loops().contains(l, self.block_of(inst)));
        stays_in_loop && self.body.must_reach(from, inst)
    }

    /// The block that enters a loop and goes nowhere else. `None` if there is none, or if the loop's metadata forbids
    /// moving code out of it.
    pub fn preheader(&self, l: Loop) -> Option<Block> {
        preheaders::preheader(self.body, l)
    }

    /// Moves an instruction out of a loop to the end of its [preheader](Self::preheader), and drops the metadata that
    /// holds for only one iteration, or only on the paths where it ran. The analyses stay valid.
    ///
    /// Its operands must be [available](Self::is_available) there, what it reads must not change in the loop, and it
    /// must be [sure to run](Self::must_execute) or [speculatable](Self::is_speculatable).
    pub fn hoist(&mut self, inst: Value, preheader: Block) {
        if !self.must_execute(preheader, inst) {
            merge::speculate(self.body, inst);
        }
        let body = &mut *self.body;
        let has_repeated_scopes = body.alias().has_repeated_scopes();
        body.move_to(inst, Position::Before(body.terminator(preheader)));
        merge::leave_iteration(body, inst, has_repeated_scopes);
    }

    /// Replaces an instruction by an earlier one that computes or loads the same, which keeps only the flags and
    /// metadata that are true of both. The analyses stay valid.
    pub fn replace_by_twin(&mut self, inst: Value, earlier: Value) {
        merge::stand_in(self.body, earlier, inst);
        self.body.replace_and_erase(inst, earlier);
    }
}
