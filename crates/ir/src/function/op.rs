//! Opcodes, and the small enumerations that instructions carry.

use crate::attributes::flag_set;

macro_rules! opcodes {
    ($($op:ident $word:literal)*) => {
        /// What a value is: an argument, a kind of constant, or an instruction.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Op {
            /// An integer constant of at most 128 bits.
            Int,
            /// A `float` or `double` constant.
            Float,
            /// `null`, or `zeroinitializer` of a type that has no other spelling for it.
            Zero,
            /// `undef`.
            Undef,
            /// `poison`.
            Poison,
            /// The address of a global.
            Global,
            /// A global's address plus a constant. The global is its operand.
            GlobalOffset,
            /// Any other constant, known only by its text.
            Opaque,
            /// An argument of the function.
            Argument,
            /// An instruction that was erased, or a name that is not defined yet.
            Erased,
            $(#[doc = concat!("The instruction `", stringify!($op), "`, by LLVM's name.")] $op,)*
        }

        impl Op {
            /// The instruction's keyword, or nothing.
            pub fn keyword(self) -> &'static str {
                match self {
                    $(Self::$op => const { as_str($word) },)*
                    _ => "",
                }
            }

            #[inline(always)]
            pub(crate) fn named(word: &[u8]) -> Option<Self> {
                match word {
                    $($word => Some(Self::$op),)*
                    _ => None,
                }
            }
        }
    };
}

const fn as_str(word: &'static [u8]) -> &'static str {
    match std::str::from_utf8(word) {
        Ok(word) => word,
        Err(_) => panic!("keywords are ASCII"),
    }
}

// The order matters: classes of opcodes are ranges.
opcodes! {
    Add b"add" Sub b"sub" Mul b"mul" UDiv b"udiv" SDiv b"sdiv" URem b"urem" SRem b"srem" Shl b"shl" LShr b"lshr"
    AShr b"ashr" And b"and" Or b"or" Xor b"xor"
    FAdd b"fadd" FSub b"fsub" FMul b"fmul" FDiv b"fdiv" FRem b"frem"
    Trunc b"trunc" ZExt b"zext" SExt b"sext" FpTrunc b"fptrunc" FpExt b"fpext" FpToUi b"fptoui" FpToSi b"fptosi"
    UiToFp b"uitofp" SiToFp b"sitofp" PtrToInt b"ptrtoint" PtrToAddr b"ptrtoaddr" IntToPtr b"inttoptr"
    BitCast b"bitcast" AddrSpaceCast b"addrspacecast"
    FNeg b"fneg" ICmp b"icmp" FCmp b"fcmp" Gep b"getelementptr" Select b"select" Freeze b"freeze"
    ExtractValue b"extractvalue" InsertValue b"insertvalue" ExtractElement b"extractelement"
    InsertElement b"insertelement" ShuffleVector b"shufflevector"
    Phi b"phi" Alloca b"alloca" Load b"load" Store b"store" Fence b"fence" CmpXchg b"cmpxchg" AtomicRmw b"atomicrmw"
    VaArg b"va_arg" LandingPad b"landingpad" CatchPad b"catchpad" CleanupPad b"cleanuppad"
    Call b"call" Invoke b"invoke" CallBr b"callbr"
    Ret b"ret" Br b"br" Switch b"switch" IndirectBr b"indirectbr" Resume b"resume" Unreachable b"unreachable"
    CatchSwitch b"catchswitch" CatchRet b"catchret" CleanupRet b"cleanupret"
}

impl Op {
    /// Whether it is a constant, which includes the address of a global.
    #[inline]
    pub fn is_constant(self) -> bool {
        self <= Self::Opaque
    }

    /// Whether it is an integer, a float, `null` or `zeroinitializer`: a constant whose bits are known.
    #[inline]
    pub fn is_literal(self) -> bool {
        self <= Self::Zero
    }

    /// Whether it is a constant or an argument, and so has its value before the function starts.
    #[inline]
    pub fn is_constant_or_argument(self) -> bool {
        self <= Self::Argument
    }

    /// Whether it is an instruction.
    #[inline]
    pub fn is_instruction(self) -> bool {
        self >= Self::Add
    }

    /// Whether it is arithmetic on two integers, or on two vectors of them.
    #[inline]
    pub fn is_integer_binary(self) -> bool {
        (Self::Add..=Self::Xor).contains(&self)
    }

    /// Whether it is arithmetic on two operands of any type.
    #[inline]
    pub fn is_binary(self) -> bool {
        (Self::Add..=Self::FRem).contains(&self)
    }

    /// Whether it converts one value to another type.
    #[inline]
    pub fn is_cast(self) -> bool {
        (Self::Trunc..=Self::AddrSpaceCast).contains(&self)
    }

    /// Whether it computes a value from its operands and does nothing else. A division may still trap.
    #[inline]
    pub fn is_arithmetic(self) -> bool {
        (Self::Add..=Self::ShuffleVector).contains(&self)
    }

    /// Whether it is binary arithmetic, `trunc`, `zext` or `sext`.
    #[inline]
    pub fn is_binary_or_integer_cast(self) -> bool {
        (Self::Add..=Self::SExt).contains(&self)
    }

    /// Whether it is binary arithmetic, or a cast that converts one number to another.
    #[inline]
    pub fn is_binary_or_numeric_cast(self) -> bool {
        (Self::Add..=Self::SiToFp).contains(&self)
    }

    /// Whether it is arithmetic or a phi: an instruction that only yields a value, whatever memory holds.
    #[inline]
    pub fn is_arithmetic_or_phi(self) -> bool {
        (Self::Add..=Self::Phi).contains(&self)
    }

    /// Whether it may touch memory or transfer control: any instruction but arithmetic, a phi and `alloca`.
    #[inline]
    pub fn may_have_effects(self) -> bool {
        self >= Self::Load
    }

    /// Whether it [may have effects](Self::may_have_effects) and is not a `load`.
    #[inline]
    pub fn may_have_effects_beyond_loading(self) -> bool {
        self >= Self::Store
    }

    /// Whether it is an exception pad, a call or a terminator: an instruction that takes part in control flow.
    #[inline]
    pub fn is_pad_call_or_terminator(self) -> bool {
        self >= Self::LandingPad
    }

    /// Whether it is `call`, `invoke` or `callbr`.
    #[inline]
    pub fn is_call(self) -> bool {
        (Self::Call..=Self::CallBr).contains(&self)
    }

    /// Whether it ends a block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        self >= Self::Invoke
    }

    /// Whether it must come first, after the phis, in a block that exceptions enter.
    #[inline]
    pub fn is_pad(self) -> bool {
        matches!(self, Self::LandingPad | Self::CatchPad | Self::CleanupPad | Self::CatchSwitch)
    }

    /// The flags that may follow its keyword.
    #[inline]
    pub(crate) fn allowed_flags(self) -> Flags {
        match self {
            Self::Add | Self::Sub | Self::Mul | Self::Shl | Self::Trunc => Flags::NUW | Flags::NSW,
            Self::UDiv | Self::SDiv | Self::LShr | Self::AShr => Flags::EXACT,
            Self::Or => Flags::DISJOINT,
            Self::ZExt => Flags::NNEG,
            Self::UiToFp => Flags::NNEG | Flags::FAST,
            Self::ICmp => Flags::SAMESIGN,
            Self::Gep => Flags::INBOUNDS | Flags::NUW | Flags::NSW,
            Self::Alloca => Flags::PINNED,
            Self::FAdd | Self::FSub | Self::FMul | Self::FDiv | Self::FRem | Self::FNeg | Self::FCmp => Flags::FAST,
            Self::FpTrunc | Self::FpExt | Self::SiToFp | Self::Select | Self::Phi | Self::Call => Flags::FAST,
            _ => Flags::NONE,
        }
    }

    /// Whether its two operands may be swapped.
    #[inline]
    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor | Self::FAdd | Self::FMul)
    }
}

flag_set! {
    /// An instruction's flags. All but `VOLATILE` and `PINNED` are promises that may be dropped.
    Flags(u16) {
        NUW = 1, NSW = 2, EXACT = 4, DISJOINT = 8, NNEG = 16, SAMESIGN = 32,
        // For `getelementptr`, `NSW` stands for `nusw`, which `inbounds` implies.
        INBOUNDS = 64,
        REASSOC = 1 << 7, NNAN = 1 << 8, NINF = 1 << 9, NSZ = 1 << 10, ARCP = 1 << 11, CONTRACT = 1 << 12,
        AFN = 1 << 13, FAST = 0x7f << 7,
        VOLATILE = 1 << 14,
        // An `inalloca` or `swifterror` alloca.
        PINNED = 1 << 15,
    }
}

impl Flags {
    pub(crate) const WORDS: [(&str, Self); 14] = [
        ("inbounds", Self::INBOUNDS),
        ("nuw", Self::NUW),
        ("nsw", Self::NSW),
        ("exact", Self::EXACT),
        ("disjoint", Self::DISJOINT),
        ("nneg", Self::NNEG),
        ("samesign", Self::SAMESIGN),
        ("reassoc", Self::REASSOC),
        ("nnan", Self::NNAN),
        ("ninf", Self::NINF),
        ("nsz", Self::NSZ),
        ("arcp", Self::ARCP),
        ("contract", Self::CONTRACT),
        ("afn", Self::AFN),
    ];

    #[inline]
    pub(crate) fn named(word: &[u8]) -> Option<Self> {
        match word {
            b"inbounds" => Some(Self::INBOUNDS | Self::NSW),
            b"nuw" => Some(Self::NUW),
            b"nsw" | b"nusw" => Some(Self::NSW),
            b"fast" => Some(Self::FAST),
            b"volatile" => Some(Self::VOLATILE),
            b"inalloca" | b"swifterror" => Some(Self::PINNED),
            _ => Self::WORDS.iter().find(|(name, _)| name.as_bytes() == word).map(|&(_, flag)| flag),
        }
    }
}

/// How strongly an access is ordered with those of other threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Ordering {
    /// A plain access.
    NotAtomic,
    /// `unordered`: it does not tear.
    Unordered,
    /// `monotonic`: all threads agree on the order of such accesses to one address.
    Monotonic,
    /// Acquire, release, both, or sequentially consistent.
    Synchronizing,
}

flag_set! {
    /// A comparison, as the set of outcomes for which it is true.
    Predicate(u8) {
        EQ = 1, GT = 2, GE = 3, LT = 4, LE = 5, NE = 6,
        // The same bit: `icmp` is signed, or `fcmp` is true if either operand is NaN.
        SIGNED = 8, UNORDERED = 8,
    }
}

impl Predicate {
    const INTEGER: [&str; 16] =
        ["", "eq", "ugt", "uge", "ult", "ule", "ne", "", "", "", "sgt", "sge", "slt", "sle", "", ""];
    const FLOAT: [&str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
        "true",
    ];

    fn words(op: Op) -> &'static [&'static str; 16] {
        if op == Op::ICmp { &Self::INTEGER } else { &Self::FLOAT }
    }

    #[inline]
    pub(crate) fn named(op: Op, word: &[u8]) -> Option<Self> {
        let find = || Self::words(op).iter().position(|name| name.bytes().eq(word.iter().copied()) && !word.is_empty());
        match (op, word) {
            (Op::ICmp, b"eq") => Some(Self::EQ),
            (Op::ICmp, b"ne") => Some(Self::NE),
            _ => find().map(|index| Self(index as u8)),
        }
    }

    pub(crate) fn keyword(self, op: Op) -> &'static str {
        Self::words(op)[usize::from(self.0)]
    }

    /// The same test with its operands exchanged.
    #[inline]
    pub fn swapped(self) -> Self {
        Self(self.0 & 9 | (self.0 & 2) << 1 | (self.0 & 4) >> 1)
    }

    /// The opposite test, for `op`, which is `icmp` or `fcmp`.
    #[inline]
    pub fn inverted(self, op: Op) -> Self {
        Self(self.0 ^ if op == Op::ICmp { 7 } else { 15 })
    }
}
