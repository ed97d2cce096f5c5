//! Tells a function's analyses what its calls may do.

use std::sync::Arc;

use memopt_ir::{Type, Value, ValueAttrs, ValueFlags};

use super::Body;
use crate::facts::{Callees, ParameterSet, Place, Summary};

impl Body<'_> {
    /// Takes the summaries of some calls, and the parameters that count as `noalias`.
    pub fn learn_of_callees(&mut self, calls: Vec<(Value, Arc<Summary>)>, noalias: ParameterSet) {
        let mut callees = Callees { noalias, ..Callees::default() };
        for (call, summary) in calls {
            self.assume_summary(call, &summary);
            for footprint in &summary.footprints {
                if let Place::Global(global) = footprint.place {
                    callees.addresses.entry(global).or_insert_with(|| self.f.global_address(global, Type::PTR));
                }
            }
            callees.summaries.insert(call, summary);
        }
        self.alias.any_mut().expect("a body has its alias analysis throughout").callees = callees;
        // A call may now be a use, or no access at all.
        self.ssa.take();
        self.drop_alias_facts();
        self.drop_must_execute();
    }

    /// Gives a call as much of a summary as attributes can say.
    fn assume_summary(&mut self, call: Value, summary: &Summary) {
        self.f.assume_of_call(call, &summary.attrs());
        for (index, &captures) in summary.captures.iter().enumerate() {
            let is_copied = self.argument_attrs(call)[index].flags.has(ValueFlags::BYVAL);
            if self.types().is_pointer(self.ty(self.operand(call, index))) && !is_copied {
                let mut attrs = ValueAttrs::default();
                attrs.access = summary.effect_on(index);
                attrs.captures = captures;
                self.f.assume_of_argument(call, index, &attrs);
            }
        }
    }
}
