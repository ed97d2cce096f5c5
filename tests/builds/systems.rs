//! Make, CMake and ccache, each set up as `docs/builds.md` says.

use memopt_testkit::crate_source;
use memopt_testkit::shell::assert_has;

use crate::shell;

#[test]
fn bzip2_passes_the_test_in_its_own_makefile() {
    let (shell, source) = (shell(&[]), crate_source("bzip2-sys", "0.1.13").join("bzip2-1.0.8"));
    let built = shell.succeed(&format!("cp -R '{}'/. .; make -j2 CC='memopt cc clang' test", source.display()));
    assert_has(&built.stdout, &["cmp sample3.tst sample3.ref"]);
    assert!(!built.stderr.contains("memopt:") && shell.litter().is_empty(), "{}", built.stderr);
}

const MAKEFILE: &str = "CFLAGS = -O2 -MMD
program: main.o libone.so libtwo.a
\t$(CC) -o $@ main.o ./libone.so libtwo.a
libone.so: one.c
\t$(CC) $(CFLAGS) -fPIC -shared -o $@ $<
libtwo.a: two.o
\t$(AR) rcs $@ $^
-include *.d
";

#[test]
fn make_rebuilds_what_a_header_touches() {
    let shell = shell(&[
        ("Makefile", MAKEFILE),
        ("main.c", "#include <stdio.h>\nint one(void), two(void);\nint main(void) { printf(\"%d\", one() + two()); }"),
        ("one.c", "int one(void) { return 1; }"),
        ("two.c", "#include \"two.h\"\nint two(void) { return TWO; }"),
        ("two.h", "#define TWO 2"),
    ]);
    let make = "make -j2 CC='memopt cc clang'";
    assert_eq!(shell.run(&format!("{make} -s; ./program; touch -t 200001010000 *")), "3");
    shell.write("two.h", "#define TWO 20");
    let log = shell.run(make);
    assert!(log.contains("two.c") && !log.contains("main.c") && !log.contains("one.c"), "{log}");
    assert_eq!(shell.run("./program"), "21");
}

const CMAKE_LISTS: &str = "cmake_minimum_required(VERSION 3.17)
project(thrower CXX)
include(CheckCXXSourceRuns)
set(CMAKE_REQUIRED_FLAGS -O2)
check_cxx_source_runs(\"int main() { return 0; }\" RIGHT)
check_cxx_source_runs(\"int main() { return nonesuch; }\" WRONG)
if(WRONG OR NOT RIGHT)
  message(FATAL_ERROR probes)
endif()
add_library(fill SHARED fill.cpp)
add_executable(program main.cpp)
target_precompile_headers(program PRIVATE <stdio.h>)
target_link_libraries(program fill)
";
const FILL: &str = "#include <vector>
struct Count { int *n; ~Count() { ++*n; } };
void fill(int *progress, int *unwound) {
  Count count{unwound};
  std::vector<int> few(5);
  for (int i = 0;; i++) { few.at(i) = i; *progress += i; }
}
";
const CATCH: &str = "#include <stdexcept>
void fill(int *, int *);
int main() {
  int progress = 0, unwound = 0;
  try { fill(&progress, &unwound); } catch (const std::out_of_range &) { printf(\"%d %d\", progress, unwound); }
}
";

#[test]
fn cmake_builds_cpp_with_exceptions() {
    let shell = shell(&[("CMakeLists.txt", CMAKE_LISTS), ("fill.cpp", FILL), ("main.cpp", CATCH)]);
    for (folder, setup) in [
        ("launcher", "CXX=clang++ cmake -DCMAKE_CXX_COMPILER_LAUNCHER='memopt;cc'"),
        ("compiler", "CXX='memopt cc clang++' cmake"),
    ] {
        shell.run(&format!("{setup} -B {folder} -DCMAKE_BUILD_TYPE=RelWithDebInfo"));
        assert_has(&shell.run(&format!("cmake --build {folder} -j2 --verbose")), &["memopt", " cc "]);
        assert_eq!(shell.run(&format!("{folder}/program")), "10 1");
    }
}

#[test]
fn ccache_hits_until_memopt_or_its_settings_change() {
    let shell = shell(&[("a.c", "int f(int *p) { int unused; return *p; }")]);
    shell.run("mkdir bin; cp \"$(command -v memopt)\" bin");
    let setup = "PATH=$PWD/bin:$PATH; export CCACHE_DIR=$PWD/cache
                 export CCACHE_COMPILERCHECK='memopt cc --fingerprint clang'";
    let is_hit = |change: &str| {
        let compile = "rm -f a.o a.d; ccache memopt cc clang -O2 -Wall -MD -c a.c; ls a.o a.d";
        let ended = shell.succeed(&format!("{setup}; {change}; ccache -z; {compile}; ccache --print-stats"));
        assert_eq!(ended.stderr.matches("warning: unused variable").count(), 1);
        let is_hit = ended.stdout.contains("\ndirect_cache_hit\t1");
        assert_ne!(is_hit, ended.stdout.contains("\ncache_miss\t1"), "{}", ended.stdout);
        is_hit
    };
    let changes = [":", ":", "touch bin/memopt", "export MEMOPT_PASSES=", "echo newer >> bin/memopt", ":"];
    assert_eq!(changes.map(is_hit), [false, true, true, false, false, true]);
}
