//! The passes that show MemorySSA and alias results, in LLVM's notation.

use std::fmt::Write;

use memopt_cfg::{Block, Graph};
use memopt_ir::{ModRef, Op, Value};
use memopt_memssa::{Access, AccessKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::alias::{AliasTags, Barrier, Location, Part, Query};
use crate::body::Body;
use crate::facts::effects::accessed;

fn function_name(body: &Body<'_>) -> String {
    String::from_utf8_lossy(&body.module().spelling(body.id())[1..]).into_owned()
}

/// The nearest state that may change something that the instruction touches.
fn clobber_of(body: &mut Body<'_>, inst: Value) -> Access {
    let parts: SmallVec<[Part; 4]> = body.parts(inst).into();
    let start = body.state_before(inst);
    let mut nearest = body.ssa().live_on_entry();
    for Part { location, .. } in parts {
        let found = body.clobber_anywhere(start, location);
        if body.ssa().dominates(body.dominators(), nearest, found) {
            nearest = found;
        }
    }
    nearest
}

/// The comment for each access.
pub(crate) fn describe(body: &mut Body<'_>, walks_defs: bool) -> FxHashMap<Access, String> {
    // What is printed is exact, whatever that costs.
    body.budget.end_pass();
    let ssa = body.ssa();
    let in_block = |block| ssa.phi(block).into_iter().chain(ssa.accesses(block));
    let accesses: Vec<Access> =
        body.blocks().filter(|&block| body.dominators().is_reachable(block)).flat_map(in_block).collect();
    let states = accesses.iter().filter(|&&access| ssa.kind(access) != AccessKind::Use);
    let mut names: FxHashMap<Access, String> =
        states.zip(1..).map(|(&state, number)| (state, number.to_string())).collect();
    names.insert(ssa.live_on_entry(), "liveOnEntry".to_owned());
    let mut comments = FxHashMap::default();
    for &access in &accesses {
        let ssa = body.ssa();
        let block = ssa.block(access);
        let comment = match body.inst_of(access) {
            Some(inst) if ssa.kind(access) == AccessKind::Use => {
                format!("MemoryUse({})", names[&clobber_of(body, inst)])
            }
            Some(_) => format!("{} = MemoryDef({})", names[&access], names[&ssa.defining(access)]),
            None => {
                let sources = body.predecessors(block).iter().filter(|&&source| body.dominators().is_reachable(source));
                let input = |&source| format!("{{{},{}}}", body.spell_block(source), names[&ssa.exit_state(source)]);
                format!("{} = MemoryPhi({})", names[&access], sources.map(input).collect::<Vec<_>>().join(","))
            }
        };
        comments.insert(access, comment);
    }
    let plain = comments.clone();
    for access in accesses.into_iter().filter(|_| walks_defs) {
        if let Some(inst) = body.inst_of(access) {
            let clobber = plain.get(&clobber_of(body, inst)).map_or("liveOnEntry", String::as_str);
            comments.insert(access, format!("{} - clobbered by {clobber}", plain[&access]));
        }
    }
    comments
}

fn access_at(body: &Body<'_>, block: Block, inst: Option<Value>) -> Option<Access> {
    match inst {
        _ if !body.dominators().is_reachable(block) => None,
        Some(inst) => body.access(inst),
        None => body.ssa().phi(block),
    }
}

fn print_annotated(body: &mut Body<'_>, title: &str, walks_defs: bool) {
    let comments = describe(body, walks_defs);
    let text = body.annotated(|out, block, inst| {
        if let Some(access) = access_at(body, block, inst) {
            out.extend(format!("; {}\n", comments[&access]).bytes());
        }
    });
    let title = format!("{title} for function: {}\n", function_name(body));
    body.journal.printed.extend(title.bytes().chain(text));
}

pub(crate) fn memory_ssa(body: &mut Body<'_>) {
    print_annotated(body, "MemorySSA", false);
}

pub(crate) fn walker(body: &mut Body<'_>) {
    print_annotated(body, "MemorySSA (walker)", true);
}

pub(crate) fn dot(body: &mut Body<'_>) {
    let comments = describe(body, false);
    let escape =
        |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\l");
    let mut graph =
        format!("digraph \"{}\" {{\n  node [shape=box, fontname=monospace];\n", escape(&function_name(body)));
    for block in body.blocks() {
        let mut label = format!("{}:\n", body.spell_block(block));
        for inst in [None].into_iter().chain(body.insts(block).map(Some)) {
            label.extend(access_at(body, block, inst).map(|access| format!("; {}\n", comments[&access])));
            label.extend(inst.map(|inst| format!("  {}\n", body.spell_instruction(inst).trim())));
        }
        let _ = writeln!(graph, "  b{} [label=\"{}\"];", block.index(), escape(&label));
        graph.extend(body.successors(block).iter().map(|next| format!("  b{} -> b{};\n", block.index(), next.index())));
    }
    body.journal.graphs.extend(graph.bytes().chain(*b"}\n"));
}

/// An address that is loaded or stored, with a type and alias tags.
struct Place {
    /// As `aa-eval` prints it.
    name: String,
    /// The first instruction that accesses it.
    access: Value,
    location: Location,
}

fn distinct_places(body: &mut Body<'_>, insts: &[Value]) -> Vec<Place> {
    let mut places: Vec<Place> = Vec::new();
    for &access in insts {
        if !matches!(body.op(access), Op::Load | Op::Store) {
            continue;
        }
        let (address, ty) = accessed(body, access);
        let location = body.location(access);
        let name = format!("{}* {}", body.types().spelling(ty), body.spell(address));
        if !places.iter().any(|place| place.name == name && place.location.tags == location.tags) {
            places.push(Place { name, access, location });
        }
    }
    places
}

fn alias_result(body: &Body<'_>, place: &Place, other: &Place) -> &'static str {
    let query = Query::new(place.location, body.block_of(place.access));
    let part = Part { location: other.location, effect: ModRef::READ, barrier: Barrier::None, argument: None };
    let are_exact = place.location.size().is_some() && other.location.size().is_some();
    match (place.location.pointer, other.location.pointer) {
        _ if !body.touches(other.access, &part, &query) => "NoAlias",
        (a, b) if a == b => "MustAlias",
        (a, b) if a.root == b.root && are_exact => "PartialAlias",
        _ => "MayAlias",
    }
}

fn mod_ref_result(body: &mut Body<'_>, place: &Place, call: Value) -> &'static str {
    let untagged = Location { tags: AliasTags::default(), ..place.location };
    let query = Query::new(untagged, body.block_of(place.access));
    match body.mod_ref(call, &query, ModRef::BOTH) {
        ModRef::NONE => "NoModRef",
        ModRef::READ => "Just Ref",
        ModRef::WRITE => "Just Mod",
        _ => "Both ModRef",
    }
}

/// Compares every two addresses that are loaded or stored, and every call with each of them.
pub(crate) fn alias_results(body: &mut Body<'_>) {
    let blocks = body.blocks().filter(|&block| body.dominators().is_reachable(block));
    let insts: Vec<Value> = blocks.flat_map(|block| body.insts(block)).collect();
    let places = distinct_places(body, &insts);
    let calls: Vec<Value> = insts.into_iter().filter(|&inst| body.op(inst).is_call()).collect();
    let mut text =
        format!("Function: {}: {} pointers, {} call sites\n", function_name(body), places.len(), calls.len());
    for (index, place) in places.iter().enumerate() {
        let name = &place.name;
        for other in &places[..index] {
            let result = alias_result(body, place, other);
            let _ = writeln!(text, "  {result}:\t{}, {}", name.min(&other.name), name.max(&other.name));
        }
        for &call in &calls {
            let result = mod_ref_result(body, place, call);
            let _ = writeln!(text, "  {result}:  Ptr: {name}\t<->  {}", body.spell_instruction(call).trim());
        }
    }
    body.journal.printed.extend(text.bytes());
}
