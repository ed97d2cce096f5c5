//! The machine that a module is for, as far as costs and faults depend on it.

/// The least that can be protected. Part of a larger object may be a guard page, whatever is promised of the whole.
pub(crate) const PAGE_BYTES: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    X86_64,
    AArch64,
    RiscV,
    Nvptx,
    Generic,
}

impl Target {
    pub fn of(triple: &[u8]) -> Self {
        match triple.split(|&byte| byte == b'-').next().unwrap_or_default() {
            b"x86_64" | b"x86_64h" | b"amd64" => Self::X86_64,
            b"aarch64" | b"aarch64_be" | b"arm64" | b"arm64e" => Self::AArch64,
            b"riscv32" | b"riscv64" => Self::RiscV,
            b"nvptx" | b"nvptx64" => Self::Nvptx,
            _ => Self::Generic,
        }
    }
}
