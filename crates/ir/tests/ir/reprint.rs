//! Prints all of a module from its structured forms.

use std::collections::HashSet;

use memopt_ir::{Edits, Error, FieldValue, Function, GlobalKind, Metadata, Module};

use crate::support::instructions;

/// Every header, variable, call, atomic and reachable metadata node is read, and put back as it is.
pub fn reprint(source: &str) -> Result<String, Error> {
    let module = Module::parse(source.as_bytes())?;
    let (mut edits, mut types) = (Edits::default(), module.new_types());
    let mut nodes: Vec<Metadata> = module.named_metadata("llvm.dbg.cu").iter().filter_map(|unit| unit.node()).collect();
    for id in module.globals().filter(|&id| module.offset(id) > 0 || module.global(id).kind != GlobalKind::Function) {
        let properties = if module.global(id).kind == GlobalKind::Function {
            let header = module.header(id, &mut types)?;
            edits.set_header(&module, &header, &types)?;
            header.properties
        } else {
            let variable = module.variable(id, &mut types)?;
            edits.set_variable(&module, &variable, &types)?;
            variable.properties
        };
        nodes.extend(properties.attachments.iter().filter_map(|attachment| attachment.node.in_source()));
    }
    for &id in module.definitions() {
        let mut f = Function::parse(&module, id)?;
        rebuild_instructions(&mut f)?;
        f.verify()?;
        nodes.extend(instructions(&f).into_iter().flat_map(|inst| f.all_metadata(inst)).map(|(_, node)| node));
        edits.merge(f.write()).expect("a body and a header are two parts");
    }
    let mut seen = HashSet::new();
    while let Some(id) = nodes.pop() {
        if seen.insert(id) {
            let node = module.node(id, &mut types)?;
            edits.set_node(id, &node, &types);
            for field in node.fields {
                if let FieldValue::Node(other) = field.value {
                    nodes.extend(other.in_source());
                }
            }
        }
    }
    Ok(String::from_utf8(module.write(&[edits]).concat()).unwrap())
}

fn rebuild_instructions(f: &mut Function<'_>) -> Result<(), Error> {
    // What passes know of an instruction must not depend on whether it was read or built.
    let facts = |f: &Function<'_>, inst| {
        let call = f.op(inst).is_call().then(|| {
            let call = f.call(inst);
            let marks = [call.is_assembly, call.is_intrinsic, call.is_tail, call.is_must_tail];
            (call.callee, call.attrs, call.result, call.bundles, marks, f.argument_attrs(inst).to_vec())
        });
        (call, f.operands(inst).to_vec(), f.ordering(inst))
    };
    for inst in instructions(f) {
        let before = facts(f, inst);
        if f.op(inst).is_call() {
            let site = f.call_site(inst)?;
            f.set_call_site(inst, site.clone());
            assert_eq!(f.call_site(inst)?, site);
        } else if let Some(atomic) = f.atomic(inst)? {
            f.set_atomic(inst, Some(atomic));
        }
        assert_eq!(facts(f, inst), before, "{}", f.spell_instruction(inst));
    }
    Ok(())
}
