//! Keeps debug information true of a shared tail, whichever block led into it.

use crate::instruction::{Instruction, Role};
use crate::text::words;

/// Merges the annotations that two copies have between the same two instructions. A variable that they do not
/// describe alike becomes unavailable, since neither description holds on every path.
pub fn merge_annotations<'a>(mut ours: Vec<Instruction<'a>>, theirs: Vec<Instruction<'a>>) -> Vec<Instruction<'a>> {
    let statement =
        |it: &Instruction<'a>| (it.role == Role::Debug).then(|| (it.operation.clone(), it.location.clone()));
    if ours.iter().filter_map(statement).eq(theirs.iter().filter_map(statement)) {
        return ours;
    }
    let mut seen = rustc_hash::FxHashSet::default();
    let mut forgotten: Vec<_> = ours.iter().chain(&theirs).filter_map(forget_variable).collect();
    forgotten.retain(|instruction| seen.insert(statement(instruction)));
    ours.retain(|annotation| annotation.role == Role::Comment);
    ours.append(&mut forgotten);
    ours
}

/// Says that the variable which an annotation describes has no location.
pub fn forget_variable<'a>(annotation: &Instruction<'a>) -> Option<Instruction<'a>> {
    if !matches!(annotation.opcode, "DBG_VALUE" | "DBG_VALUE_LIST" | "DBG_INSTR_REF") {
        return None;
    }
    let mut metadata = words(&annotation.operation).filter(|word| word.starts_with('!'));
    let (variable, expression) = (metadata.next()?, metadata.next()?);
    let fragment = expression.find("DW_OP_LLVM_fragment").map_or(")", |start| &expression[start..]);
    let operation = format!("DBG_VALUE $noreg, $noreg, {variable}, !DIExpression({fragment}");
    Some(Instruction {
        opcode: "DBG_VALUE",
        location: annotation.location.clone(),
        ..Instruction::new(operation, Role::Debug)
    })
}

/// Merges the debug attachments of two copies of an instruction.
pub fn merge_attachments<'a>(
    ours: &mut Instruction<'a>,
    theirs: &Instruction<'a>,
    subprogram: Option<&str>,
    last_number: &mut u32,
) {
    if ours.location != theirs.location {
        ours.location = subprogram.map(|scope| format!("!DILocation(line: 0, scope: {scope})").into());
    }
    if ours.call_site != theirs.call_site {
        ours.call_site = None;
    }
    // Neither number may stay, as the result is no longer one variable's. Nor may llc hand them out again, which it
    // would if they had been the highest, so a higher one that nothing refers to takes their place.
    if ours.debug_number.or(theirs.debug_number).is_some() {
        *last_number = last_number.saturating_add(1);
        ours.debug_number = Some(*last_number);
    }
}
