//! What the writer makes of edits. LLVM must accept every result.

use memopt_cfg::Graph;
use memopt_ir::{Function, MemoryIntrinsic, Module, Op, Position, Predicate, Type, Value};

use crate::rewrites::{respell, scramble};
use crate::support::{assert_contains, assert_valid, edited, first, input, opt};

const RECENT: &str = "!llvm.ident = !{!0}\n!0 = !{!\"clang version 22.1.0\"}\n";

#[track_caller]
fn check(source: &str, edit: impl FnMut(&mut Function<'_>), expected: &[&str]) -> String {
    let text = edited(source, edit);
    assert_valid(&text);
    assert_contains(&text, expected);
    text
}

#[test]
fn random_edits_stay_valid_with_either_numbering() {
    let old = input("constructs.ll");
    let recent = old.clone() + &RECENT.replace("!0", "!99");
    for source in [old, recent, input("debug.ll")] {
        for seed in 0..12 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut edit = |text: &str| edited(text, |f| (0..3).for_each(|_| scramble(f, &mut random)));
            let once = edit(&source);
            assert_valid(&edit(&once));
        }
    }
}

#[test]
fn only_edited_bodies_lose_their_comments() {
    let body = "() {\n  br label %1\n\n1:  ; preds = %0\n  ret void\n}\n";
    let source = format!("; title\ndefine void @f{body}define void @g{body}{RECENT}");
    let edit = |f: &mut Function<'_>| {
        if f.header().name() == b"f" {
            f.split_predecessors(f.successors(f.entry())[0], &[f.entry()]);
        }
    };
    assert_eq!(check(&source, edit, &["; title", &format!("@g{body}")]).matches("preds").count(), 1);
}

#[test]
fn a_value_that_moves_up_loses_its_number() {
    let source = format!("define i8 @f(i8 %0) {{\n%2 = add i8 %0, 1\n%3 = mul i8 %0, 3\nret i8 %3\n}}\n{RECENT}");
    check(&source, |f| f.move_to(first(f, Op::Mul), Position::Start(f.entry())), &["%2 = add", "ret i8 %m0."]);
}

#[test]
fn a_block_may_merge_into_a_predecessor_that_follows_it() {
    let body = "br label %3\n1: %2 = add i8 %4, 1\nret i8 %2\n3: %4 = mul i8 2, 3\nbr label %1";
    let source = format!("define i8 @f() {{\n{body}\n}}\n{RECENT}");
    check(&source, |f| f.merge_into_predecessor(f.block_of(first(f, Op::Add))), &["%4 = mul"]);
}

#[test]
fn new_names_differ_from_the_functions_own() {
    for name in ["m0.1", "\"m0.1\"", "\"\\6D0.1\""] {
        check(&format!("define i8 @f(i8 %{name}) {{\n%1 = add i8 1, 1\nret i8 %1\n}}"), respell, &["%m1.1 = add"]);
    }
}

#[test]
fn new_instructions_are_spelled_in_full() {
    let edit = |f: &mut Function<'_>| {
        let (at, argument) = (Position::Before(first(f, Op::Ret)), f.arguments().next().unwrap());
        let slot = f.insert_typed(at, Op::Alloca, Type::PTR, Type::FLOAT, &[]);
        let tiny = f.with_bits(Type::FLOAT, 1).unwrap();
        f.insert(at, Op::Store, Type::VOID, &[tiny, slot]);
        let global = f.global_address(f.id(), Type::PTR);
        let inside = f.global_offset(global, -4);
        f.insert_compare(at, Predicate::LT, argument, inside);
    };
    let expected =
        ["alloca float, align 1", "store float 0x36A0000000000000", "ult ptr %0, getelementptr (i8, ptr @f, i64 -4)"];
    check("define void @f(ptr) { ret void }", edit, &expected);
}

#[test]
fn an_intrinsic_is_declared_once_and_only_if_it_is_missing() {
    let source = "declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)\n\
        define void @f(ptr %p) { ret void } define void @g(ptr %p) { ret void } ; no final newline";
    let edit = |f: &mut Function<'_>| {
        let (at, pointer) = (Position::Start(f.entry()), f.arguments().next().unwrap());
        let (byte, length) = (f.int(Type::I8, 0), f.int(Type::I64, 8));
        f.insert_memory_intrinsic(at, MemoryIntrinsic::Set, [pointer, byte, length], [3, 0]);
        f.insert_memory_intrinsic(at, MemoryIntrinsic::Move, [pointer, pointer, length], [0, 2]);
    };
    let text = check(source, edit, &["memmove.p0.p0.i64(ptr %p, ptr align 4 %p, i64 8, i1 false)"]);
    assert_eq!(text.matches("declare").count(), 2);
}

#[test]
fn use_orders_go_once_anything_changes() {
    let source = "@g = global i8 0\ndefine void @f(i8 %x) {\nstore i8 %x, ptr @g\nstore i8 %x, ptr @g\nret void\n\
        uselistorder i8 %x, { 1, 0 }\n}\nuselistorder ptr @g, { 1, 0 }\n";
    assert_eq!(check(source, |_| {}, &[]), source);
    assert!(!check(source, |f| f.erase(first(f, Op::Store)), &[]).contains("uselistorder"));
}

const JUMPS: &str = r#"@text = constant [21 x i8] c"
blockaddress(@f, %3)" ; blockaddress(@f, %9)
/* " */ @table = constant [1 x ptr] [ptr blockaddress(@f, %3)]
define ptr @before() { ret ptr blockaddress(@f, %2) }
define i8 @f(ptr) {
  indirectbr ptr blockaddress(@f, %3), [label %2, label %3]
2: ret i8 2
3: ret i8 3
}
define void @later() { ret void }
"#;

#[test]
fn block_addresses_follow_renamed_blocks() {
    let edit = |f: &mut Function<'_>| {
        if f.header().name() == b"f" {
            f.insert_typed(Position::Start(f.entry()), Op::Alloca, Type::PTR, Type::I8, &[]);
        }
    };
    let expected = ["\nblockaddress(@f, %3)\"", "[ptr blockaddress(@f, %m0.3)]", "ret ptr blockaddress(@f, %m0.2)"];
    let text = check(JUMPS, edit, &expected);
    assert_contains(&opt(text, "-passes=simplifycfg"), &["ret i8 3"]);
}

#[test]
fn a_block_whose_address_is_taken_stays() {
    let source = "@g = global ptr blockaddress(@f, %1)\ndefine void @f() {\nret void\n1: ret void\n2: ret void\n}";
    let edit =
        |f: &mut Function<'_>| f.blocks().skip(1).collect::<Vec<_>>().into_iter().for_each(|dead| f.remove_block(dead));
    check(source, edit, &["m0.1:\n  unreachable\n}"]);
}

#[test]
fn a_block_address_is_folded_only_in_its_own_function() {
    edited(JUMPS, |f| {
        let folded = f.initial_value(f.module().find_global(b"table").unwrap(), 0, Type::PTR);
        assert_eq!(folded.is_some(), f.header().name() == b"f");
    });
}

#[test]
fn records_show_the_replacement_of_a_value_or_else_poison() {
    let edit = |f: &mut Function<'_>| {
        let add = first(f, Op::Add);
        f.replace_and_erase(add, f.operand(add, 0));
        f.erase(first(f, Op::Load));
        f.erase(first(f, Op::Alloca));
    };
    let expected = ["#dbg_declare(ptr poison,", "#dbg_value(i32 %0,", "!DIArgList(i32 %0, i32 poison)", "#dbg_label"];
    check(&input("debug.ll"), edit, &expected);
}

#[test]
fn values_may_replace_each_other_in_turn() {
    let edit = |f: &mut Function<'_>| {
        let add = first(f, Op::Add);
        let copy = f.insert_copy(Position::Before(add), add);
        f.replace_uses(add, copy);
        f.replace_and_erase(copy, add);
        f.set_operand(first(f, Op::Ret), 0, f.operand(add, 0));
        f.erase(add);
    };
    check(&input("debug.ll"), edit, &["#dbg_value(i32 poison,"]);
}

#[test]
fn a_declared_variable_can_be_described_by_values() {
    let edit = |f: &mut Function<'_>| {
        let (slot, variable) = f.declared_variables().next().unwrap();
        f.describe(variable, first(f, Op::Load), first(f, Op::Ret));
        f.erase(slot);
    };
    let text = check(&input("debug.ll"), edit, &["#dbg_value(i32 %5, !5, !DIExpression(), !7)\n  ret"]);
    assert!(!text.contains("#dbg_declare"));
}

#[test]
fn an_instruction_whose_operand_changes_its_type_keeps_all_else() {
    let source = "define void @f(ptr %p) { store atomic i64 0, ptr %p release, align 8\n\
        tail call fastcc void %p(i8 inreg 0) cold ret void }";
    let edit = |f: &mut Function<'_>| {
        for op in [Op::Store, Op::Call] {
            f.set_operand(first(f, op), 0, Value::new(0));
        }
    };
    check(
        source,
        edit,
        &["store atomic ptr %p, ptr %p release, align 8", "tail call fastcc void %p(ptr inreg %p) cold"],
    );
}

#[test]
fn verifying_only_the_edits_finds_each_way_to_break_a_type() {
    let module = Module::parse(b"define i8 @f(i8 %a, i16 %b) { %c = add i8 %a, %a  ret i8 %c }").unwrap();
    let read = Function::parse(&module, module.definitions()[0]).unwrap();
    let (add, wide) = (first(&read, Op::Add), Value::new(1));
    let edits: [fn(&mut Function<'_>, Value, Value); 3] = [
        |f, add, wide| f.set_operand(add, 1, wide),
        |f, add, wide| f.set_operand(f.next(add).unwrap(), 0, wide),
        |f, add, wide| _ = f.insert(Position::Before(add), Op::Mul, Type::I8, &[wide, wide]),
    ];
    assert!(read.verify_edits().is_ok());
    for edit in edits {
        let mut f = read.clone();
        edit(&mut f, add, wide);
        assert_eq!(f.verify_edits().unwrap_err().to_string(), f.verify().unwrap_err().to_string());
    }
}
