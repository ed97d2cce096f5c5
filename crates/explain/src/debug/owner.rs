//! The objects that a finding names in place of their private members.

/// A kind of object whose members are not the user's to name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    /// A vector or a string.
    Sequence,
    SmartPointer,
    /// A Rust reference to a slice or to a trait object.
    WidePointer,
    /// An object of a class with virtual functions, of which the vtable pointer is meant.
    Vtable,
    Other,
}

impl Owner {
    /// For the type of the standard library that declares the member.
    pub(super) fn named(ty: &str) -> Self {
        match ty.split('<').next() {
            Some("Vec" | "String" | "vector" | "_Vector_base" | "basic_string") => Self::Sequence,
            Some("Rc" | "Arc" | "unique_ptr" | "shared_ptr" | "__shared_ptr") => Self::SmartPointer,
            _ => Self::Other,
        }
    }
}
