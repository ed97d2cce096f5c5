//! Make, CMake, Meson and autotools, each set up as `docs/build-tools.md` says.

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

const PROGRAM: &str = "#include <stdio.h>\nint main(void) { printf(\"%d\", 42); }";

#[test]
fn meson_builds_with_and_without_lto() {
    let shell = shell(&[("meson.build", "project('app', 'c')\nexecutable('app', 'main.c')"), ("main.c", PROGRAM)]);
    for (folder, options) in [("plain", ""), ("lto", "-Db_lto=true")] {
        shell.succeed(&format!(
            "CC='memopt cc clang' CC_LD=lld meson setup {folder} --buildtype=release {options}; ninja -C {folder}"
        ));
        assert_eq!(shell.run(&format!("{folder}/app")), "42");
        assert!(shell.read(&format!("{folder}/app")).contains("memopt version"), "{folder}");
    }
}

#[test]
fn autotools_probe_and_build() {
    let configure = "AC_INIT([app], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nAC_CHECK_FUNCS([strdup nonesuch])
                     AC_CONFIG_FILES([Makefile])\nAC_OUTPUT";
    let shell = shell(&[("configure.ac", configure), ("Makefile.am", "bin_PROGRAMS = app"), ("app.c", PROGRAM)]);
    let log = shell.succeed("autoreconf -i; ./configure CC='memopt cc clang'; make").stdout;
    assert_has(&log, &["strdup... yes", "nonesuch... no"]);
    assert_eq!(shell.run("./app"), "42");
    assert!(shell.read("app").contains("memopt version"));
}
