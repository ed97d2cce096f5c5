//! Parses one instruction.

use crate::error::Fault;
use crate::instruction::{Instruction, Role, is_promise};
use crate::memory::MemoryOperands;
use crate::target::{Flow, Target};
use crate::text::{self, words};

pub fn instruction<'a>(line: &'a str, target: &Target) -> Result<Instruction<'a>, Fault<'a>> {
    let mut instruction = Instruction { line: Some(line), ..Instruction::new("", Role::Movable) };
    let (mut understood, mut fixed, mut attached) = (true, false, false);
    let mut operation = &line[..0];
    let mut rest = words(line);
    while let Some(word) = rest.next() {
        let mut value = || rest.next().ok_or_else(|| Fault::new(word, format!("expected a value after `{word}`")));
        match word {
            "debug-location" => instruction.location = Some(value()?.into()),
            "debug-instr-number" => {
                instruction.debug_number = Some(value()?.parse().map_err(|_| Fault::new(word, "expected a number"))?);
            }
            "::" => {
                instruction.memory = MemoryOperands::Read(text::after(line, word));
                if let Some(stray) = rest.find(|operand| !operand.starts_with('(') && *operand != "{") {
                    return Err(Fault::new(stray, "expected a memory operand in parentheses"));
                }
            }
            "nomerge" => return Err(unreadable(word, "a call marked `nomerge`")),
            "<unserializable" => return Err(unreadable(word, "this unwind directive")),
            "<mcsymbol"
                if text::after(line, word).starts_with(" >")
                    && !matches!(instruction.opcode, "CFI_INSTRUCTION" | "EH_LABEL") =>
            {
                return Err(unreadable(word, "an unnamed symbol"));
            }
            _ if attached => understood = false,
            _ => {
                operation = &line[..text::offset_in(line, word) + word.len()];
                if instruction.opcode.is_empty() && word.starts_with(|first: char| first.is_ascii_uppercase()) {
                    instruction.opcode = word;
                } else {
                    fixed |= word == "frame-setup";
                    understood &= is_known_word(word, &instruction, target)?;
                }
                continue;
            }
        }
        attached = true;
    }
    if rest.unbalanced {
        return Err(Fault::new(line, "a bracket or quote is not closed on this line"));
    }
    if instruction.opcode.is_empty() {
        return Err(Fault::new(line, "expected a machine instruction"));
    }
    let attachments = Some(text::after(line, operation)).filter(|rest| rest.contains("%bb."));
    if let Some(block) = attachments.and_then(|rest| words(rest).find(|word| word.starts_with("%bb."))) {
        return Err(Fault::new(block, "a block must be named among the operands, before any attachment"));
    }
    if instruction.opcode == "EH_LABEL" {
        return Err(landing_pad(instruction.opcode));
    }
    instruction.operation = operation.into();
    if instruction.opcode == "CFI_INSTRUCTION"
        && let Some(label) = directive_label(operation)
    {
        instruction.operation = text::apply(operation, vec![(label, String::new())]).into();
        instruction.line = None;
    }
    if instruction.opcode.starts_with("DBG_") {
        instruction.role = Role::Debug;
        return Ok(instruction);
    }
    let flow = target.classify(instruction.opcode);
    instruction.flow = flow.unwrap_or(Flow::Continues);
    instruction.size = target.size(instruction.opcode, operation);
    if !understood || matches!(flow, None | Some(Flow::SideExit)) {
        instruction.role = Role::Unknown;
    } else if fixed {
        instruction.role = Role::Fixed;
    }
    Ok(instruction)
}

/// The label that llc prints in some unwind directives. It neither uses it nor can read it, so it is removed.
pub fn directive_label(line: &str) -> Option<&str> {
    let operands = text::after(line, words(line).find(|&word| word == "CFI_INSTRUCTION")?);
    let label = &operands[operands.find("<mcsymbol ")?..];
    Some(&label[..=label.find('>')?])
}

pub fn unreadable<'a>(place: &'a str, what: &str) -> Fault<'a> {
    Fault::new(place, format!("llc cannot read back {what}"))
}

pub fn landing_pad(place: &str) -> Fault<'_> {
    Fault::new(place, "llc loses the exception tables of a function with landing pads when it reads MIR back")
}

/// Whether a flag or operand means the same wherever its instruction stands.
fn is_known_word<'a>(word: &'a str, instruction: &Instruction<'_>, target: &Target) -> Result<bool, Fault<'a>> {
    Ok(match word.as_bytes() {
        [b'$', ..] => target.registers.parts(word).all(|register| register.is_some()),
        [b'%', rest @ ..] if instruction.opcode.is_empty() || rest.first().is_some_and(u8::is_ascii_digit) => {
            return Err(Fault::new(word, "a virtual register: memopt mir works after register allocation"));
        }
        [b'%' | b'@' | b'&' | b'-' | b'+' | b'0'..=b'9', ..] | b"=" => true,
        _ if instruction.opcode == "CFI_INSTRUCTION" => !word.starts_with('<'),
        _ => {
            is_promise(word)
                || matches!(word, "implicit" | "implicit-def" | "def" | "undef" | "early-clobber")
                || matches!(word, "frame-setup" | "frame-destroy")
                || ["csr_", "target-flags(", "CustomRegMask(", "blockaddress("]
                    .iter()
                    .any(|kind| word.starts_with(kind))
        }
    })
}
