//! x86-64.

use std::sync::LazyLock;

use super::{Flow, Mnemonics, RegisterFile, Target};
use crate::text::{self, words};

pub fn target() -> Target {
    Target {
        registers: registers(),
        frame_pointer: "$rbp",
        jump: "JMP_1",
        splits_epilogues: true,
        invert,
        size,
        branch_size,
        flow,
        is_ordinary,
    }
}

fn registers() -> RegisterFile {
    // Lanes: bits 0-7, 8-15, 16-31 and 32-63. The last has no name, and LLVM ends its life at any write.
    const LANES: [u8; 6] = [0b1111, 0b0111, 0b0011, 0b0001, 0b0010, 0b0100];
    let lettered = ["a", "b", "c", "d"].map(|r| format!("r{r}x e{r}x {r}x {r}l {r}h h{r}x"));
    let pointers = ["si", "di", "bp"].map(|r| format!("r{r} e{r} {r} {r}l {r}h h{r}"));
    let numbered = (8..32).map(|n| format!("r{n} r{n}d r{n}w r{n}b r{n}bh r{n}wh"));
    let mut file = RegisterFile::default();
    for family in lettered.into_iter().chain(pointers).chain(numbered) {
        file.add_family(family.split(' ').map(str::to_owned).zip(LANES), 0b1000);
    }
    for number in 0..32 {
        file.add_nested(&["zmm", "ymm", "xmm"], number);
    }
    for number in 0..8 {
        file.add_nested(&["k"], number);
    }
    file.add_nested(&["eflags"], "");
    file.add_reserved("noreg rsp esp sp spl rip eip ssp mxcsr fpcw fpsw cs ds es fs gs ss");
    file.add_call_mask("csr_64", "rbx rbp r12 r13 r14 r15");
    file
}

fn flow(opcode: &str) -> Option<Flow> {
    Some(match opcode {
        "JMP_1" => Flow::Jump,
        "JCC_1" => Flow::Branch,
        "JMP64r" | "JMP64m" | "JMP64r_NT" | "JMP64m_NT" => Flow::IndirectJump,
        "RET" | "RET64" | "RETI64" | "TAILJMPd64" | "TAILJMPr64" | "TAILJMPm64" => Flow::Return,
        "TCRETURNdi64" | "TCRETURNri64" | "TCRETURNmi64" => Flow::Return,
        "TAILJMPd64_CC" | "TCRETURNdi64cc" => Flow::SideExit,
        _ => return None,
    })
}

fn is_ordinary(opcode: &str) -> bool {
    const SCALAR: &str = "ADC ADD AND ANDN BEXTR BLSI BLSMSK BLSR BSF BSR BSWAP BT BTC BTR BTS BZHI CBW CDQ CDQE CMOV \
        CMP CQO CWD CWDE DEC DIV IDIV IMUL INC LEA LZCNT MOV MOVBE MOVSX MOVZX MUL MULX NEG NOT OR PDEP PEXT POP \
        POPCNT PUSH ROL ROR RORX SAR SARX SBB SETCC SHL SHLD SHLX SHR SHRD SHRX SUB TEST TZCNT XOR";
    const VECTOR: &str = "ADD AND ANDN BLEND BLENDV BROADCAST CMP COMI CVT CVTSI CVTT DIV EXTRACT EXTRACTF EXTRACTI \
        FMADD FMSUB FNMADD FNMSUB INSERT INSERTF INSERTI MAX MAXC MIN MINC MOV MOVA MOVDDUP MOVDI MOVDQA MOVDQU MOVH \
        MOVHL MOVL MOVLH MOVMSK MOVPDI MOVPQI MOVQI MOVU MOVZPQIL MUL OR PABS PACKSS PACKUS PADD PADDUS PALIGNR PAND \
        PANDN PAVG PBLEND PBLENDV PBROADCAST PCMPEQ PCMPGT PERM PERMIL PEXTR PINSR PMADD PMAX PMAXU PMIN PMINU PMOVMSK \
        PMOVSX PMOVZX PMUL PMULH PMULHU PMULL PMULU POR PSHUF PSHUFH PSHUFL PSLL PSRA PSRL PSUB PSUBUS PTEST PUNPCKH \
        PUNPCKL PXOR ROUND SHUF SQRT SUB UCOMI UNPCKH UNPCKL XOR";
    static SCALARS: LazyLock<Mnemonics> = LazyLock::new(|| Mnemonics::new(SCALAR, &[]));
    static VECTORS: LazyLock<Mnemonics> =
        LazyLock::new(|| Mnemonics::new(VECTOR, &['B', 'W', 'D', 'Q', 'S', 'P', 'Y', 'Z']));

    // Other suffixes mark the x87 stack and pseudo-instructions.
    let plain_suffix = |suffix| matches!(suffix, "alt" | "Int" | "NOREX" | "REV" | "DB" | "32r" | "ND");
    match opcode {
        "CALL64pcrel32" | "CALL64r" | "CALL64m" | "TRAP" | "V_SET0" | "FsFLD0SS" | "FsFLD0SD" => true,
        _ if !opcode.split('_').skip(1).all(plain_suffix) => false,
        _ => SCALARS.contains(opcode) || VECTORS.contains(opcode.strip_prefix('V').unwrap_or(opcode)),
    }
}

fn invert(branch: &str) -> Option<String> {
    let condition = words(branch).skip_while(|word| !word.starts_with("%bb.")).nth(1)?;
    let code = condition.parse::<u8>().ok().filter(|&code| code < 16)?;
    Some(text::apply(branch, vec![(condition, (code ^ 1).to_string())]))
}

fn branch_size(flow: Flow, distance: u32) -> u32 {
    match flow {
        _ if distance < 120 => 2,
        Flow::Branch => 6,
        _ => 5,
    }
}

fn size(opcode: &str, text: &str) -> u32 {
    let digits = opcode.trim_start_matches(|letter: char| letter.is_ascii_uppercase());
    let (mnemonic, form) = (text::before(opcode, digits), digits.trim_start_matches(|digit: char| digit.is_numeric()));
    let explicit = || words(text).take_while(|word| !word.starts_with("implicit"));
    let extended = explicit().any(|word| matches!(word.as_bytes(), [b'$', b'r', b'0'..=b'9', ..]));
    let opcode_bytes = match (mnemonic, form) {
        ("RET", _) => return 1,
        ("PUSH" | "POP", "r") => return 1 + u32::from(extended),
        ("CALL", "pcrel32") | ("TAILJMP", "d64") => return 5,
        ("MOV", "ri") if digits == "64ri" => return 10,
        ("MOV", "ri") if digits == "32ri" => return 5 + u32::from(extended),
        ("MOVZX" | "MOVSX" | "CMOV" | "SETCC" | "IMUL" | "BT", _) => 3,
        _ if text.contains("mm") => 4,
        _ => 2,
    };
    let operand_bytes = |word: &str| match word.parse::<i64>() {
        Ok(0 | 1) => 0,
        Ok(number) => 1 + 3 * u32::from(i8::try_from(number).is_err()),
        Err(_) => 4 * u32::from(word == "$rip") + u32::from(word == "$rsp"),
    };
    let immediate_bytes = if mnemonic == "MOV" && form.contains('i') && !digits.starts_with('8') { 3 } else { 0 };
    let prefix_bytes = u32::from(extended || digits.starts_with("64") && !digits.contains('_'));
    opcode_bytes + prefix_bytes + immediate_bytes + explicit().take(16).map(operand_bytes).sum::<u32>()
}
