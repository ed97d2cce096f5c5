//! Turns what changed in a function into patches to its text.

use std::fmt::Write;

use crate::block::{Block, BlockId, Exit, Function};
use crate::instruction::{Instruction, Role};
use crate::memory::Pointers;
use crate::read::Document;
use crate::target::Flow;
use crate::text::{self, Patch, words};

pub fn function<'a>(document: &Document<'a>, function: &Function<'a>, changed: bool, patches: &mut Vec<Patch<'a>>) {
    let header = &document.header;
    patches.extend(document.repairs.iter().cloned());

    // llc prints a call site with its block's number but reads that as a position, so the two are made to agree.
    let mut numbers: Vec<_> = function.blocks.iter().map(|block| block.number).collect();
    let misnumbered = function.layout().zip(0..).any(|(block, position)| numbers[block.0] != position);
    let renumber = misnumbered && !header.call_sites.is_empty();
    if !changed && !renumber {
        return;
    }
    if renumber {
        function.layout().zip(0..).for_each(|(block, position)| numbers[block.0] = position);
    }
    let printer = Printer { document, function, numbers, pointers: Pointers::new(function.ir) };
    patches.extend(document.references.iter().filter_map(|&reference| printer.renumber_word(reference)));
    if !header.call_sites.is_empty() {
        patches.extend(header.replace_items("callSites", &printer.call_sites()));
    }
    if changed {
        patches.push((header.body, printer.body()));
    } else {
        let lines = header.body.lines().map(|line| line.trim_ascii_start().strip_prefix("successors:").unwrap_or(line));
        patches.extend(lines.flat_map(words).filter_map(|word| printer.renumber_word(word)));
    }
}

struct Printer<'f, 'a> {
    document: &'f Document<'a>,
    function: &'f Function<'a>,
    /// The number that each block is printed with.
    numbers: Vec<u64>,
    pointers: Pointers<'a>,
}

impl Printer<'_, '_> {
    fn number(&self, block: BlockId) -> u64 {
        self.numbers[self.function.resolve(block).0]
    }

    /// Updates a label or a reference to a block, as it stood in the input.
    fn renumber_word<'t>(&self, word: &'t str) -> Option<Patch<'t>> {
        let digits = word.strip_prefix('%').unwrap_or(word).strip_prefix("bb.")?;
        let (old, suffix) = text::leading_number(digits)?;
        let block = self.document.numbering.get(old)?;
        // A reference may repeat its block's name, which is not the name of a block that replaced it.
        let replaced = if self.function[block].replacement.is_some() { digits } else { text::before(digits, suffix) };
        Some((replaced, self.number(block).to_string()))
    }

    fn call_sites(&self) -> Vec<String> {
        let mut sites = Vec::new();
        for block in self.function.layout() {
            let counted = self.function[block].instructions.iter().filter(|instruction| instruction.has_offset());
            for (offset, fields) in counted.enumerate().filter_map(|(offset, it)| Some((offset, it.call_site?))) {
                let fields = &self.document.header.call_site_fields[fields];
                sites.push(format!("{{ bb: {}, offset: {offset}{fields} }}", self.number(block)));
            }
        }
        sites
    }

    fn body(&self) -> String {
        let mut output = String::with_capacity(self.document.header.body.len());
        for id in self.function.layout() {
            let block = &self.function[id];
            if block.previous.is_some() {
                output.push_str("  \n");
            }
            _ = writeln!(output, "  bb.{}{}", self.number(id), block.label_suffix);
            self.edges_and_live_ins(block, &mut output);
            let mut in_bundle = false;
            for instruction in &block.instructions {
                in_bundle &= instruction.role != Role::BundleEnd;
                output.push_str(if in_bundle { "      " } else { "    " });
                self.instruction(instruction, &mut output);
                in_bundle |= instruction.role == Role::Unknown && output.ends_with("{\n");
            }
            self.branches(block, &mut output);
        }
        output
    }

    fn edges_and_live_ins(&self, block: &Block<'_>, output: &mut String) {
        let start = output.len();
        if !block.successors.is_empty() || block.last_flow() != Flow::Return {
            let edges =
                block.successors.iter().map(|it| format!(" %bb.{}({:#010x})", self.number(it.target), it.probability));
            _ = writeln!(output, "    successors:{}", edges.collect::<Vec<_>>().join(","));
        }
        if let Some(lines) = &block.live_in_lines {
            output.extend(lines.iter().flat_map(|&line| ["    ", line, "\n"]));
        } else {
            let names: Vec<_> = self.function.target.registers.names(&block.live_ins).collect();
            if !names.is_empty() {
                _ = writeln!(output, "    liveins: ${}", names.join(", $"));
            }
        }
        if output.len() > start {
            output.push_str("  \n");
        }
    }

    fn instruction(&self, instruction: &Instruction<'_>, output: &mut String) {
        match instruction.line {
            Some(line) if line.contains("%bb.") => {
                output.push_str(&text::apply(line, words(line).filter_map(|word| self.renumber_word(word)).collect()));
            }
            Some(line) => output.push_str(line),
            None => {
                output.push_str(&instruction.operation);
                instruction.write_attachments(output);
                instruction.memory.write(&self.pointers, output);
            }
        }
        output.push('\n');
    }

    fn branches(&self, block: &Block<'_>, output: &mut String) {
        let mut branch = |operation: &str, original: Option<&Instruction<'_>>, target| {
            let operand = words(operation).filter(|word| word.starts_with("%bb."));
            let patches = operand.map(|word| (word, format!("%bb.{}", self.number(target)))).collect();
            output.extend(["    ", &text::apply(operation, patches)]);
            original.inspect(|original| original.write_attachments(output));
            output.push('\n');
        };
        let exit = block.exit(self.function.target, block.next);
        for (conditional, count) in block.branches.iter().zip(1..) {
            let (operation, target) = match &exit {
                Exit::Inverts(inverse, target) if count == block.branches.len() => (inverse.as_str(), *target),
                _ => (&*conditional.instruction.operation, conditional.target),
            };
            branch(operation, Some(&conditional.instruction), target);
        }
        if let Exit::Jumps(target) = exit {
            branch(&format!("{} %bb.0", self.function.target.jump), block.jump.as_ref(), target);
        }
    }
}
