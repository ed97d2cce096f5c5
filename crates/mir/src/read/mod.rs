//! Reads MIR. Malformed text is an error; text that is only unfamiliar makes its function or instruction uneditable.

mod body;
mod header;
mod line;
mod module;
mod round_trip;
mod yaml;

pub use module::Module;

use crate::block::{BlockId, Function};
use crate::error::Fault;
use crate::instruction::Instruction;
use crate::target::RegisterSet;
use crate::text::Patch;
use body::Numbering;
use header::Header;

/// What the writer needs to put a function back into its document.
pub struct Document<'a> {
    pub header: Header<'a>,
    pub numbering: Numbering,
    /// Each `%bb.N` outside the body.
    pub references: Vec<&'a str>,
    /// Changes to what llc printed but could not read.
    pub repairs: Vec<Patch<'a>>,
}

pub fn function<'a>(text: &'a str, module: &Module<'a>) -> Result<(Document<'a>, Function<'a>), Fault<'a>> {
    let header = Header::read(text)?;
    let name = header.get("name").ok_or_else(|| Fault::new(text, "this machine function has no `name`"))?;
    let definition = module.definition(&name.value());
    let is_defined = definition.is_some();
    let definition = definition.unwrap_or_default();
    let mut function = Function {
        target: module.target,
        blocks: Vec::new(),
        editable: is_defined && header.is_set("tracksRegLiveness") && !definition.attributes.optnone,
        optimize_for_size: definition.attributes.optimize_for_size,
        cold: definition.attributes.cold,
        restored: RegisterSet::default(),
        has_frame_pointer: false,
        subprogram: definition.subprogram,
        last_debug_number: 0,
        ir: definition.text,
    };
    let registers = &module.target.registers;
    function.editable &= header.restored_registers().all(|name| registers.insert(name, &mut function.restored));

    let (numbering, successor_lines) = body::blocks(header.body, &mut function)?;
    round_trip::check(&header, &function, definition.attributes)?;
    let instructions = function.blocks.iter().flat_map(|block| &block.instructions);
    let debug_numbers = instructions.flat_map(Instruction::debug_numbers).chain(header.substituted_numbers());
    function.last_debug_number = debug_numbers.max().unwrap_or(0);
    attach_call_sites(&header, &numbering, &mut function)?;
    for (index, lines) in successor_lines.iter().enumerate() {
        body::connect(BlockId(index), lines, &numbering, &mut function)?;
    }
    let mut references = Vec::new();
    for reference in header.block_references() {
        numbering.find(reference.text)?;
        references.push(reference.text);
        // Any other names a point of shrink wrapping, whose prologue and epilogue are yet to be inserted.
        function.editable &= reference.in_jump_table;
    }
    let mut repairs = Vec::from_iter(header.separate_shared_slots()?);
    if header.body.contains("<mcsymbol ") {
        repairs.extend(header.body.lines().filter_map(line::directive_label).map(|label| (label, String::new())));
    }
    Ok((Document { header, numbering, references, repairs }, function))
}

fn attach_call_sites<'a>(
    header: &Header<'a>,
    numbering: &Numbering,
    function: &mut Function<'a>,
) -> Result<(), Fault<'a>> {
    let mut sites: Vec<_> = header.call_sites.iter().collect();
    sites.sort_by_key(|site| (site.block, site.offset));
    for sites in sites.chunk_by(|a, b| a.block == b.block) {
        let instructions = numbering.get(sites[0].block).map(|block| &mut function[block].instructions);
        let mut counted = instructions.into_iter().flatten().filter(|instruction| instruction.has_offset()).zip(0..);
        for site in sites {
            let found = counted.find(|&(_, offset)| offset == site.offset);
            let (call, _) =
                found.ok_or_else(|| Fault::new(site.place, "this call site names no instruction of its own"))?;
            call.call_site = Some(site.fields);
        }
    }
    Ok(())
}
