//! Lets the second llc assemble `asm goto`.
//!
//! MIR does not record that the label of a target must have a name, and llc's assembler cannot refer to one that has
//! none. The address of an IR block always has a name, so it takes the place of each target:
//!
//! ```text
//! INLINEASM_BR &"jmp ${0:l}", 1, 13, %bb.2    =>    INLINEASM_BR &"jmp ${0:l}", 1, 13, blockaddress(@f, %ir-block.5)
//! bb.2 (%ir-block.5, ...):                    =>    bb.2 (%ir-block.5, ..., ir-block-address-taken %ir-block.5):
//! ```

use rustc_hash::FxHashMap;

use crate::error::Fault;
use crate::read::{self, Module};
use crate::text::{self, Patch, words};

const TARGET_MARK: &str = "inlineasm-br-indirect-target";

/// The file with a name for the target of each `asm goto`.
pub fn name_targets(text: &str) -> Result<String, Fault<'_>> {
    let mut patches = Vec::new();
    if let Some(module) = Module::read(text)? {
        for function in module.functions.iter().filter(|function| function.contains(TARGET_MARK)) {
            let (document, function) = read::function(function, &module)?;
            let signature = words(function.ir).find(|word| word.starts_with('@'));
            if let Some(name) = signature.and_then(without_parameters) {
                name_in_body(document.header.body, name, &mut patches);
            }
        }
    }
    Ok(text::apply(text, patches))
}

/// `@f` of `@f(i32 %0)`. A name in quotes may hold a bracket, but no quote.
fn without_parameters(signature: &str) -> Option<&str> {
    let end = match signature.strip_prefix("@\"") {
        Some(quoted) => quoted.find('"')? + "@\"\"".len(),
        None => signature.find('(')?,
    };
    Some(&signature[..end])
}

fn name_in_body<'a>(body: &'a str, function: &str, patches: &mut Vec<Patch<'a>>) {
    let lines = || body.lines().map(str::trim_ascii);
    let mut ir_blocks = FxHashMap::default();
    for label in lines().filter_map(|line| line.strip_prefix("bb.")) {
        let Some((number, rest)) = text::leading_number(label) else { continue };
        let Some(mark) = rest.rfind(TARGET_MARK).map(|start| &rest[start..][..TARGET_MARK.len()]) else { continue };
        let Some(ir_block) = ir_block_of(rest) else { continue };
        if !rest.contains("ir-block-address-taken") {
            patches.push((mark, format!("ir-block-address-taken {ir_block}, {TARGET_MARK}")));
        }
        ir_blocks.insert(number, ir_block);
    }
    for line in lines().filter(|line| line.contains("INLINEASM_BR ")) {
        for operand in words(line) {
            let number = operand.strip_prefix("%bb.").and_then(text::leading_number);
            if let Some(ir_block) = number.and_then(|(number, _)| ir_blocks.get(&number)) {
                patches.push((operand, format!("blockaddress({function}, {ir_block})")));
            }
        }
    }
}

/// The IR block in what follows a label's number: `.name (...):` or ` (%ir-block.5, ...):`.
fn ir_block_of(label: &str) -> Option<String> {
    if label.starts_with('.') {
        return Some(format!("%ir-block{}", words(label).next()?));
    }
    let attributes = words(label).next()?.strip_prefix('(')?;
    words(attributes).next().filter(|first| first.starts_with("%ir-block.")).map(str::to_owned)
}
