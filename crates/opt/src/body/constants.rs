//! The function's methods that need it mutable, but change nothing that an analysis reads.

use std::ops::Range;

use memopt_cfg::Block;
use memopt_ir::{CallSite, Constant, Error, GlobalId, Header, NameSuffix, Type, Types, Value};

use super::Body;

macro_rules! forward {
    ($(fn $name:ident($($parameter:ident: $ty:ty),*) $(-> $result:ty)?;)*) => {$(
        #[inline]
        pub fn $name(&mut self, $($parameter: $ty),*) $(-> $result)? {
            self.f.$name($($parameter),*)
        }
    )*};
}

impl<'m> Body<'m> {
    // Constants and types.
    forward! {
        fn int(ty: Type, bits: u128) -> Value;
        fn bool(truth: bool) -> Value;
        fn with_bits(ty: Type, bits: u128) -> Option<Value>;
        fn constant(constant: &Constant) -> Value;
        fn zero(ty: Type) -> Value;
        fn undef(ty: Type) -> Value;
        fn poison(ty: Type) -> Value;
        fn global_offset(base: Value, offset: i64) -> Value;
        fn initial_value(id: GlobalId, start: u64, ty: Type) -> Option<Value>;
        fn types_mut() -> &mut Types<'m>;
    }

    // Queries that fill a table.
    forward! {
        fn index_phis(block: Block);
        fn call_site(inst: Value) -> Result<CallSite, Error>;
        fn read_header() -> Result<Header, Error>;
    }

    // Names and debug records.
    forward! {
        fn name_after(inst: Value, namesake: Value, suffix: NameSuffix);
        fn describe(variable: usize, value: Value, inst: Value);
        fn declare_part(variable: usize, bytes: Range<u64>) -> Option<usize>;
    }
}
