//! AArch64.

use std::sync::LazyLock;

use super::{Flow, Mnemonics, RegisterFile, Target};
use crate::text::{self, words};

pub fn target() -> Target {
    Target {
        registers: registers(),
        frame_pointer: "$fp",
        jump: "B",
        splits_epilogues: false,
        invert,
        size: |_, _| 4,
        branch_size: |_, _| 4,
        flow,
        is_ordinary,
    }
}

fn registers() -> RegisterFile {
    let mut file = RegisterFile::default();
    for number in 0..29 {
        file.add_nested(&["x", "w"], number);
    }
    file.add_nested(&["fp", "w29"], "");
    file.add_nested(&["lr", "w30"], "");
    for number in 0..32 {
        file.add_nested(&["z", "q", "d", "s", "h", "b"], number);
    }
    file.add_nested(&["nzcv"], "");
    file.add_reserved("noreg sp wsp xzr wzr fpcr fpsr");
    file.add_call_mask(
        "csr_aarch64_aapcs",
        "x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 fp lr d8 d9 d10 d11 d12 d13 d14 d15",
    );
    file
}

fn flow(opcode: &str) -> Option<Flow> {
    Some(match opcode {
        "B" => Flow::Jump,
        "Bcc" | "CBZW" | "CBZX" | "CBNZW" | "CBNZX" | "TBZW" | "TBZX" | "TBNZW" | "TBNZX" => Flow::Branch,
        "BR" => Flow::IndirectJump,
        "RET" | "RET_ReallyLR" | "TCRETURNdi" | "TCRETURNri" => Flow::Return,
        "TCRETURNrix16x17" | "TCRETURNrix17" | "TCRETURNrinotx16" => Flow::Return,
        _ => return None,
    })
}

/// Exclusive loads and stores are left out, since a jump between the two may make the store fail forever.
fn is_ordinary(opcode: &str) -> bool {
    const STEMS: &str = "ABS ADC ADD ADDP ADDV ADRP AND ASRV BFM BIC BIF BIT BSL BSP CCMN CCMP CLS CLZ CMEQ CMGE CMGT \
        CMHI CMHS CMLE CMLT CMTST CNT CSEL CSINC CSINV CSNEG DUP EON EOR EXT EXTR FABD FABS FADD FADDP FCCMP FCCMPE \
        FCMEQ FCMGE FCMGT FCMP FCMPE FCSEL FCVT FCVTA FCVTL FCVTM FCVTN FCVTP FCVTZ FDIV FMADD FMAX FMAXNM FMIN FMINNM \
        FMLA FMLS FMOV FMSUB FMUL FNEG FNMADD FNMSUB FNMUL FRINTA FRINTI FRINTM FRINTN FRINTP FRINTX FRINTZ FSQRT FSUB \
        INS LDAR LDP LDR LDUR LSLV LSRV MADD MLA MLS MOVI MOVK MOVN MOVZ MSUB MUL MVNI NEG NOT ORN ORR RBIT \
        REV RORV SADDL SADDW SBC SBFM SCVTF SDIV SHL SHRN SMADDL SMAX SMIN SMOV SMSUBL SMULH SMULL SSHL SSHLL SSHR \
        STLR STP STR STUR SUB TBL TRN UADDL UADDLV UADDW UBFM UCVTF UDIV UMADDL UMAX UMAXV UMIN UMINV UMOV UMSUBL \
        UMULH UMULL USHL USHLL USHR USRA UZP XTN ZIP";
    const WHOLE_PREFIXES: [&str; 10] =
        ["LD1i", "LD1Rv", "LD1Onev", "ST1i", "ST1Onev", "MOVi32imm", "MOVi64imm", "MOVaddrCP", "MOVaddrJT", "LOADgot"];
    static MNEMONICS: LazyLock<Mnemonics> =
        LazyLock::new(|| Mnemonics::new(STEMS, &['B', 'H', 'W', 'X', 'S', 'D', 'Q', 'U']));

    // A capital after an underscore marks the scalable vector extensions.
    let scalable = opcode.split('_').skip(1).any(|suffix| !suffix.starts_with(|c: char| c.is_ascii_lowercase()));
    matches!(opcode, "BL" | "BLR" | "BLRNoIP" | "BRK" | "MOVaddr")
        || WHOLE_PREFIXES.iter().any(|prefix| opcode.starts_with(prefix)) && !opcode.contains("AUTH")
        || !scalable && MNEMONICS.contains(opcode)
}

fn invert(branch: &str) -> Option<String> {
    let mut rest = words(branch).skip_while(|word| flow(word).is_none());
    let opcode = rest.next()?;
    let patch = if opcode == "Bcc" {
        let condition = rest.next()?;
        // 14 and 15 both mean "always".
        (condition, (condition.parse::<u8>().ok().filter(|&code| code < 14)? ^ 1).to_string())
    } else if opcode.contains('N') {
        (opcode, opcode.replace("NZ", "Z"))
    } else {
        (opcode, opcode.replace('Z', "NZ"))
    };
    Some(text::apply(branch, vec![patch]))
}
