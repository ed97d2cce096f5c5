//! Invalid IR is refused with its place, marked `»` here, and its cause. LLVM refuses each case too.

use crate::support::{edited, refusal, run_opt};

#[track_caller]
fn check(marked: &str, cause: &str) {
    assert!(!refusal(marked, cause).is_unsupported());
    assert!(!run_opt(marked.replace('»', ""), "-disable-output").status.success(), "LLVM accepts: {marked}");
}

fn function(body: &str) -> String {
    let header = "define void @f(i1 %c, i32 %x, ptr %p, <2 x i32> %v) personality ptr @g";
    format!("%Opaque = type opaque\ndeclare i32 @g()\n{header} {{\n{body}\nret void\n}}\n")
}

#[track_caller]
fn check_bodies(cases: &[(&str, &str)]) {
    cases.iter().for_each(|(body, cause)| check(&function(body), cause));
}

#[test]
fn the_top_level() {
    for (marked, cause) in [
        ("»hello", "expected a definition, a declaration or metadata, found 'hello'"),
        ("@g = global i32»", "found the end of the file"),
        ("@g = global i8 0\n»@g = global i8 1", "'@g' is defined twice"),
        ("@g = global ptr »@h", "'@h' is not defined"),
        ("@g = global i32 »{ i32 1 }", "not a value of type 'i32'"),
        ("@g = global double »1", "not a value of type 'double'"),
        ("@g = global [2 x i8] »c\"ab\\00\"", "not a value of type '[2 x i8]'"),
        ("@g = global ptr no_cfi»", "expected a name"),
        ("@g = global i8 0, align »3", "power of two"),
        ("@g = global [1 x i8] c»\"a", "string is never closed"),
        ("@g = global [1 x i8] »[i8 0", "bracket is never closed"),
        ("@g = global i8 0 »/* text", "comment is never closed"),
        ("define void @f() »{ ret void", "function is never closed"),
        ("define void @f() { »/* ret void }", "comment is never closed"),
        ("declare void @f(...», i32)", "expected ')'"),
        ("declare void @f(»void)", "a parameter cannot have type 'void'"),
        ("@g = external global »%T", "'%T' is not defined"),
        ("%T = type {}\n»%T = type {}", "defined twice"),
        ("»%T = type { %T }\n@g = global %T zeroinitializer", "contains itself"),
        ("%T = type { i8, »label }", "a member cannot have type 'label'"),
        ("@g = external global »<0 x i8>", "a vector needs"),
        ("@g = external global »<2 x %T>\n%T = type { i8 }", "a vector needs"),
        ("@g = external global »i0", "1 to 8,388,608 bits"),
        ("!0 = !{}\n»!0 = !{}", "'!0' is defined twice"),
        ("target datalayout = »\"e-i64:65x\"", "'i64:65x' is not a valid part"),
        ("@g = global ptr blockaddress(@f, »%gone)\ndefine void @f() { ret void }", "no block of this name"),
    ] {
        check(marked, cause);
    }
}

#[test]
fn names() {
    check_bodies(&[
        ("%y = add i32 »%z, 1", "'%z' is not defined"),
        ("»%x = add i32 1, 1", "defined twice"),
        ("%5 = add i32 1, 1\n%»4 = add i32 1, 1", "6 or more"),
        ("br label »%nowhere", "block is not defined"),
        ("br label »%x", "name of a value"),
        ("br label %a\na: br label %a\n»a:", "label is defined twice"),
        ("a: %y = add i32 »%a, 1", "name of a block"),
        ("»%y = store i32 0, ptr %p", "no result"),
        ("call void »@h()", "'@h' is not defined"),
        ("%y = load i32, ptr %p, !range »!9", "'!9' is not defined"),
    ]);
}

#[test]
fn syntax() {
    check_bodies(&[
        ("%y = add i32 %x »%x", "expected ',', found '%x'"),
        ("%y = add i32 %x, 1, !»5th !{}", "expected a kind of metadata"),
        ("%y = add i32 %x, 1, !»!{}", "expected a kind of metadata"),
        ("%y = add i32 %x, 1\n»next:", "every block ends with a terminator"),
        ("%y = icmp »oeq i32 %x, 1", "a predicate"),
        ("%y = load atomic i32, ptr %p »release, align 4", "ordering that suits"),
        ("fence »monotonic", "ordering that suits"),
        ("%y = alloca [»99999999999999999999 x i8]", "64 bits"),
    ]);
}

#[test]
fn types() {
    check_bodies(&[
        ("%y = add i64 »%x, 1", "'%x' has type 'i32', but 'i64' is expected"),
        ("%y = add i64 »%z, 1\n%z = add i32 1, 1", "'%z' has type 'i32', but 'i64' is expected"),
        ("%y = add i32 %x, »1.5", "not a value of type 'i32'"),
        ("%y = fneg float »2.0A", "not a value of type 'float'"),
        ("%y = add i32 %x, »<i32 1>", "not a value of type 'i32'"),
        ("%y = add i32 %x, »@g", "is a pointer"),
        ("%y = freeze »void undef", "a value cannot have type 'void'"),
        ("»%y = fadd i32 %x, %x", "does not suit"),
        ("»%y = zext i32 %x to i8", "cannot convert"),
        ("»%y = fpext double 1.0 to float", "cannot convert"),
        ("»%y = bitcast ptr %p to i64", "cannot convert"),
        ("»%y = load i32, i32 %x", "must be a pointer"),
        ("»%y = load %Opaque, ptr %p", "cannot be in memory"),
        ("»%y = select i32 %x, i32 1, i32 2", "needs a condition"),
        ("»%y = shufflevector <2 x i32> %v, <2 x i32> %v, <2 x i32> %v", "vector operation"),
        ("»%y = getelementptr { i8 }, ptr %p, i32 0, i32 %x", "i32 constant"),
        ("»%y = getelementptr { i8 }, ptr %p, i32 0, i32 1", "no such member"),
        ("»%y = getelementptr %Opaque, ptr %p, i32 1", "no size"),
        ("»%y = getelementptr i8, <4 x ptr> undef, <2 x i32> %v", "one length"),
        ("%y = extractvalue [2 x i8] undef, »2", "no such member"),
        ("»call i32 (i8) @g(i32 1)", "do not match"),
        ("»ret i32 %x", "does not return"),
        ("»br i32 %x, label %a, label %a\na:", "must be an i1"),
        ("»switch i32 %x, label %a [i32 1, label %a i32 1, label %a]\na:", "listed twice"),
        ("»switch i32 %x, label %a [i32 undef, label %a]\na:", "integer constants"),
    ]);
}

#[test]
fn dominance() {
    const PAD: &str = "pad: %l = landingpad i8 cleanup";
    let in_pad = format!("%y = invoke i32 @g() to label %a unwind label %pad\n{PAD}\n»store i32 %y, ptr %p");
    let at_join = format!("%y = invoke i32 @g() to label %a unwind label %pad\n{PAD}\nbr label %a");
    for body in [
        "»%y = add i32 %z, 1\n%z = add i32 1, 1",
        "»%y = add i32 %y, 1",
        "br i1 %c, label %a, label %b\na: %y = add i32 1, 1\nbr label %b\nb: »store i32 %y, ptr %p",
        "br label %a\na: »%y = phi i32 [%z, %0]\n%z = add i32 1, 1",
        &format!("{in_pad}\nret void\na:"),
        &format!("{at_join}\na: »store i32 %y, ptr %p"),
    ] {
        check(&function(body), "does not dominate");
    }
}

#[test]
fn unreachable_code_needs_no_dominance() {
    let source = function("ret void\ndead: %y = add i32 %y, %z\n%z = add i32 1, 1");
    assert_eq!(edited(&source, |_| {}), source);
}

#[test]
fn phis_and_edges() {
    check_bodies(&[
        ("br i1 %c, label %a, label %b\na: br label %b\nb: »%y = phi i32 [0, %a]", "one input for each edge"),
        ("br i1 %c, label %a, label %a\na: »%y = phi i32 [0, %0]", "one input for each edge"),
        ("br label %a\na: »%y = phi i32 [0, %a]", "one input for each edge"),
        ("br i1 %c, label %a, label %a\na: »%y = phi i32 [0, %0], [1, %0]", "must be the same"),
        ("br label %a\na: %y = add i32 1, 1\n»%z = phi i32 [0, %0]", "start of its block"),
        ("br label %a\na: »%y = phi token [none, %0]", "tokens"),
        ("a: »br label %a", "entry block"),
        ("»br label %a\na: %l = landingpad i8 cleanup", "must lead to pads"),
        ("»invoke i32 @g() to label %a unwind label %b\na: ret void\nb:", "must lead to pads"),
    ]);
}

#[test]
fn what_may_be_valid_is_unsupported_rather_than_wrong() {
    for (body, cause) in [
        ("%y = »popcount i32 %x", "unknown instruction 'popcount'"),
        ("%y = add »exact i32 %x, 1", "'add' cannot be 'exact'"),
        ("call void @llvm.new(metadata »i32 %x)", "passed as metadata"),
        ("%y = alloca i8, addrspace(»\"A\")", "use its number"),
    ] {
        assert!(refusal(&function(body), cause).is_unsupported());
    }
}
