//! The command line of `memopt FILE`: its flags, its messages and its files.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use memopt_testkit::shell::{Shell, assert_has};

const INPUT: &str = "define i32 @f(ptr noalias %p, ptr %q) {
entry:
  store i32 7, ptr %p, align 4
  store i32 8, ptr %q, align 4
  %a = load i32, ptr %p, align 4
  %b = load i32, ptr %q, align 4
  %sum = xor i32 %a, %b
  ret i32 %sum
}
";

fn shell() -> Shell {
    Shell::new(env!("CARGO_BIN_EXE_memopt"), &[("in.ll", INPUT)])
}

/// Larger than a pipe's buffer, and worth a second thread.
fn large_module() -> String {
    (0..2000).map(|number| INPUT.replace("@f", &format!("@f{number}"))).collect()
}

#[test]
fn files_and_streams_give_the_same_result_silently() {
    let shell = shell();
    let expected = shell.run("memopt in.ll");
    assert_has(&expected, &["ret i32 15"]);
    for line in [
        "memopt - < in.ll",
        "cat in.ll | memopt",
        "memopt -S in.ll -o -",
        "memopt <(cat in.ll) -o /dev/stdout",
        "memopt in.ll -o /dev/stdout > out.ll; cat out.ll",
        "(memopt in.ll -o /dev/stdout; echo last) > out.ll; head -n -1 out.ll",
        "mkdir sub; ln -s new.ll sub/link.ll; memopt in.ll -o sub/link.ll; cat sub/new.ll",
        "memopt in.ll -o out.ll; cat out.ll",
        "memopt -o=other.ll -- in.ll; cat other.ll",
        "cp in.ll same.ll; memopt same.ll -o same.ll; cat same.ll",
        "memopt -verify-each -strict -passes=default in.ll",
    ] {
        assert_eq!(shell.run(line), expected, "{line}");
    }
    assert_eq!(shell.run("memopt in.ll -o /dev/null; test -c /dev/null"), "");
    assert_eq!(shell.run("memopt -disable-output in.ll -o none.ll; test ! -e none.ll"), "");
}

#[test]
fn pipelines_are_spelled_as_for_opt() {
    let shell = shell();
    for flag in [
        "-passes=early-cse",
        "--passes=early-cse",
        "-passes early-cse",
        "-p early-cse",
        "-passes='function(early-cse<memssa>,loop-mssa(verify)),verify'",
    ] {
        assert_has(&shell.run(&format!("memopt {flag} in.ll")), &["ret i32 15"]);
    }
    for flag in ["-passes=", "--passes=", "-passes=verify", "-passes=early-cse -passes="] {
        assert_eq!(shell.run(&format!("memopt {flag} in.ll")), INPUT, "{flag}");
    }
}

#[test]
fn mistakes_on_the_command_line_are_explained() {
    let shell = shell();
    assert_has(&shell.fail("memopt -passes=nonesuch in.ll"), &["unknown pass `nonesuch`", "early-cse", "aa-eval"]);
    assert_has(&shell.fail("memopt -passes='function(verify' in.ll"), &["expected `)`"]);
    assert_has(&shell.fail("memopt -j0 in.ll"), &["'0'"]);
    assert_has(&shell.fail("memopt --statz in.ll"), &["--stats"]);
    assert_has(&shell.fail("memopt missing.ll"), &["cannot read missing.ll"]);
    assert_eq!(
        shell.fail("memopt in.ll -o missing/out.ll"),
        "memopt: error: cannot write missing/out.ll: No such file or directory (os error 2)\n"
    );
    assert_has(&shell.run("memopt -help; memopt -version"), &["--passes", env!("CARGO_PKG_VERSION")]);
}

#[test]
fn reports_go_to_standard_error() {
    let shell = shell();
    let expected = shell.run("memopt -passes=early-cse in.ll");
    for (flags, parts) in [
        ("-stats", &["early-cse - "][..]),
        ("-time-passes", &["%  early-cse", "%  (read)", "%  (alias facts)", "%  (MemorySSA)"]),
        ("-print-after=early-cse", &["; *** IR Dump After early-cse on f ***", "ret i32 15"]),
        ("-print-after-all", &["; *** IR Dump After early-cse on f ***"]),
        ("-passes='print<memoryssa>,early-cse'", &["; 1 = MemoryDef(liveOnEntry)", "; MemoryUse(1)\n  %a"]),
        ("-passes='print<memoryssa-walker>,early-cse'", &["; 2 = MemoryDef(1) - clobbered by liveOnEntry"]),
        ("-passes=aa-eval,early-cse", &["NoAlias:\ti32* %p, i32* %q"]),
        ("-passes=dot-cfg-mssa,early-cse", &["digraph \"f\"", "MemoryUse(2)"]),
    ] {
        let ended = shell.succeed(&format!("memopt -passes=early-cse {flags} in.ll"));
        assert_has(&ended.stderr, parts);
        assert_eq!(ended.stdout, expected, "{flags}");
    }
    assert_has(&shell.run("memopt -disable-output -dot-cfg-mssa=f.dot in.ll; cat f.dot"), &["digraph \"f\""]);
}

#[test]
fn the_bisection_limit_allows_one_more_rewrite_at_a_time() {
    let shell = shell();
    let limited = |limit: i32| shell.succeed(&format!("memopt -passes=early-cse -opt-bisect-limit={limit} in.ll"));
    assert_eq!(limited(0).stdout, INPUT);
    let first = limited(1);
    assert_eq!(first.stdout.matches("load").count(), 1);
    assert_has(&first.stderr, &["in.ll:5:3: note: rewrite 1 is the last: early-cse: ", "%a = load"]);
    assert_eq!(limited(-1).stdout, shell.run("memopt -passes=early-cse in.ll"));
}

#[test]
fn threads_change_no_byte() {
    let shell = shell();
    shell.write("large.ll", large_module());
    shell.run("cmp <(memopt -j1 large.ll) <(memopt -j 3 large.ll)");
}

#[test]
fn bad_input_is_located_and_the_output_is_kept() {
    let shell = shell();
    shell.write("old.ll", "kept");
    for (wrong, parts) in [
        (
            INPUT.replace("%a, %b", "%a, %c"),
            &["bad.ll:7:22: error: ", "%c", "\n  %sum = xor i32 %a, %c\n                     ^"][..],
        ),
        (INPUT.replace("ret i32", "ret i64"), &["bad.ll:8:", "error: "]),
        (INPUT.replace("i32 7", "i32 %sum"), &["bad.ll:3:", "dominate"]),
        (INPUT.replace("ptr noalias", "i32* noalias"), &["bad.ll:1:", "typed pointer", "opt"]),
        (INPUT.replace('}', ""), &["bad.ll:", "error: "]),
        ("\u{7f}ELF\0\0".to_owned(), &["bad.ll:1:1: error: "]),
    ] {
        shell.write("bad.ll", wrong);
        assert_has(&shell.fail("memopt bad.ll -o old.ll"), parts);
        assert_has(&shell.fail("memopt - -o new.ll < bad.ll"), &["<stdin>:"]);
        assert!(shell.read("old.ll") == "kept" && !shell.path("new.ll").exists());
    }
}

#[test]
fn what_is_not_understood_inside_a_copied_node_is_kept() {
    let (shell, odd) = (shell(), "column: !99999999999999999999");
    let source = include_str!("files/shrink-wrap/debug.ll");
    shell.write("odd.ll", source.replace("!7 = !DILocation(", &format!("!7 = !DILocation({odd}, ")));
    assert_eq!(shell.run("memopt -strict -passes=shrink-wrap odd.ll").matches(odd).count(), 2);
}

#[test]
fn files_as_people_save_them_give_the_same_module() {
    let shell = shell();
    let clean = format!("; note\n@s = constant [1 x i8] c\"\\E9\"\n{INPUT}");
    let latin1 = |text: String| text.chars().map(|letter| letter as u8).collect::<Vec<_>>();
    let result = |text: &[u8]| {
        shell.write("saved.ll", text);
        shell.run("memopt --strict saved.ll | opt -S")
    };
    let expected = result(clean.as_bytes());
    for saved in [
        clean.replace('\n', "\r\n").into_bytes(),
        clean.replace(' ', "\t").into_bytes(),
        format!("\u{feff}{clean}").into_bytes(),
        clean.trim_end().into(),
        latin1(clean.replace("note", "caf\u{e9}").replace("\\E9", "\u{e9}").replace("entry:", "entry: ; \u{ff}")),
    ] {
        assert_eq!(result(&saved), expected, "{}", String::from_utf8_lossy(&saved));
    }
    let odd = |text: &str| text.replace("@f", "@\"a }; \\22\u{e9}\"").replace("%p", "%\"p, ; {\"");
    assert_eq!(result(odd(&clean).as_bytes()), odd(&expected).replace('\u{e9}', "\\C3\\A9"));
}

#[test]
fn any_path_will_do() {
    let shell = shell();
    for name in [&b"a b'\"$*.ll"[..], b"-dash.ll", b"caf\xE9.ll", b"line\nbreak.ll", b"cc"].map(OsStr::from_bytes) {
        shell.write(name, INPUT);
        memopt_testkit::run(shell.command("memopt \"./$NAME\" -o \"./$NAME\"").env("NAME", name));
        assert_has(&fs::read_to_string(shell.path(name)).unwrap(), &["ret i32 15"]);
    }
}

#[test]
fn an_empty_file_is_an_empty_module() {
    assert_eq!(shell().run(": > empty.ll; memopt empty.ll -o out.ll; cat out.ll; memopt /dev/null"), "");
}

#[test]
fn a_file_that_is_too_large_is_refused_unread() {
    let shell = shell();
    for arguments in ["huge.ll", "< huge.ll", "mir huge.ll", "explain huge.ll", "profile huge.ll"] {
        let line = format!("truncate -s 3841M huge.ll; ulimit -v 4000000; memopt {arguments}");
        assert_has(&shell.fail(&line), &["larger than 3.75 GiB"]);
    }
}

#[test]
fn an_instrumented_module_has_no_byte_order_mark() {
    let line = r"printf '\xef\xbb\xbf' | cat - in.ll | memopt profile - | opt -S";
    assert_has(&shell().run(line), &["@memopt.record"]);
}

#[test]
fn an_output_keeps_its_link_and_its_permissions() {
    let line = "echo old > real.ll; chmod 666 real.ll; ln -s real.ll link.ll; umask 077; memopt in.ll -o link.ll
                test -L link.ll; ls -l real.ll; cat real.ll";
    assert_has(&shell().run(line), &["-rw-rw-rw-", "ret i32 15"]);
}

/// A limit on the size of files stands for a full disk.
#[test]
fn a_write_that_is_cut_short_damages_nothing() {
    let shell = shell();
    shell.write("large.ll", large_module());
    let line = "ulimit -c 0 -f 16; exec memopt large.ll -o large.ll";
    assert_has(&shell.fail(&format!("trap '' XFSZ; {line}")), &["cannot write large.ll"]);
    assert_has(&shell.fail(line), &["cannot write large.ll"]);
    assert_eq!(shell.run("ls -A"), "in.ll\nlarge.ll\n");
    assert!(shell.read("large.ll") == large_module());
    assert_has(&shell.fail("memopt in.ll > /dev/full"), &["No space left"]);
    assert_eq!(shell.fail("memopt large.ll | head -c 1"), "");
}

#[test]
fn a_signal_during_a_write_leaves_nothing_behind() {
    let shell = shell();
    shell.write("large.ll", format!("; {}\n", "x".repeat(1000)).repeat(60_000));
    // memopt is stopped while its draft exists, and so has the signal before it can finish.
    let line = |signal: &str| {
        format!(
            "shopt -s nullglob
            perl -e '$SIG{{INT}} = q(DEFAULT); exec @ARGV' memopt -passes= large.ll -o out.ll & id=$!
            until drafts=(.memopt*); [[ $drafts || -e out.ll ]]; do kill -0 $id; done
            kill -STOP $id || exit 0
            drafts=(.memopt*); [[ $drafts ]] && echo caught
            kill -{signal} $id; kill -CONT $id; wait $id"
        )
    };
    for signal in ["INT", "TERM", "HUP"] {
        let is_caught = |_| {
            let ended = shell.attempt(&line(signal));
            let listing = "if test -e out.ll; then cmp large.ll out.ll; rm out.ll; fi; ls -A";
            assert_eq!(shell.run(listing), "in.ll\nlarge.ll\n", "{signal}");
            ended.stdout == "caught\n"
        };
        assert!((0..50).any(is_caught), "{signal}");
    }
}

/// Permissions do not bind the superuser, unless it gives up the capability that overrides them.
const UNPRIVILEGED: &str = "memopt() { if ((EUID)); then command memopt \"$@\"; else
    setpriv --bounding-set=-dac_override --inh-caps=-dac_override memopt \"$@\"; fi; }";

#[test]
fn a_read_only_output_is_refused() {
    let shell = shell();
    shell.run("echo kept > old.ll; chmod 444 old.ll; ln -s old.ll link.ll");
    for output in ["old.ll", "link.ll"] {
        let message = shell.fail(&format!("memopt in.ll -o {output}"));
        assert_has(&message, &[&format!("cannot write {output}: Permission denied")]);
    }
    assert_eq!(shell.read("old.ll"), "kept\n");
}

#[test]
fn a_writable_output_in_a_read_only_folder_is_written() {
    let shell = shell();
    shell.write("large.ll", large_module());
    shell.write("fixed/out.ll", "x".repeat(1000));
    let unprivileged = |line: &str| format!("{UNPRIVILEGED}; trap 'chmod 755 fixed' EXIT; chmod 555 fixed; {line}");
    assert_has(&shell.fail(&unprivileged("memopt in.ll -o fixed/new.ll")), &["Permission denied"]);
    shell.run(&unprivileged("memopt in.ll -o fixed/out.ll"));
    assert_has(&shell.fail(&unprivileged("ulimit -f 16; memopt large.ll -o fixed/out.ll")), &["File too large"]);
    assert_eq!(shell.read("fixed/out.ll"), shell.run("memopt in.ll"));
}

#[test]
fn names_cannot_act_on_the_terminal() {
    const ODD: &str = "a\x1b]0;\x07\u{9b}\u{202e}\u{2066}\u{200f}\u{61c}z";
    let shell = shell();
    let module = INPUT.replace("@f", &format!("@\"{ODD}\"")).replace("%p", &format!("%\"{ODD}\""));
    shell.write(format!("{ODD}.ll"), &module);
    shell.write("wrong.ll", module.replace("%a, %b", &format!("%a, %\"b{ODD}\"")));
    shell.write("unknown.ll", module.replace("xor", "nonesuch"));
    let source = "void g(void); int f(int *p, int n) { int s = 0; while (n--) { s += *p; g(); } return s; }";
    shell.write(format!("{ODD}.c"), format!("{source} // {ODD}"));
    for line in [
        "memopt wrong.ll",
        "memopt unknown.ll -disable-output",
        "memopt \"$ODD\"",
        "memopt in.ll -o \"$ODD/out.ll\"",
        "memopt \"--$ODD\"",
        "memopt -passes=\"$ODD\" in.ll",
        "memopt -disable-output -passes='print<memoryssa>,aa-eval,dot-cfg-mssa' -print-after-all \"$ODD.ll\"",
        "memopt -disable-output -opt-bisect-limit=1 \"$ODD.ll\"",
        "memopt mir \"$ODD.ll\"",
        "memopt explain \"$ODD.c\"",
        "memopt explain \"$ODD.ll\" \"$ODD\"",
        "memopt cc \"$ODD\" -c a.c",
        "memopt bisect --build 'echo \"$ODD\"' --test false",
        "cargo-memopt memopt \"$ODD\"",
        "script -qc 'memopt \"$ODD.ll\"' /dev/null | tr -d '\\r'",
    ] {
        let output = shell.command(line).env("ODD", ODD).output().unwrap();
        let shown = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            !shown.is_empty() && !shown.contains(|c: char| !c.is_ascii_graphic() && ODD.contains(c)),
            "{line}: {shown:?}"
        );
    }
    assert_has(&shell.fail("memopt wrong.ll"), &[r"ba\1B]0;\07\C2\9B\E2\80\AE"]);
    assert_eq!(shell.run("memopt -passes= a*.ll"), module);
}

#[test]
fn bitcode_is_known_by_its_contents_and_written_for_its_name() {
    let shell = shell();
    shell.run("llvm-as in.ll -o unnamed");
    for line in [
        "memopt unnamed",
        "memopt < unnamed",
        "memopt unnamed -o out.bc; llvm-dis < out.bc",
        "memopt in.ll -o out.bc; llvm-dis < out.bc",
        "memopt -S unnamed -o out.bc; cat out.bc",
    ] {
        assert_has(&shell.run(line), &["ret i32 15"]);
    }
    assert_has(&shell.fail("head -c 100 unnamed > cut; memopt cut"), &["cut: cannot read the bitcode"]);
    assert_has(&shell.fail("MEMOPT_LLVM_BIN=. memopt unnamed"), &["`llvm-dis` from LLVM 22", "Install `llvm-22`"]);
}

#[test]
fn bitcode_for_lto_keeps_its_summary() {
    let shell = shell();
    shell.write("a.c", "int main(void) { return 0; }");
    for (flag, block) in [("-flto=thin", "<GLOBALVAL_SUMMARY_BLOCK"), ("-flto", "<FULL_LTO_GLOBALVAL_SUMMARY_BLOCK")] {
        shell.run(&format!("clang -O2 {flag} -c a.c; memopt a.o -o a.bc; clang {flag} -fuse-ld=lld a.bc; ./a.out"));
        assert_has(&shell.run("llvm-bcanalyzer -dump a.bc"), &[block]);
    }
}

#[test]
fn split_lto_units_are_refused() {
    let shell = shell();
    shell.write("a.cpp", "struct A { virtual int f(); }; int A::f() { return 1; }");
    for stop in ["-c", "-S"] {
        shell.run(&format!("clang++ -O2 -flto=thin -fwhole-program-vtables -fsplit-lto-unit {stop} a.cpp -o a"));
        assert_has(&shell.fail("memopt a -o a.bc"), &["several modules"]);
    }
}

#[test]
fn completions_complete() {
    let shell = shell();
    let complete = "source <(memopt completions bash); COMP_WORDS=(memopt --pas); COMP_CWORD=1
                    _memopt memopt --pas memopt; echo $COMPREPLY";
    assert_eq!(shell.run(complete), "--passes\n");
    for name in ["zsh", "fish"] {
        assert_has(&shell.run(&format!("memopt completions {name}")), &["verify-each", "bisect"]);
    }
}
