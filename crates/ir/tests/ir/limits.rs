//! Extreme inputs are read, or refused at once. A quadratic reader would take minutes on each large one.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::rewrites::respell;
use crate::support::{assert_contains, try_edit};

const MANY: usize = 200_000;

/// The error, if any. The thread has Rust's default stack, as the optimizer's threads do.
#[track_caller]
fn outcome(source: String) -> String {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(try_edit(source.as_bytes(), respell).err().map(|error| error.to_string())));
    receiver.recv_timeout(Duration::from_secs(20)).expect("an answer in time").unwrap_or_default()
}

fn function(body: &str) -> String {
    format!("@g = global i8 0\ndefine void @f(ptr %p) personality ptr @g {{\n{body}\nret void\n}}")
}

fn nest(open: &str, middle: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + middle + &close.repeat(depth)
}

fn series(count: usize, item: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|index| item(index, index + 1)).collect()
}

#[test]
fn types_nest_256_deep() {
    for (open, close) in [("[1 x ", "]"), ("{", "}")] {
        let nested = |depth| outcome(function(&format!("alloca {}", nest(open, "i8", close, depth))));
        assert_eq!(nested(256), "");
        assert_eq!(nested(257), "types are nested more than 256 deep");
        assert_eq!(nested(MANY), nested(257));
    }
}

#[test]
fn an_instruction_has_up_to_100_attachments() {
    let attached =
        |count| outcome(function(&format!("load i8, ptr %p{}", series(count, |n, _| format!(", !k{n} !{{}}")))));
    assert_eq!(attached(100), "");
    assert_eq!(attached(101), "an instruction has over 100 attachments");
}

#[test]
fn constants_metadata_and_named_structs_nest_without_limit() {
    let address = nest("getelementptr (i8, ptr ", "@g", ", i8 1)", MANY / 10);
    assert_eq!(outcome(function(&format!("store ptr {address}, ptr %p"))), "");
    assert_eq!(outcome(format!("!0 = {}", nest("!{", "", "}", MANY))), "");
    let chain = series(MANY, |this, next| format!("%t{this} = type {{ %t{next} }}\n"));
    assert_eq!(outcome(format!("{chain}%t{MANY} = type {{ i8 }}\n{}", function("alloca %t0"))), "");
}

#[test]
fn aliases_cannot_multiply_a_type() {
    let doubling = series(99, |this, next| format!("%t{next} = type [1 x {{ %t{this}, %t{this} }}]\n"));
    assert_contains(&outcome(format!("%t0 = type i8\n{doubling}{}", function("alloca %t99"))), &["1024 bytes"]);
}

#[test]
fn large_numbers_take_no_memory() {
    let body = "%4000000000 = alloca [18446744073709551615 x i8388608], !note !4000000000";
    assert_eq!(outcome(function(body) + "!4000000000 = !{}"), "");
}

#[test]
fn comments_take_linear_time() {
    assert_eq!(outcome(function(&"/* */ ".repeat(MANY * 10))), "");
    let unclosed = "/* ".repeat(MANY * 10);
    for source in [function(&unclosed), format!("!0 = !{{{unclosed}"), format!("uselistorder {unclosed}")] {
        assert_eq!(outcome(source), "this comment is never closed");
    }
}

#[test]
fn large_graphs_take_linear_time() {
    let chain = series(MANY, |this, next| format!("b{this}: br label %b{next}\n"));
    assert_eq!(outcome(function(&format!("{chain}b{MANY}:"))), "");
    // Each use of an invoke's result depends on every other edge into its normal destination.
    let start = "%x = invoke i8 @g() to label %loop unwind label %pad\npad: landingpad i8 cleanup\nunreachable";
    let (uses, edges) = ("store i8 %x, ptr %p\n".repeat(MANY), "label %loop, ".repeat(MANY));
    assert_eq!(outcome(function(&format!("{start}\nloop: {uses}indirectbr ptr %p, [{edges}label %end]\nend:"))), "");
}
