//! Promises that the source does not make, but that are inferred or tried out. They are never written out.

use super::{Function, Value};
use crate::{FnAttrs, Global, ValueAttrs};

impl<'s> Global<'s> {
    /// A copy of a function's header, to be changed and [assumed](Function::assume_header).
    #[doc(hidden)]
    pub fn copy_header(&self) -> Global<'s> {
        Global {
            parameters: self.parameters.clone(),
            name: self.name.clone(),
            initializer: Default::default(),
            ..*self
        }
    }
}

impl<'m> Function<'m> {
    /// Takes the attributes of the function and its parameters from a copy of its header.
    #[doc(hidden)]
    pub fn assume_header(&mut self, header: &'m Global<'m>) {
        self.header = super::HeaderFacts::Read(header);
    }

    /// Adds to what a call promises.
    #[doc(hidden)]
    pub fn assume_of_call(&mut self, call: Value, attrs: &FnAttrs) {
        let index = self.node(call).extra as usize;
        self.calls[index].attrs.add(attrs);
    }

    /// Adds to what a call, and its copies, promise of an argument.
    #[doc(hidden)]
    pub fn assume_of_argument(&mut self, call: Value, index: usize, attrs: &ValueAttrs) {
        let call = *self.call(call);
        self.argument_attrs[call.first_attrs as usize..][..call.argument_count as usize][index].add(attrs);
    }
}
