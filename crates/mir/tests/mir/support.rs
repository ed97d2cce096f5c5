//! Writes small MIR files, and merges them under llc's verifier.

use std::fs;

use memopt_mir::{Error, Merged, merge_tails};
use memopt_testkit::llvm;
use memopt_testkit::machine::Target;
use memopt_testkit::programs::run_silently;

/// A module with one machine function, `f`.
pub struct Mir {
    pub target: Target,
    /// What follows the parameters on the `define` line.
    pub attributes: &'static str,
    /// The instructions of the IR function.
    pub values: String,
    /// More lines for the IR module.
    pub globals: &'static str,
    /// More keys for the machine function.
    pub header: &'static str,
    pub body: String,
}

impl Mir {
    pub fn new(target: Target, body: impl Into<String>) -> Self {
        Self { target, attributes: "optsize", values: String::new(), globals: "", header: "", body: body.into() }
    }

    /// Two equally likely arms, `bb.1` and `bb.2`, that start differently and then hold these lines.
    pub fn diamond(target: Target, left: &str, right: &str) -> Self {
        let (live, branch, first, second, jump, ret) = match target {
            Target::X86_64 => (
                "$rdi, $rsi, $rdx, $rcx",
                "TEST64rr $rcx, $rcx, implicit-def $eflags\nJCC_1 %bb.2, 4, implicit $eflags",
                "$eax = MOV32ri 1",
                "$eax = MOV32ri 2",
                "JMP_1",
                "RET64 $eax",
            ),
            Target::AArch64 => (
                "$x1, $x2, $x3",
                "CBZX $x3, %bb.2",
                "$w0 = MOVZWi 1, 0",
                "$w0 = MOVZWi 2, 0",
                "B",
                "RET undef $lr, implicit $w0",
            ),
        };
        let result = first.split(' ').next().unwrap();
        let body = format!(
            "bb.0:\nsuccessors: %bb.1, %bb.2\nliveins: {live}\n\n{branch}\n\
             bb.1:\nsuccessors: %bb.3\nliveins: {live}\n\n{first}\n{left}\n{jump} %bb.3\n\
             bb.2:\nsuccessors: %bb.3\nliveins: {live}\n\n{second}\n{right}\n\
             bb.3:\nliveins: {result}\n\n{ret}"
        );
        Self::new(target, body)
    }

    pub fn text(&self) -> String {
        let Self { target, attributes, values, globals, header, body } = self;
        let indent = |text: &str| text.lines().flat_map(|line| ["  ", line.trim_start(), "\n"]).collect::<String>();
        let module = format!(
            "target triple = \"{}\"\ndeclare void @g()\n\
             define void @f(ptr noalias %p, ptr noalias %q) {attributes} {{\n{values}\nret void\n}}\n{globals}",
            target.triple()
        );
        let (module, body) = (indent(&module), indent(body));
        format!("--- |\n{module}...\n---\nname: f\ntracksRegLiveness: true\n{header}\nbody: |\n{body}...\n")
    }

    #[track_caller]
    pub fn merged(&self) -> String {
        String::from_utf8(merge(&self.text()).text).unwrap()
    }

    #[track_caller]
    pub fn assert_unchanged(&self) {
        assert_eq!(self.merged(), self.text());
    }

    #[track_caller]
    pub fn refusal(&self) -> Error {
        merge_tails(self.text().as_bytes()).map(|merged| merged.statistics).unwrap_err()
    }
}

/// Merges a file. llc must accept the result, which it verifies as it reads.
#[track_caller]
pub fn merge(text: &str) -> Merged {
    let merged = merge_tails(text.as_bytes()).unwrap();
    run_pass("none", str::from_utf8(&merged.text).unwrap());
    merged
}

/// The MIR after one of llc's passes.
#[track_caller]
pub fn run_pass(pass: &str, text: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["in.mir", "out.mir"].map(|name| folder.path().join(name));
    fs::write(&input, text).unwrap();
    run_silently(llvm("llc").args(["-emit-call-site-info", "-run-pass", pass]).arg(input).arg("-o").arg(&output));
    fs::read_to_string(output).unwrap()
}

pub fn lines_with<'a>(text: &'a str, part: &str) -> Vec<&'a str> {
    text.lines().map(str::trim).filter(|line| line.contains(part)).collect()
}

#[track_caller]
pub fn only_line_with<'a>(text: &'a str, part: &str) -> &'a str {
    let [line] = lines_with(text, part)[..] else { panic!("expected `{part}` once in:\n{text}") };
    line
}

/// The lines of a block after its label, without the blank ones.
#[track_caller]
pub fn block(text: &str, number: usize) -> Vec<&str> {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let is_label = |line: &str| line.strip_prefix(&format!("bb.{number}")).is_some_and(|it| it.starts_with([':', ' ']));
    assert!(lines.any(is_label), "no bb.{number} in:\n{text}");
    lines.take_while(|line| !line.starts_with("bb.") && *line != "...").collect()
}
