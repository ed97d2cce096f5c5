//! Additions, changes and deletions of functions, globals and metadata. LLVM must accept every result.

use memopt_ir::{
    Atomic, AtomicOrdering, Attachment, Attribute, Bundle, CallSite, Constant, ConstantValue, Edits, FieldValue,
    Function, GlobalId, Header, MetadataKind, MetadataNode, Module, NodeRef, Op, Position, Symbol, Type, Variable,
    VariableKind,
};

use crate::reprint::reprint;
use crate::support::{assert_contains, assert_valid, first, input, instructions, opt};

const RECENT: &str = "!llvm.ident = !{!90}\n!90 = !{!\"clang version 22.1.0\"}\n";

fn id(module: &Module<'_>, name: &str) -> GlobalId {
    module.find_global(name.as_bytes()).unwrap()
}

fn function<'m>(module: &'m Module<'m>, name: &str) -> Function<'m> {
    Function::parse(module, id(module, name)).unwrap()
}

#[track_caller]
fn written(f: &Function<'_>) -> Edits {
    f.verify().unwrap();
    f.write()
}

#[track_caller]
fn check(module: &Module<'_>, sets: &[Edits], expected: &[&str]) -> String {
    let text = String::from_utf8(module.write(sets).concat()).unwrap();
    assert_valid(&text);
    assert_contains(&text, expected);
    text
}

fn counter(module: &Module<'_>, name: &str) -> Edits {
    let mut edits = Edits::default();
    edits.add_variable(module, &Variable::new(Symbol::new(name), Constant::zero(Type::I64)), module.types()).unwrap();
    edits
}

#[test]
fn a_reprinted_module_needs_no_attribute_group() {
    let text = reprint(&input("globals.ll")).unwrap();
    assert_eq!(text.matches('#').count(), text.matches("\nattributes #").count(), "{text}");
}

#[test]
fn other_dialects_are_reprinted_in_their_own_words() {
    let old = reprint(&input("llvm16.ll")).unwrap();
    assert_contains(&old, &["(ptr nocapture readonly %0, i32 %1) !dbg !3 {", "(i64 immarg, ptr nocapture)"]);
    let new = reprint(&input("llvm23.ll")).unwrap();
    assert_contains(&new, &["float +snan(0x1), float -inf]", "<b8 1, b8 -1>", "memory(readwrite, target_mem: none)"]);
}

#[test]
fn an_initializer_is_a_tree() {
    let source = input("globals.ll");
    let module = Module::parse(source.as_bytes()).unwrap();
    let (mut edits, mut types) = (Edits::default(), module.new_types());
    let mut variable = module.variable(id(&module, "nested"), &mut types).unwrap();
    let ConstantValue::Aggregate(fields) = &mut variable.initializer.as_mut().unwrap().value else { panic!() };
    let ConstantValue::Aggregate(packed) = &fields[0].value else { panic!() };
    assert_eq!(packed[0], Constant::int(Type::I8, -1));
    let ConstantValue::Aggregate(pair) = &mut fields[4].value else { panic!() };
    let ConstantValue::Expression { op: Op::Gep, operands, .. } = &mut pair[1].value else { panic!() };
    assert_eq!(operands[0], Constant::address(Symbol::new("plain")));
    operands[0] = Constant::address(Symbol::new("a new\"one"));
    variable.kind = VariableKind::Mutable;
    edits.set_variable(&module, &variable, &types).unwrap();
    let expected = ["@nested = private global {", r#"(%Pair, ptr @"a new\22one", i64 0"#];
    check(&module, &[edits, counter(&module, "a new\"one")], &expected);
}

#[test]
fn any_function_can_be_called_and_is_declared_once() {
    let source = "declare void @free(ptr)\ndefine void @f(ptr %p) { ret void }\ndefine void @g(ptr %p) { ret void }";
    let module = Module::parse(source.as_bytes()).unwrap();
    let sets = ["f", "g"].map(|name| {
        let mut f = function(&module, name);
        let end = Position::Before(first(&f, Op::Ret));
        let call = |f: &mut Function<'_>, header: Header, arguments: &[_]| {
            let callee = f.declare(&header).unwrap();
            f.insert_call(end, CallSite::matching(&header, callee, arguments))
        };
        let mut malloc = Header::new(Symbol::new("malloc"), Type::PTR, [Type::I64]);
        malloc.result_attributes.push(Attribute::flag("noalias"));
        let (size, one) = (f.int(Type::I64, 8), f.int(Type::I32, 1));
        let block = call(&mut f, malloc, &[size]);
        let prefetch =
            Header::new(Symbol::new("llvm.prefetch.p0"), Type::VOID, [Type::PTR, Type::I32, Type::I32, Type::I32]);
        call(&mut f, prefetch, &[block, one, one, one]);
        let mut printf = Header::new(Symbol::new("printf"), Type::I32, [Type::PTR]);
        printf.is_variadic = true;
        call(&mut f, printf, &[block, size]);
        let free = call(&mut f, Header::new(Symbol::new("free"), Type::VOID, [Type::PTR]), &[block]);
        assert_eq!(f.call(free).callee, Some(id(&module, "free")));
        let barrier = f.inline_assembly(b"", b"~{memory}", true);
        let barrier = f.insert_call(end, CallSite::new(barrier, Type::VOID, &[]));
        assert!(f.call(barrier).is_assembly);
        written(&f)
    });
    let text = check(&module, &sets, &["= call noalias ptr @malloc(i64 8)", "call i32 (ptr, ...) @printf(ptr %m0."]);
    assert_eq!(text.matches("declare").count(), 4);
}

#[test]
fn a_local_function_is_not_taken_for_the_librarys() {
    let module = Module::parse(b"define internal void @free(ptr) { ret void }").unwrap();
    let error =
        function(&module, "free").declare(&Header::new(Symbol::new("free"), Type::VOID, [Type::PTR])).unwrap_err();
    assert_contains(&error.to_string(), &["'@free'", "hides"]);
}

#[test]
fn a_call_becomes_an_invoke_with_a_bundle() {
    let source = "declare void @g()\ndefine void @f(i8 %x) personality ptr @g {\ncall void @g()\nret void\n\
        pad: landingpad i8 cleanup\nunreachable }";
    let module = Module::parse(source.as_bytes()).unwrap();
    let mut f = function(&module, "f");
    let (call, pad) = (first(&f, Op::Call), f.block_of(first(&f, Op::LandingPad)));
    let mut site = f.call_site(call).unwrap();
    site.bundles.push(Bundle { tag: b"deopt".to_vec(), operands: f.arguments().collect() });
    let rest = f.split_block(first(&f, Op::Ret));
    f.erase(call);
    f.insert_invoke(Position::End(f.entry()), site);
    f.set_successors(f.entry(), &[rest, pad]);
    check(&module, &[written(&f)], &["invoke void @g() [ \"deopt\"(i8 %x) ] to label %m0.b2 unwind label %pad"]);
}

#[test]
fn atomics_are_added_and_changed() {
    let source =
        "define void @f(ptr %p) { %x = load i32, ptr %p  store atomic i32 %x, ptr %p release, align 4  ret void }";
    let module = Module::parse(source.as_bytes()).unwrap();
    let mut f = function(&module, "f");
    let (load, end) = (first(&f, Op::Load), Position::Before(first(&f, Op::Ret)));
    let pointer = f.operand(load, 0);
    f.set_atomic(load, Some(Atomic::new(AtomicOrdering::Acquire)));
    f.set_atomic(first(&f, Op::Store), None);
    f.insert_atomic(end, Op::Fence, &[], Atomic::new(AtomicOrdering::Release));
    f.insert_atomic(end, Op::AtomicRmw, &[pointer, load], Atomic::update("umax", AtomicOrdering::Monotonic));
    let exchange = Atomic::exchange(AtomicOrdering::Monotonic, AtomicOrdering::Acquire);
    let exchange = f.insert_atomic(end, Op::CmpXchg, &[pointer, load, load], exchange);
    assert_eq!(f.ordering(exchange), memopt_ir::Ordering::Synchronizing);
    let expected = [
        "load atomic i32, ptr %p acquire, align 4",
        "store i32 %x, ptr %p, align 4",
        "fence release",
        "atomicrmw umax ptr %p, i32 %x monotonic, align 4",
        "cmpxchg ptr %p, i32 %x, i32 %x monotonic acquire, align 4",
    ];
    check(&module, &[written(&f)], &expected);
}

/// Argument promotion: the callee loses an unused parameter, and takes a value in place of its address.
#[test]
fn a_signature_changes_with_its_calls() {
    let source = "@g = global [2 x i8] [i8 1, i8 2]
define internal i8 @callee(i64 %0, ptr %1, i8 %2) {
  %4 = load i8, ptr %1
  %5 = load i8, ptr getelementptr (i8, ptr @g, i64 1)
  %6 = sub i8 %4, %2
  ret i8 %6
}
define i8 @caller(ptr %p) {
  %result = call i8 @callee(i64 0, ptr nonnull %p, i8 signext 3) nounwind
  ret i8 %result
}
";
    for source in [source.to_owned(), source.to_owned() + RECENT] {
        let module = Module::parse(source.as_bytes()).unwrap();
        let mut callee = function(&module, "callee");
        let (kept, promoted) = (callee.arguments().last().unwrap(), callee.add_argument(Type::I8));
        callee.replace_and_erase(first(&callee, Op::Load), promoted);
        let base = callee.global_address(id(&module, "g"), Type::PTR);
        callee.global_offset(base, 2);
        let mut header = callee.read_header().unwrap();
        header.parameters = vec![header.parameters.remove(2), Type::I8.into()];
        header.parameters[0].attributes.push(Attribute::flag("noundef"));
        header.convention = Some("fastcc".to_owned());
        callee.set_signature(header.clone(), &[kept, promoted]);
        assert_eq!(callee.operands(first(&callee, Op::Sub)), [1, 0].map(memopt_ir::Value::new));
        assert!(callee.header().parameters[0].attrs.flags.has(memopt_ir::ValueFlags::NOUNDEF));
        let (count, base) = (callee.value_count(), callee.global_address(id(&module, "g"), Type::PTR));
        let offset = callee.global_offset(base, 2);
        assert_eq!((callee.as_global_offset(offset), callee.value_count()), (Some((base, 2)), count));

        let mut caller = function(&module, "caller");
        let call = first(&caller, Op::Call);
        let mut site = caller.call_site(call).unwrap();
        let loaded = caller.insert(Position::Before(call), Op::Load, Type::I8, &[site.arguments[1].value]);
        site.arguments = vec![site.arguments.remove(2), loaded.into()];
        site.convention = header.convention;
        caller.set_call_site(call, site);
        assert_eq!(caller.call(call).callee, None, "the old header must not describe the new call");

        let text =
            check(&module, &[written(&callee), written(&caller)], &["call fastcc i8 @callee(i8 signext 3, i8 %"]);
        assert_contains(&opt(text, "-passes=inline,instcombine"), &[", -3"]);
    }
}

#[test]
fn a_new_result_type_must_suit_the_returns() {
    let module = Module::parse(b"define i8 @f() { ret i8 1 }").unwrap();
    let mut f = function(&module, "f");
    let mut header = f.read_header().unwrap();
    header.result = Type::VOID;
    f.set_header(header.clone());
    assert!(f.verify_edits().is_err());
    assert!(Edits::default().set_header(&module, &header, f.types()).is_err());
    f.erase(first(&f, Op::Ret));
    f.insert(Position::End(f.entry()), Op::Ret, Type::VOID, &[]);
    check(&module, &[written(&f)], &["define void @f() {\n  ret void"]);
}

#[test]
fn a_function_is_made_from_nothing_and_run_at_startup() {
    let source = "declare void @start()\n@flag = global i8 0\n\
        @llvm.global_ctors = appending global [0 x { i32, ptr, ptr }] zeroinitializer";
    let module = Module::parse(source.as_bytes()).unwrap();
    let sets = ["start", "other"].map(|name| {
        let header = Header::new(Symbol::new(name), Type::VOID, []);
        let mut f = Function::new(&module, id(&module, "flag"), header, module.new_types()).unwrap();
        let operands = [f.int(Type::I8, 1), f.global_address(f.id(), Type::PTR)];
        f.insert(Position::End(f.entry()), Op::Store, Type::VOID, &operands);
        f.insert(Position::End(f.entry()), Op::Ret, Type::VOID, &[]);
        let (mut edits, address) = (written(&f), Constant::address(Symbol::new(name)));
        let fields = vec![Constant::int(Type::I32, 1), address.clone(), Constant::zero(Type::PTR)];
        let element = Constant::structure(f.types_mut(), fields);
        edits.append(&module, &Symbol::new("llvm.global_ctors"), &element, f.types()).unwrap();
        edits.append(&module, &Symbol::new("llvm.used"), &address, f.types()).unwrap();
        assert!(edits.append(&module, &Symbol::new("llvm.used"), &element, f.types()).is_err());
        assert!(edits.append(&module, &Symbol::new("flag"), &address, f.types()).is_err());
        edits
    });
    let used = "@llvm.used = appending global [2 x ptr] [ptr @start, ptr @other], section \"llvm.metadata\"";
    let text = check(&module, &sets, &["define void @start()", "[2 x { i32, ptr, ptr }]", used]);
    assert!(!text.contains("declare"));
}

#[test]
fn a_clone_replaces_its_original_and_debug_information_survives() {
    let source =
        input("debug.ll") + "@0 = private global i8 0\n@1 = global i8 1\n!kept = !{!80}\n!80 = !{ptr@0, !\"@0\"}\n";
    let module = Module::parse(source.as_bytes()).unwrap();
    let original = Function::parse(&module, module.definitions()[0]).unwrap();
    assert!(original.duplicate(module.symbol(original.id())).is_err());
    let clones = ["one", "two"].map(|name| written(&original.duplicate(Symbol::new(name)).unwrap()));
    let text = check(&module, &clones, &["define internal i32 @one(", "define internal i32 @two("]);
    assert_eq!(text.matches("distinct !DISubprogram").count(), 3);
    assert_eq!(text.matches("!DIFile").count(), 1);

    let mut edits = clones[0].clone();
    edits.delete(&module, original.id());
    edits.delete(&module, module.globals().find(|&id| module.spelling(id) == b"@0").unwrap());
    let mut rewritten = original.clone();
    rewritten.erase(first(&rewritten, Op::Load));
    edits.merge(written(&rewritten)).unwrap();
    let text = check(&module, &[edits], &["!{ptr poison, !\"@0\"}", "@0 = private global"]);
    assert_eq!(text.matches("define").count(), 1);
}

#[test]
fn a_summary_stays_last_until_a_global_comes_or_goes() {
    let source = "define void @f() { ret void }\n^0 = module: (path: \"a\", hash: (0, 0, 0, 0, 0))\n\
        ^1 = gv: (name: \"f\")\n^2 = blockcount: 0";
    let module = Module::parse(source.as_bytes()).unwrap();
    let mut edits = Edits::default();
    let file = MetadataNode::specialized(
        "DIFile",
        ["filename", "directory"].map(|name| (name, FieldValue::String(vec![b'a']))),
    );
    edits.set_named_metadata(&module, "files", &[NodeRef::new(&file, module.types())]);
    assert!(check(&module, &[edits], &["!DIFile(filename: \"a\""]).ends_with("blockcount: 0"));
    assert!(!check(&module, &[counter(&module, "new")], &["@new"]).contains('^'));
    let mut edits = Edits::default();
    edits.delete(&module, id(&module, "f"));
    assert_eq!(check(&module, &[edits], &[]).trim(), "");
}

#[test]
fn a_new_node_is_numbered_once_however_many_functions_share_it() {
    let body = "(ptr %p) { store i8 0, ptr %p, !noalias !{}, !old !4294967294 ret void }\n";
    let source = format!("define void @f{body}define void @g{body}!4294967294 = !{{}}\n!0 = !{{}}\n!gone = !{{!0}}");
    let module = Module::parse(source.as_bytes()).unwrap();
    let node = |is_distinct, elements: Vec<_>| {
        NodeRef::new(&MetadataNode { is_distinct, ..MetadataNode::tuple(elements) }, module.types())
    };
    let domain = node(true, vec![FieldValue::Itself]);
    let scope = node(true, vec![FieldValue::Itself, FieldValue::Node(domain.clone())]);
    let scopes = node(false, vec![FieldValue::Node(scope)]);
    let mut sets = Vec::from(["g", "f"].map(|name| {
        let mut f = function(&module, name);
        let store = first(&f, Op::Store);
        f.set_metadata(store, "noalias", Some(scopes.clone()));
        f.set_metadata(store, "old", None);
        assert!(f.has_metadata(store, MetadataKind::Noalias));
        let mut header = f.read_header().unwrap();
        header.properties.attachments.push(Attachment { kind: "domain".to_owned(), node: domain.clone() });
        f.set_header(header);
        written(&f)
    }));
    sets[0].set_named_metadata(&module, "gone", &[]);
    sets[1].set_named_metadata(&module, "domains", std::slice::from_ref(&domain));
    let text = check(&module, &sets, &["!1 = distinct !{!1}", "!3 = distinct !{!3, !1}", "!domains = !{!1}"]);
    assert_eq!(text.matches("ptr %p, !noalias !2\n").count(), 2, "{text}");
    assert!(!text.contains("!gone") && text.matches("distinct").count() == 2, "{text}");
    sets.reverse();
    assert_eq!(check(&module, &sets, &[]), text);
}

#[test]
fn different_new_nodes_are_not_taken_for_the_same() {
    let module = Module::parse(b"define void @f(ptr %p) { store i8 0, ptr %p  store i8 0, ptr %p  ret void }").unwrap();
    let mut f = function(&module, "f");
    let [a, b, _] = instructions(&f)[..] else { panic!() };
    let [shared, own, other] = [1, 2, 3].map(|number| {
        NodeRef::new(&MetadataNode::tuple([FieldValue::Constant(Constant::int(Type::I32, number))]), module.types())
    });
    for (inst, node) in [(a, own), (b, other)] {
        f.set_metadata(inst, "shared", Some(shared.clone()));
        f.set_metadata(inst, "own", Some(node));
    }
    f.merge_metadata(a, b, |_, is_same| is_same);
    assert_eq!(f.spell_instruction(a), "store i8 0, ptr %p, !shared !<new>");
}

#[test]
fn a_set_that_conflicts_is_refused_whole() {
    let module = Module::parse(b"@taken.0 = global i8 0\ndefine void @f() { ret void }").unwrap();
    let mut all = counter(&module, "a");
    let mut second = counter(&module, "b");
    second.merge(counter(&module, "a")).unwrap();
    assert_contains(&all.merge(second).unwrap_err().to_string(), &["'@a'"]);
    assert!(!check(&module, std::slice::from_ref(&all), &["@a ="]).contains("@b"));

    let mut f = function(&module, "f");
    f.insert_typed(Position::Start(f.entry()), Op::Alloca, Type::PTR, Type::I8, &[]);
    all.merge(written(&f)).unwrap();
    assert!(all.merge(written(&f)).is_err());

    all.merge(counter(&module, "taken.1")).unwrap();
    assert_eq!(all.fresh_symbol(&module, b"taken"), Symbol::new("taken.2"));
    let again = Variable::new(Symbol::new("taken.0"), Constant::zero(Type::I8));
    assert!(all.add_variable(&module, &again, module.types()).is_err());
}

#[test]
fn a_library_is_linked_in() {
    let module = Module::parse(
        b"declare void @helper()\ndeclare void @exit(i32)\n@llvm.used = appending global [1 x ptr] [ptr @exit]",
    );
    let module = module.unwrap();
    let import = |library: &str| Edits::import(&module, &Module::parse(library.as_bytes()).unwrap());
    let library = "@count = external global i64\ndeclare void @exit(i32)\ndeclare void @abort()\n\
        @llvm.used = appending global [1 x ptr] [ptr @helper]\n\
        define void @helper() { store i64 1, ptr @count  call void @exit(i32 0)  ret void }";
    let sets = [import(library).unwrap(), counter(&module, "count")];
    let text = check(&module, &sets, &["define void @helper()", "@count = internal", "[ptr @exit, ptr @helper]"]);
    assert_eq!(text.matches("declare").count(), 2);
    for (library, cause) in
        [("!0 = !{}", "metadata"), ("@0 = global i8 0", "numbered"), ("define i8 @f() { ret void }", "does not return")]
    {
        assert_contains(&import(library).unwrap_err().to_string(), &[cause]);
    }
}
