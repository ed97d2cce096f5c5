//! Files as people type and save them.

use memopt_ir::Module;

use crate::rewrites::respell;
use crate::support::{assert_round_trips, assert_same_module, edited, input, refusal, try_edit};

#[test]
fn comments_line_breaks_and_forward_references() {
    assert_round_trips(&input("free_form.ll"));
}

#[test]
fn an_empty_file_is_an_empty_module() {
    for source in ["", "\n", "; nothing", "/* nothing */"] {
        assert_eq!(edited(source, |_| {}), source);
        assert_eq!(Module::parse(source.as_bytes()).unwrap().definitions(), []);
    }
}

#[test]
fn ways_of_saving_give_the_same_result() {
    let clean = input("constructs.ll");
    let between_tokens = |filler: &str| clean.split_once('\n').unwrap().1.replace(", ", &format!(",{filler}"));
    let in_assembly = |text: String| text.replace("$0,\t", "$0, ").replace("$0,\n", "$0, ");
    for variant in [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', " ; \"}\n"),
        clean.replace('\n', " /* \"} */ ").replacen(';', "/*", 1),
        format!("\u{feff}{}", clean.trim_end()),
        in_assembly(between_tokens("\t")),
        in_assembly(between_tokens("\n")),
        // The reader tries LLVM's own spacing first, and must understand any other alike.
        clean.replace(" %", "  %").replace(" !", "/**/!").replace(" @", "\t@").replace(", align ", " ,align\t"),
    ] {
        assert_same_module(&clean, edited(variant, respell));
    }
}

#[test]
fn an_instruction_may_go_on_after_a_line_that_looks_whole() {
    let clean = "define i8 @f(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %a = phi i8 [ %next, %loop ], [ 7, %entry ]
  %b = getelementptr [4 x i8], ptr %p, i64 1, i64 %n
  %c = inttoptr i64 %n to ptr addrspace(1)
  %next = load i8, ptr addrspace(1) %c, align 1
  store i8 %a, ptr %b, align 1, !nontemporal !0
  br label %loop
}
!0 = !{i32 1}
";
    for rest in [", [ 7", ", i64 %n\n", " addrspace(1)\n", ", align", ", !nontemporal"] {
        let broken = clean.replace(rest, &format!("\n  {rest}"));
        assert_same_module(clean, edited(broken, respell));
    }
}

#[test]
fn a_body_ends_at_no_brace_in_a_comment_or_a_string() {
    assert_round_trips(
        "define void @f() { ; } \"\n%\";\" = alloca { i8 }, align 1 /* ; */ ret void }\ndefine void @g() { ret void }\n",
    );
}

#[test]
fn bytes_that_are_not_utf8_are_kept() {
    let source = b"; caf\xe9\n@\"\xff\" = global [1 x i8] c\"\xfe\"\n\
        define ptr @f() {\n  %\"\xe9\" = freeze ptr @\"\xff\"\n  ret ptr %\"\xe9\"\n}\n";
    assert_eq!(try_edit(source, respell).unwrap(), source);
}

#[test]
fn quotes_and_escapes_do_not_change_a_name() {
    let source = "define i8 @\"\\66\"(i8 %\"x\") {\n  %y = call i8 @f(i8 %x)\n  ret i8 %\"\\79\"\n}\n";
    assert_round_trips(source);
}

#[test]
fn other_formats_are_named() {
    let utf16: Vec<u8> = "\u{feff}@g".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (source, format) in [(&utf16[..], "UTF-16"), (b"BC\xc0\xde", "bitcode")] {
        assert!(Module::parse(source).unwrap_err().to_string().contains(format));
    }
    refusal("declare»\u{a0}void @f()", "no-break space");
    refusal("»#include <stdio.h>", "expected a definition");
}

#[test]
fn a_new_operand_is_kept_apart_from_the_words_that_the_old_one_touched() {
    let source = "define i64 @f(i32 %x) {\n%\"a\" = add i32 %x, 0\n%b = zext i32%\"a\"to i64\nret i64 %b\n}";
    let text = edited(source, |f| {
        let (sum, seven) = (f.first(f.entry()).unwrap(), f.int(memopt_ir::Type::I32, 7));
        f.replace_and_erase(sum, seven);
    });
    assert!(text.contains("zext i32 7 to i64"), "{text}");
}

#[test]
fn a_number_does_not_run_into_a_word() {
    let source = "@t = constant ptr blockaddress(@f, %1x)\ndefine void @f() {\nbr label %1\n1:\nret void\n}";
    let error = try_edit(source.as_bytes(), respell).unwrap_err();
    assert!(error.to_string().contains("must be a number, or be in quotes"), "{error}");
}

#[test]
fn only_debug_records_start_with_a_hash() {
    let read = |kind| try_edit(format!("define void @f() {{\n#{kind}()\nret void\n}}").as_bytes(), |_| {}).unwrap_err();
    for kind in ["0dbg_value", "0", "value", ""] {
        assert!(read(kind).to_string().contains("expected a debug record"), "{kind}");
    }
    assert!(read("dbg_of_a_later_version").is_unsupported());
}

#[test]
fn a_label_may_start_with_a_digit() {
    assert_round_trips("define i8 @f() {\n1st:\nbr label %\"2nd\"\n2nd:\n%a = phi i8 [ 1, %\"1st\" ]\nret i8 %a\n}\n");
}
