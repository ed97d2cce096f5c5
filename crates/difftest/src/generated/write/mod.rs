//! Writes trees as one module of LLVM IR. The names of the Nth tree start with `@pN.`.

mod attributes;
mod control;
mod instructions;

use std::collections::BTreeSet;

use super::ssa::{Builder, Label};
use super::tags::Metadata;
use super::tree::*;
use super::types::Type;

const DECLARATIONS: &str = r#"
@mapping = external global [0 x i8], align 4

declare void @synchronize() nounwind willreturn
declare void @publish(ptr) nounwind willreturn nofree nosync memory(inaccessiblemem: readwrite)
declare void @print(i64) nounwind willreturn nofree nosync memory(inaccessiblemem: readwrite)
declare void @show(ptr readonly captures(none), i64) nounwind willreturn memory(argmem: read, inaccessiblemem: readwrite)
declare void @raise_if(i1 zeroext) memory(inaccessiblemem: readwrite)
declare void @exit_if(i1 zeroext) nounwind
declare void @callback()
declare noalias ptr @malloc(i64) nounwind willreturn allockind("alloc,uninitialized") allocsize(0) memory(inaccessiblemem: readwrite) "alloc-family"="malloc"
declare noalias ptr @calloc(i64, i64) nounwind willreturn allockind("alloc,zeroed") allocsize(0,1) memory(inaccessiblemem: readwrite) "alloc-family"="malloc"
declare void @free(ptr allocptr captures(none)) nounwind willreturn allockind("free") memory(argmem: readwrite, inaccessiblemem: readwrite) "alloc-family"="malloc"
declare i32 @__gxx_personality_v0(...)
declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) nocallback nofree nounwind willreturn memory(argmem: readwrite)
declare void @llvm.memmove.p0.p0.i64(ptr writeonly captures(none), ptr readonly captures(none), i64, i1 immarg) nocallback nofree nounwind willreturn memory(argmem: readwrite)
declare void @llvm.memset.p0.i64(ptr writeonly captures(none), i8, i64, i1 immarg) nocallback nofree nounwind willreturn memory(argmem: write)
declare void @llvm.lifetime.start.p0(ptr captures(none)) nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.end.p0(ptr captures(none)) nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.assume(i1 noundef) nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: write)
declare void @llvm.experimental.noalias.scope.decl(metadata) nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite)

"#;

/// `target` is the module's `target` lines.
pub fn module<'t>(target: &str, trees: impl Iterator<Item = &'t Tree>) -> String {
    let mut text = target.to_owned();
    let mut metadata = Metadata::default();
    for (index, tree) in trees.enumerate() {
        let prefix = format!("@p{index}.");
        let mut uses = Uses::default();
        let functions = tree.used_functions().into_iter();
        let functions: String =
            functions.map(|index| function(tree, index, &prefix, &mut metadata, &mut uses)).collect();
        // A table of pointers comes after the globals that it points into.
        let mut globals = Vec::new();
        while let Some(index) = uses.globals.pop_last() {
            globals.push(global(tree, index, &prefix, &mut uses));
        }
        text += "\n";
        text.extend(globals.into_iter().rev());
        for function in uses.function_pointers {
            let kind = if (index + function) % 2 == 0 { "constant" } else { "global" };
            text += &format!("{prefix}to.f{function} = {kind} ptr {prefix}f{function}, align 8\n");
        }
        text += &functions;
    }
    text + DECLARATIONS + &metadata.text
}

/// The globals that have to be defined.
#[derive(Default)]
struct Uses {
    globals: BTreeSet<usize>,
    function_pointers: BTreeSet<usize>,
}

fn global_name(tree: &Tree, index: usize, prefix: &str) -> String {
    if tree.globals[index].mapped_align.is_some() { "@mapping".into() } else { format!("{prefix}g{index}") }
}

fn global(tree: &Tree, index: usize, prefix: &str, uses: &mut Uses) -> String {
    let global = &tree.globals[index];
    let (ty, elements): (_, Vec<_>) = match &global.contents {
        Contents::Data(ty, values) => (*ty, values.iter().map(|&bits| format!("{ty} {}", ty.constant(bits))).collect()),
        Contents::Pointers(targets) => {
            uses.globals.extend(targets.iter().map(|(target, _)| target));
            let element = |&(target, offset): &_| {
                format!("ptr getelementptr (i8, ptr {}, i64 {offset})", global_name(tree, target, prefix))
            };
            (Type::Ptr, targets.iter().map(element).collect())
        }
    };
    let value = match &global.contents {
        Contents::Data(_, values) if values.iter().all(|&bits| bits == 0) => "zeroinitializer".into(),
        Contents::Data(Type::I8, bytes) => {
            format!("c\"{}\"", bytes.iter().map(|&byte| format!("\\{:02X}", byte as u8)).collect::<String>())
        }
        _ => format!("[{}]", elements.join(", ")),
    };
    if global.mapped_align.is_some() {
        // The runtime copies this into the mapping.
        return format!("{prefix}mapped = constant [{} x {ty}] {value}\n", elements.len());
    }
    let kind = if global.constant { "constant" } else { "global" };
    format!("{prefix}g{index} = {}{kind} [{} x {ty}] {value}, align 16\n", global.linkage, elements.len())
}

fn function(tree: &Tree, index: usize, prefix: &str, metadata: &mut Metadata, uses: &mut Uses) -> String {
    let function = &tree.functions[index];
    let params = FIRST_PARAM..FIRST_PARAM + function.params.len();
    let initial = function.vars.iter().enumerate().map(|(var, ty)| match ty {
        Type::Ptr if params.contains(&var) => format!("%p{}", var - FIRST_PARAM),
        Type::Ptr => global_name(tree, 0, prefix),
        _ if var == NUMBER => "%n".into(),
        _ => ty.constant(var as u128),
    });
    uses.globals.insert(0);
    let (code, domain) = (Builder::new(&function.vars, initial), metadata.new_domain());
    let mut writer = Writer { tree, function, prefix, code, metadata, uses, domain, loops: Vec::new(), handler: None };
    for (slot, Slot { element, count, align }) in function.slots.iter().enumerate() {
        let ty = if *count == 1 { element.to_string() } else { format!("[{count} x {element}]") };
        writer.code.line(format_args!("%s{slot} = alloca {ty}, align {align}"));
    }
    writer.block(&function.body);
    writer.leave();

    let params = function.params.iter().enumerate();
    let params: String =
        params.map(|(index, param)| format!("ptr{} %p{index}, ", attributes::of_param(param))).collect();
    let handles = statements(&function.body).iter().any(|statement| matches!(statement.action, Action::Try { .. }));
    let name = match index {
        MAIN => "main".into(),
        DUMP => "dump".into(),
        _ => format!("f{index}"),
    };
    format!(
        "\ndefine {}{} {prefix}{name}({params}i64 %n){}{} {{\n{}}}\n",
        function.linkage,
        return_type(function),
        attributes::of_function(function),
        if handles { " personality ptr @__gxx_personality_v0" } else { "" },
        writer.code.finish()
    )
}

fn return_type(function: &Function) -> &'static str {
    match function.returns {
        Returns::Nothing => "void",
        Returns::Sum => "i64",
        Returns::Pointer(_) => "ptr",
    }
}

/// Writes one function.
struct Writer<'a> {
    tree: &'a Tree,
    function: &'a Function,
    prefix: &'a str,
    code: Builder<'a>,
    metadata: &'a mut Metadata,
    uses: &'a mut Uses,
    /// The domain that accesses take their alias scopes from.
    domain: usize,
    /// For each enclosing loop, its exit and its latch.
    loops: Vec<[Label; 2]>,
    handler: Option<Label>,
}
