//! Shows that what a transformation returns is what runs, on every route. This one can be seen: it changes one number.

use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use libtest_mimic::{Arguments, Trial};
use memopt_driver::cargo;
use memopt_driver::cc::{self, Launcher};
use memopt_driver::shim::Filter;
use memopt_testkit::{llvm, run};
use tempfile::TempDir;

const WRITTEN: &str = "1234567";
const CHANGED: &str = "7654321";

fn transform(text: Vec<u8>) -> Result<Vec<u8>> {
    ensure!(!text.contains_str("@refuse_this"), "the transformation refuses");
    let text = text.replace("break this", "\" = nonesuch \"");
    let is_vectorized = text.contains_str("x i32>");
    Ok(text.replace(WRITTEN, CHANGED).replace("vectorized=?", format!("vectorized={}", u8::from(is_vectorized))))
}

fn main() -> Result<ExitCode> {
    let args: Vec<_> = env::args_os().skip(1).collect();
    // The variable is also set when these tests themselves run under `cargo memopt test`.
    if env::var_os("TRANSFORM_TEST_BUILD").is_some()
        && let Some(result) = cargo::resume(&transform)
    {
        return result;
    }
    if let Some(filter) = Filter::current() {
        return filter.run(&transform);
    }
    match &args[..] {
        [part, place, command @ ..] if part == "cc" => {
            let place = place.to_string_lossy().parse()?;
            return Launcher { transform: &transform, early_transform: &transform, name: "", place, link_time: None }
                .run(command);
        }
        [part, command, args @ ..] if part == "memopt" => {
            return Err(cargo::launch(&command.to_string_lossy(), args, "changed"));
        }
        _ => {}
    }
    macro_rules! trials {
        ($($test:ident),*) => { vec![$(Trial::test(stringify!($test), || { $test(); Ok(()) })),*] };
    }
    macro_rules! on_both_routes {
        ($($test:ident),*) => {
            [Route::Shim, Route::Second].into_iter().flat_map(|route| {
                [$(Trial::test(format!("{}::{route:?}", stringify!($test)), move || { $test(route); Ok(()) })),*]
            })
        };
    }
    let mut trials = trials![
        the_place_decides_what_is_seen,
        a_refusal_fails_the_compilation_and_leaves_no_object,
        a_database_entry_gives_its_ir_and_writes_nothing
    ];
    trials.extend(on_both_routes![
        every_optimized_compilation_is_transformed,
        code_that_compiles_only_as_it_was_is_left_so,
        every_profile_transforms_programs_and_dependencies,
        incremental_builds_transform_each_module_once,
        libraries_for_c_are_transformed,
        a_library_with_embedded_bitcode_is_transformed_and_keeps_it
    ]);
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

#[derive(Clone, Copy, Debug)]
enum Route {
    Shim,
    /// A second process generates the code.
    Second,
}

impl Route {
    /// The shim cannot be loaded from a folder with a space in its name.
    fn take(self, mut command: Command, folder: &TempDir) -> Command {
        if let Self::Second = self {
            let temporary = folder.path().join("no shim");
            fs::create_dir_all(&temporary).unwrap();
            command.env("TMPDIR", temporary);
        }
        command
    }
}

fn project(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn launcher(folder: &TempDir, place: &str, line: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["cc", place]).arg(llvm("clang").get_program()).args(line.split(' ')).current_dir(folder);
    command
}

fn output_of(folder: &TempDir, program: &str) -> String {
    run(&mut Command::new(folder.path().join(program)))
}

const PRINT_NUMBER: &str = "#include <stdio.h>\nint main(void) { printf(\"%d\", 1234567); }";

fn every_optimized_compilation_is_transformed(route: Route) {
    let launcher = |folder, place, line: &str| route.take(launcher(folder, place, line), folder);
    let folder = project(&[("a.c", PRINT_NUMBER), ("flags", "-O2")]);
    for flags in [
        "-O1",
        "-Os -g -fPIC",
        "@flags",
        "-O0 -O3",
        "-O2 -x c++",
        "-O2 -flto -fuse-ld=lld",
        "-O2 -flto=thin -fuse-ld=lld",
        "-O2 -fsanitize=undefined",
        "-O2 -save-temps",
        "-O2 -fno-integrated-as",
    ] {
        run(&mut launcher(&folder, "after", &format!("{flags} a.c")));
        assert_eq!(output_of(&folder, "a.out"), CHANGED, "{flags}");
    }
    for (flags, printed) in [("-O2", CHANGED), ("-O2 -flto -fno-lto", CHANGED), ("-O2 -O0", WRITTEN)] {
        run(&mut launcher(&folder, "after", &format!("{flags} -c a.c")));
        run(llvm("clang").arg("a.o").current_dir(&folder));
        assert_eq!(output_of(&folder, "a.out"), printed, "{flags}");
    }
    for flags in ["-g", "-O2 -O0"] {
        run(&mut launcher(&folder, "after", &format!("{flags} a.c")));
        assert_eq!(output_of(&folder, "a.out"), WRITTEN, "{flags}");
    }
    assert!(run(&mut launcher(&folder, "after", "-O2 -S -o - a.c")).contains(CHANGED));
    assert!(run(&mut launcher(&folder, "after", "-O2 -E a.c")).contains(WRITTEN));
}

fn the_place_decides_what_is_seen() {
    let source = "char seen[] = \"vectorized=?\"; void f(int *a, int n) { for (int i = 0; i < n; i++) a[i] += 3; }";
    let folder = project(&[("a.c", source)]);
    for (place, seen) in [("after", "vectorized=1"), ("before-vectorization", "vectorized=0")] {
        let ir = run(&mut launcher(&folder, place, "-O2 -S -emit-llvm -o - a.c"));
        assert!(ir.contains(seen) && ir.contains("x i32>"), "{ir}");
    }
    let instrumented = "-O2 -fsanitize=address -S -o - a.c";
    let [after, before] =
        ["after", "before-vectorization"].map(|place| run(&mut launcher(&folder, place, instrumented)));
    assert_eq!(after, before);
}

fn a_refusal_fails_the_compilation_and_leaves_no_object() {
    let folder = project(&[("a.c", "#warning careful\nint refuse_this;")]);
    // Without a plan the output's name is not known, so an old object stays, as it does after a bad flag.
    for (place, line, has_old_object) in [
        ("after", "-O2 -c a.c", false),
        ("after", "-O2 --driver-mode=gcc -c a.c", true),
        ("before", "-O2 -c a.c", true),
    ] {
        if has_old_object {
            fs::write(folder.path().join("a.o"), "stale").unwrap();
        }
        let output = launcher(&folder, place, line).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        for part in ["warning: careful", "the transformation refuses"] {
            assert!(output.stderr.contains_str(part), "{}", output.stderr.as_bstr());
        }
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "{place}");
    }
}

fn code_that_compiles_only_as_it_was_is_left_so(route: Route) {
    let launcher = |folder, place, line: &str| route.take(launcher(folder, place, line), folder);
    let cargo = |folder, line: &str| route.take(cargo(folder, line), folder);
    let folder = rust_project("");
    fs::write(folder.path().join("a.c"), format!("char text[] = \"break this\";\n{PRINT_NUMBER}")).unwrap();
    let main = "fn main() { print!(\"{} {}\", std::hint::black_box(\"break this\").len(), dep::number()) }";
    fs::write(folder.path().join("src/main.rs"), main).unwrap();
    let mut piped = launcher(&folder, "after", "-O2 -xc -");
    piped.stdin(fs::File::open(folder.path().join("a.c")).unwrap());
    for (mut command, program, printed) in [
        (launcher(&folder, "after", "-O2 a.c"), "a.out", WRITTEN),
        (piped, "a.out", WRITTEN),
        (cargo(&folder, "build --release"), "target/changed/release/app", "10 7654321"),
    ] {
        let output = command.env_remove("MEMOPT_STRICT").output().unwrap();
        assert!(output.status.success() && output.stderr.contains_str("left as it was"), "{output:?}");
        assert_eq!(output_of(&folder, program), printed);
        fs::remove_file(folder.path().join(program)).unwrap();
    }
    for mut command in [launcher(&folder, "after", "-O2 a.c"), cargo(&folder, "build --release")] {
        assert!(!command.env("MEMOPT_STRICT", "1").output().unwrap().status.success());
    }
}

fn a_database_entry_gives_its_ir_and_writes_nothing() {
    let folder = project(&[("a b.c", "char *f(void) { return TEXT; }")]);
    let clang = llvm("clang").get_program().to_str().unwrap().to_owned();
    let database = serde_json::json!([
        {"directory": folder.path(), "file": "a b.c", "command": format!(r#"ccache {clang} -O2 -MD -DTEXT=\"one\" -c "a b.c""#)},
        {"directory": folder.path(), "file": "a b.c", "arguments": ["memopt", "cc", clang, "-DTEXT=\"two\"", "a b.c"]},
        {"directory": folder.path(), "file": "a b.c", "arguments": [clang, "-c", "a b.c"]},
    ]);
    let path = folder.path().join("compile_commands.json");
    fs::write(&path, format!("\u{feff}{database}")).unwrap();
    let sources = cc::read_database(&path).unwrap();
    assert!(sources[0].ir(&[]).unwrap().contains_str("c\"one\\00\""));
    assert!(sources[1].ir(&[]).unwrap().contains_str("c\"two\\00\""));
    assert!(format!("{:#}", sources[2].ir(&[]).unwrap_err()).contains("undeclared identifier 'TEXT'"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

fn rust_project(library: &str) -> TempDir {
    let package = |name| format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n");
    let main = "mod own { #[inline(never)] pub fn number() -> u32 { std::hint::black_box(1234567) } }\n\
                fn main() { println!(\"{} {}\", own::number(), dep::number()); }";
    project(&[
        ("Cargo.toml", &format!("{}[workspace]\n[dependencies]\ndep.path = \"dep\"", package("app"))),
        ("src/main.rs", main),
        ("dep/Cargo.toml", &format!("{}[lib]\n{library}", package("dep"))),
        ("dep/src/lib.rs", "#[unsafe(no_mangle)] #[inline(never)] pub extern \"C\" fn number() -> u32 { 1234567 }"),
    ])
}

fn cargo(folder: &TempDir, line: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.arg("memopt").args(line.split(' ')).current_dir(folder).env("TRANSFORM_TEST_BUILD", "1");
    command.env_remove("CARGO_TARGET_DIR").env_remove("CARGO_INCREMENTAL");
    command
}

fn every_profile_transforms_programs_and_dependencies(route: Route) {
    let cargo = |folder, line: &str| route.take(cargo(folder, line), folder);
    let folder = rust_project("");
    for setting in ["lto=false", "lto='off'", "lto='thin'", "lto='fat'", "codegen-units=1", "opt-level='z'", "debug=2"]
    {
        let printed = run(&mut cargo(&folder, &format!("run --release --config profile.release.{setting}")));
        assert_eq!(printed, "7654321 7654321\n", "{setting}");
    }
    assert_eq!(run(&mut cargo(&folder, "run")), "1234567 1234567\n");
    assert_eq!(run(&mut cargo(&folder, "run --config profile.dev.package.dep.opt-level=2")), "1234567 7654321\n");
}

fn incremental_builds_transform_each_module_once(route: Route) {
    let cargo = |folder, line: &str| route.take(cargo(folder, line), folder);
    let folder = rust_project("");
    let line = "run --config profile.dev.opt-level=1";
    assert_eq!(run(&mut cargo(&folder, line)), "7654321 7654321\n");
    let main = folder.path().join("src/main.rs");
    fs::write(&main, fs::read_to_string(&main).unwrap().replace("{} {}", "{}, {}")).unwrap();
    assert_eq!(run(&mut cargo(&folder, line)), "7654321, 7654321\n");
}

fn libraries_for_c_are_transformed(route: Route) {
    let cargo = |folder, line: &str| route.take(cargo(folder, line), folder);
    let folder = rust_project("crate-type = [\"rlib\", \"staticlib\", \"cdylib\"]");
    let caller = "#include <stdio.h>\nint number(void); int main(void) { printf(\"%d\", number()); }";
    fs::write(folder.path().join("a.c"), caller).unwrap();
    for lto in ["false", "true"] {
        let profile = format!("--release --config profile.release.lto={lto}");
        assert_eq!(run(&mut cargo(&folder, &format!("run {profile}"))), "7654321 7654321\n");
        run(&mut cargo(&folder, &format!("build --workspace {profile}")));
        for library in ["libdep.a", "libdep.so"] {
            let library = folder.path().join(Path::new("target/changed/release")).join(library);
            run(llvm("clang").arg("a.c").arg(&library).current_dir(&folder));
            assert_eq!(output_of(&folder, "a.out"), CHANGED, "{library:?}, lto={lto}");
        }
    }
}

fn a_library_with_embedded_bitcode_is_transformed_and_keeps_it(route: Route) {
    let cargo = |folder, line: &str| route.take(cargo(folder, line), folder);
    let folder = rust_project("");
    assert_eq!(run(cargo(&folder, "run --release").env("RUSTFLAGS", "-Cembed-bitcode=yes")), "7654321 7654321\n");
    // LTO reads the library's bitcode, in which nothing has been changed.
    run(cargo(&folder, "build --release -p dep").env("RUSTFLAGS", "-Cembed-bitcode=yes"));
    let line = "--edition=2024 -Clto=thin src/main.rs --extern dep=target/changed/release/libdep.rlib";
    run(Command::new("rustc").args(line.split(' ')).current_dir(&folder));
    assert_eq!(output_of(&folder, "main"), "1234567 1234567\n");
}
