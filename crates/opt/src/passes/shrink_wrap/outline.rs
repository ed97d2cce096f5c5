//! Makes a function of all the code that can follow a block, and ends the block with a tail call to it.

use memopt_cfg::{Block, Dominators};
use memopt_ir::{
    CallSite, Error, FieldValue, Function, Header, MetadataKind, MetadataNode, NodeRef, Op, Position, TailMarker, Type,
    Value,
};

use super::cut::Region;

/// An outlined function, as its caller sees it.
pub(super) struct Outlined {
    start: Block,
    header: Header,
    arguments: Vec<Value>,
}

/// Adds to the module a copy of `f` that starts at `start`. `signature` lacks only a name and parameters.
pub(super) fn outline(
    f: &mut Function<'_>,
    start: Block,
    region: Region,
    signature: &Header,
) -> Result<Outlined, Error> {
    let (module, stem) = (f.module(), [f.header().name(), b".slow"].concat());
    let mut header = signature.clone();
    header.properties.name = f.module_edits().fresh_symbol(module, &stem);
    header.parameters = region.arguments.iter().map(|&argument| f.ty(argument).into()).collect();

    let mut copy = f.duplicate(header.properties.name.clone())?;
    let parameters: Vec<Value> = region.arguments.iter().map(|&argument| copy.add_argument(f.ty(argument))).collect();
    for (&argument, &parameter) in region.arguments.iter().zip(&parameters) {
        copy.replace_uses(argument, parameter);
    }
    f.phis(start).for_each(|phi| copy.erase(phi));
    enter_at(&mut copy, start, &region.recomputed);
    remove_unreached(&mut copy, f)?;
    copy.set_signature(header.clone(), &parameters);
    copy.verify_edits()?;
    f.module_edits().merge(copy.write()).expect("the name was free");
    Ok(Outlined { start, header, arguments: region.arguments })
}

/// Makes the entry block compute `recomputed`, which are in order, and jump to `start`.
fn enter_at(copy: &mut Function<'_>, start: Block, recomputed: &[Value]) {
    let entry = copy.entry();
    // The entry block keeps its debug records, which tell where the parameters of the source are.
    copy.keep_lasting_records(entry);
    let old_terminator = copy.terminator(entry);
    copy.split_block(old_terminator);
    let old_insts: Vec<Value> = copy.insts(entry).collect();
    let jump = copy.append_branch(entry, None, &[start]);
    for inst in old_insts {
        copy.move_to(inst, Position::Before(old_terminator));
    }
    for &inst in recomputed {
        copy.move_to(inst, Position::Before(jump));
    }
}

/// Removes the code before the start. Erasing a value makes its uses poison, which no verifier would see as a fault.
fn remove_unreached(copy: &mut Function<'_>, original: &Function<'_>) -> Result<(), Error> {
    let dominators = Dominators::new(&*copy);
    let is_old_argument = |value: Value| value.index() < original.arguments().len();
    let is_lost = |value| is_old_argument(value) || !dominators.is_reachable(copy.block_of(value));
    for inst in dominators.rpo().iter().flat_map(|&block| copy.insts(block)) {
        let is_used =
            |index: usize| copy.op(inst) != Op::Phi || dominators.is_reachable(copy.incoming_blocks(inst)[index]);
        if copy.operands(inst).iter().enumerate().any(|(index, &operand)| is_lost(operand) && is_used(index)) {
            return Err(Error::new(copy.offset(inst), "an outlined function uses a value that it is not given"));
        }
    }
    let unreached: Vec<Block> = copy.blocks().filter(|&block| !dominators.is_reachable(block)).collect();
    unreached.into_iter().for_each(|block| copy.remove_block(block));
    Ok(())
}

/// Returns the outlined function's result from its start, which must end with a jump. What followed is left unreached.
pub(super) fn call(f: &mut Function<'_>, outlined: &Outlined) {
    let jump = f.terminator(outlined.start);
    f.split_block(jump);
    let callee = f.function_address(&outlined.header);
    let mut site = CallSite::matching(&outlined.header, callee, &outlined.arguments);
    site.tail = Some(TailMarker::Tail);
    let end = Position::End(outlined.start);
    let call = f.insert_call(end, site);
    let result = (f.ty(call) != Type::VOID).then_some(call);
    let ret = f.insert(end, Op::Ret, Type::VOID, result.as_slice());

    let location = f.metadata(jump, MetadataKind::Dbg).map(NodeRef::from).or_else(|| line_zero(f, &outlined.header));
    f.set_metadata(call, "dbg", location.clone());
    f.set_metadata(ret, "dbg", location);
}

/// A call between two functions with debug information must have a location, and this one stands for none.
fn line_zero(f: &Function<'_>, header: &Header) -> Option<NodeRef> {
    let subprogram = header.properties.attachments.iter().find(|attachment| attachment.kind == "dbg")?;
    let fields = [("line", FieldValue::Int(0)), ("scope", FieldValue::Node(subprogram.node.clone()))];
    Some(NodeRef::new(&MetadataNode::specialized("DILocation", fields), f.types()))
}
