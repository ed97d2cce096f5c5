//! `memopt bisect`.

use memopt_testkit::shell::{Shell, assert_has};

const HARMLESS: &str = "define i32 @NAME(ptr %p) {
  store i32 1, ptr %p
  %a = load i32, ptr %p
  %b = load i32, ptr %p
  %c = load i32, ptr %p
  %d = add i32 %a, %b
  %e = add i32 %c, %d
  ret i32 %e
}
";

/// Its caller breaks the promise of `noalias`, so one rewrite changes the result.
const MISLED: &str = "define i32 @misled(ptr noalias %p, ptr %q) {
  store i32 1, ptr %p
  store i32 0, ptr %q
  %stale = load i32, ptr %p
  ret i32 %stale
}
";

/// LLVM's limit of 0 keeps it from making the same rewrite.
const MAKEFILE: &str = "program: a.o b.o c.o main.c
\tclang $^ -o $@
%.o: %.ll
\tmemopt cc clang -O1 -w -mllvm -opt-bisect-limit=0 -c $<
";

fn shell() -> Shell {
    let harmless = |name| HARMLESS.replace("NAME", name);
    crate::shell(&[
        ("Makefile", MAKEFILE),
        ("a.ll", &harmless("a")),
        ("b.ll", &[&harmless("before"), MISLED, &harmless("after")].concat()),
        ("c.ll", &harmless("c")),
        ("main.c", "int misled(int *, int *); int main(void) { int x; return misled(&x, &x); }"),
    ])
}

#[test]
fn the_rewrite_at_fault_is_named_and_can_be_seen() {
    let shell = shell();
    let found = shell
        .succeed(r#"memopt bisect --build 'make -B -j2 MEMOPT_PASSES=default' --test ./program -o it\'s.ll"#)
        .stdout;
    assert_has(&found, &[" of b.ll, in @misled\n", "%stale = load i32, ptr %p", "-passes='default'"]);
    let difference = shell.attempt(found.split_once("To see it: ").unwrap().1).stdout;
    assert_has(&difference, &["<   ret i32 %stale", ">   ret i32 1"]);
    assert!(!difference.contains("%e") && shell.litter().is_empty(), "{difference}");
}

#[test]
fn a_rewrite_at_link_time_is_found() {
    let shell = shell();
    shell.run("clang -c main.c; clang -w -flto -c b.ll");
    let link = "memopt cc clang -O0 -flto -fuse-ld=lld -Wl,--lto-CGO0 main.o b.o";
    let found = shell.succeed(&format!("memopt bisect --build '{link}' --test ./a.out")).stdout;
    assert_has(&found, &[" of ld-temp.o, in @misled\n", " = load i32, ptr %0"]);
}

#[test]
fn a_search_that_cannot_work_says_why() {
    let shell = shell();
    for (build, test, cause) in [
        ("make -B", "true", "there is no failure to look for"),
        ("make -B", "echo mine; false", "it fails without them"),
        ("make", "./program", "nothing was optimized"),
        ("test -e once || rm b.o; touch once; make", "./program; false", "nothing was compiled again"),
        ("test -e twice || rm a.o; touch twice; rm b.o; make", "./program", "a.ll was not compiled again"),
    ] {
        assert_has(&shell.fail(&format!("memopt bisect --build '{build}' --test '{test}'")), &[cause]);
    }
}

#[test]
fn the_command_that_shows_the_rewrite_has_the_builds_settings() {
    let shell = shell();
    // Only a build that knows its link could rewrite `first`, which would shift the numbers.
    let first = "define dso_local void @idle() noinline { ret void }
        define i32 @first(ptr %p) { store i32 1, ptr %p  call void @idle()  %a = load i32, ptr %p  ret i32 %a }\n";
    shell.write("b.ll", [first, MISLED].concat());
    let build = "make -B MEMOPT_PASSES=early-cse MEMOPT_PLACE=before";
    let found = shell.succeed(&format!("memopt bisect --build '{build}' --test ./program")).stdout;
    assert_has(&found, &["-passes='early-cse,untag-puns' -unseen-link"]);
    let difference = shell.attempt(found.split_once("To see it: ").unwrap().1).stdout;
    assert_has(&difference, &["<   ret i32 %stale", ">   ret i32 1"]);
}
