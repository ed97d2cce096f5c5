//! Text from LLVM 16 to 23 is understood, and written back in its own dialect.

use memopt_ir::{Captures, Function, Module, Op, Type};

use crate::rewrites::respell;
use crate::support::{assert_contains, edited, first, input, instructions, opt, try_edit};

fn fold_addition(f: &mut Function<'_>) {
    if f.header().name() == b"f" {
        let add = first(f, Op::Add);
        f.replace_and_erase(add, f.operand(add, 0));
    }
}

#[test]
fn each_dialect_comes_back_byte_for_byte() {
    for source in ["llvm16.ll", "llvm23.ll"].map(input) {
        assert_eq!(edited(&source, |_| {}), source);
    }
}

#[test]
fn old_spellings_survive_edits() {
    let text = edited(input("llvm16.ll"), |f| {
        fold_addition(f);
        respell(f);
    });
    assert_contains(
        &text,
        &["ptr nocapture readonly %0", "start.p0(i64 4, ptr", "inrange i32 0", "select (i1 icmp ult"],
    );
    assert_contains(&text, &["call void @llvm.dbg.value(metadata i32 %1,", "!DIArgList(i32 %1, i32 %m0.5)"]);
    assert!(!text.contains("#dbg"));
}

#[test]
fn numbers_become_names_where_gaps_may_be_refused() {
    let idents = [
        ("Debian clang version 16.0.6", false),
        ("clang version 17.0.1", false),
        ("rustc version 1.77.0", false),
        ("another compiler 30.0", false),
        ("Ubuntu clang version 18.1.3", true),
        ("rustc version 1.95.0", true),
    ];
    for (ident, allows_gaps) in idents {
        let text = edited(input("llvm16.ll").replace("Debian clang version 16.0.6", ident), fold_addition);
        let expected =
            if allows_gaps { ["%5 = load", "\n7:", "(@f, %7)"] } else { ["%m0.5 = load", "\nm0.7:", "(@f, %m0.7)"] };
        assert_contains(&text, &expected);
    }
}

#[test]
fn both_spellings_of_capture_mean_the_same() {
    let module = Module::parse(b"declare void @f(ptr nocapture, ptr captures(none), ptr)").unwrap();
    let parameters = &module.global(module.find_global(b"f").unwrap()).parameters;
    let captures: Vec<_> = parameters.iter().map(|parameter| parameter.attrs.captures).collect();
    assert_eq!(captures, [Captures::NONE, Captures::NONE, Captures::ALL]);
}

#[test]
fn new_float_spellings_have_their_bits() {
    let bits = [Some(0.1f32.to_bits().into()), Some(0x3eaa_aaab), None, None];
    let text = edited(input("llvm23.ll"), |f| {
        let stored: Vec<_> = instructions(f)[..4].iter().map(|&store| f.as_bits(f.operand(store, 0))).collect();
        assert_eq!(stored, bits);
        let table = f.module().find_global(b"floats").unwrap();
        assert_eq!([0, 4, 8, 12].map(|at| f.initial_value(table, at, Type::I32).and_then(|int| f.as_bits(int))), bits);
        respell(f);
    });
    assert_contains(&text, &["float 0x3FB99999A0000000", "f0x7FC00001", "+nan(0x10000000000)", "0x3FD5555555555555"]);
}

#[test]
fn typed_pointers_are_refused_with_advice_that_works() {
    for source in [
        "declare i8* @f()",
        "@g = global i32 addrspace(1)* null",
        "@g = external global { void (i32)* }",
        "define void @f() {\n  %p = alloca i32 *\n  ret void\n}",
    ] {
        let error = try_edit(source.as_bytes(), |_| {}).unwrap_err();
        assert_contains(&error.to_string(), &["typed pointers", "opt -S"]);
        assert!(edited(opt(source, "-passes=verify"), |_| {}).contains("ptr"));
    }
}
