//! What attributes promise. Their text stays in the source; this is only the part that passes use.

use crate::Type;

/// Declares a set of flags.
macro_rules! flag_set {
    ($(#[$doc:meta])* $name:ident($bits:ty) { $($flag:ident = $value:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub(crate) $bits);

        #[allow(missing_docs)]
        impl $name {
            pub const NONE: Self = Self(0);
            $(pub const $flag: Self = Self($value);)*

            /// Whether every flag of `other` is set.
            #[inline]
            pub fn has(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            /// Whether some flag of `other` is set.
            #[inline]
            pub fn any(self, other: Self) -> bool {
                self.0 & other.0 != 0
            }

            /// The set without the flags of `other`.
            #[inline]
            pub fn without(self, other: Self) -> Self {
                Self(self.0 & !other.0)
            }
        }

        impl std::ops::BitOr for $name {
            type Output = Self;
            #[inline]
            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl std::ops::BitOrAssign for $name {
            #[inline]
            fn bitor_assign(&mut self, other: Self) {
                self.0 |= other.0;
            }
        }

        impl std::ops::BitAnd for $name {
            type Output = Self;
            #[inline]
            fn bitand(self, other: Self) -> Self {
                Self(self.0 & other.0)
            }
        }
    };
}
pub(crate) use flag_set;

flag_set! {
    /// Whether memory may be read, written, both or neither.
    ModRef(u8) { READ = 1, WRITE = 2, BOTH = 3, }
}

flag_set! {
    /// A `memory(...)` attribute: a [`ModRef`] for each kind of memory.
    Memory(u8) { ARGUMENTS = 0x03, INACCESSIBLE = 0x0c, ERRNO = 0x30, OTHER = 0xc0, READS = 0x55, WRITES = 0xaa, ALL = 0xff, }
}

impl Memory {
    /// What may happen to any of the given kinds of memory.
    #[inline]
    pub fn on(self, kinds: Self) -> ModRef {
        let kept = self & kinds;
        ModRef(u8::from(kept.any(Self::READS)) | u8::from(kept.any(Self::WRITES)) << 1)
    }

    /// This effect on these kinds of memory, and none on others.
    #[inline]
    pub fn only(kinds: Self, effect: ModRef) -> Self {
        kinds & Self(effect.0 * Self::READS.0)
    }
}

flag_set! {
    /// What a callee may keep of a pointer: directly, or in its result.
    Captures(u8) {
        ADDRESS = 1, PROVENANCE = 2, RETURNED_ADDRESS = 4, RETURNED_PROVENANCE = 8, RETURNED = 12, ALL = 15,
    }
}

flag_set! {
    /// Attributes of a parameter, an argument or a result.
    ValueFlags(u16) {
        NOALIAS = 1, NONNULL = 2, NOUNDEF = 4, RETURNED = 8, WRITABLE = 16, DEAD_ON_UNWIND = 32, DEAD_ON_RETURN = 64,
        SRET = 128, BYVAL = 256, ALLOCPTR = 512, IMMARG = 1024, NOFREE = 2048,
        // `inalloca`, `preallocated` and `swifterror`, which tie an argument to one particular value.
        PINNED = 4096,
        UNKNOWN = 8192,
    }
}

/// What is promised about a parameter, an argument or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ValueAttrs {
    /// The attributes that have no argument.
    pub flags: ValueFlags,
    /// What may be done through this pointer.
    pub access: ModRef,
    /// What may be kept of this pointer.
    pub captures: Captures,
    /// The base-two logarithm of the alignment.
    pub align: u8,
    /// How many bytes may be read through it.
    pub dereferenceable: u32,
    /// The type of `byval` or `sret`.
    pub pointee: Type,
    /// The longest of the ranges in `initializes`.
    pub initializes: (i32, i32),
}

impl Default for ValueAttrs {
    #[inline]
    fn default() -> Self {
        Self {
            flags: ValueFlags::NONE,
            access: ModRef::BOTH,
            captures: Captures::ALL,
            align: 0,
            dereferenceable: 0,
            pointee: Type::VOID,
            initializes: (0, 0),
        }
    }
}

impl ValueAttrs {
    /// Adds the promises of `other`.
    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.flags |= other.flags;
        self.access = self.access & other.access;
        self.captures = self.captures & other.captures;
        self.align = self.align.max(other.align);
        self.dereferenceable = self.dereferenceable.max(other.dereferenceable);
        if self.pointee == Type::VOID {
            self.pointee = other.pointee;
        }
        if self.initializes == (0, 0) {
            self.initializes = other.initializes;
        }
    }
}

flag_set! {
    /// Attributes of a function or a call.
    FnFlags(u32) {
        NOUNWIND = 1, WILLRETURN = 1 << 1, NORETURN = 1 << 2, NOFREE = 1 << 3, NOSYNC = 1 << 4, NOCALLBACK = 1 << 5,
        SPECULATABLE = 1 << 6, MUSTPROGRESS = 1 << 7, RETURNS_TWICE = 1 << 8, CONVERGENT = 1 << 9, COLD = 1 << 10,
        NOBUILTIN = 1 << 11, BUILTIN = 1 << 12, OPTNONE = 1 << 13, OPTSIZE = 1 << 14, NODUPLICATE = 1 << 15,
        NOMERGE = 1 << 16, STRICTFP = 1 << 17, NULL_IS_VALID = 1 << 18, PRESPLIT_COROUTINE = 1 << 19,
        SANITIZED = 1 << 20, NORECURSE = 1 << 21, NAKED = 1 << 22,
        // `"no-builtins"`, or `"no-builtin-NAME"` for any name.
        NO_BUILTINS = 1 << 23,
        ALLOC = 1 << 24, REALLOC = 1 << 25, FREE = 1 << 26, UNINITIALIZED = 1 << 27, ZEROED = 1 << 28,
        UNKNOWN = 1 << 29, NO_IMPLICIT_FLOAT = 1 << 30,
    }
}

/// What is promised about a function or a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct FnAttrs {
    /// The attributes that have no argument, and the kinds of `allockind`.
    pub flags: FnFlags,
    /// What memory it may read and write.
    pub memory: Memory,
    /// The arguments whose product is the size of the allocation.
    pub alloc_size: [Option<u8>; 2],
}

impl Default for FnAttrs {
    #[inline]
    fn default() -> Self {
        Self { flags: FnFlags::NONE, memory: Memory::ALL, alloc_size: [None; 2] }
    }
}

impl FnAttrs {
    /// Adds the promises of `other`.
    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.flags |= other.flags;
        self.memory = self.memory & other.memory;
        if self.alloc_size[0].is_none() {
            self.alloc_size = other.alloc_size;
        }
    }
}
