//! `cargo memopt`.

use memopt_testkit::shell::{Shell, assert_has};

const MANIFEST: &str = "[package]
name = 'app'
edition = '2024'
[workspace]
[dependencies]
dep.path = 'dep'
macros.path = 'macros'
[profile.release]
overflow-checks = true
";
const MAIN: &str = "fn main() {
    let mut total = 0;
    dep::add(&mut total, &[macros::seven!(), env!(\"FROM_SCRIPT\").parse().unwrap()]);
    println!(\"{total} {} {:?}\", cfg!(mine), std::env::args().skip(1).collect::<Vec<_>>());
}
#[test]
fn an_overflow_unwinds() {
    assert!(std::panic::catch_unwind(|| dep::add(&mut 255, &[1])).is_err());
}
";
const DEP: &str = "/// ```
/// dep::add(&mut 1, &[2]);
/// ```
#[inline(never)]
pub fn add(total: &mut u8, items: &[u8]) { for item in items { *total += item } }
";
const MACROS: &str = "use proc_macro::TokenStream;
#[proc_macro] pub fn seven(_: TokenStream) -> TokenStream { \"7\".parse().unwrap() }
";

fn shell() -> Shell {
    crate::shell(&[
        ("Cargo.toml", MANIFEST),
        ("build.rs", "fn main() { println!(\"cargo::rustc-env=FROM_SCRIPT=3\\ncargo::rerun-if-changed=build.rs\"); }"),
        ("src/main.rs", MAIN),
        ("dep/Cargo.toml", "package = { name = 'dep', edition = '2024' }"),
        ("dep/src/lib.rs", DEP),
        ("macros/Cargo.toml", "package = { name = 'macros', edition = '2024' }\nlib.proc-macro = true"),
        ("macros/src/lib.rs", MACROS),
    ])
}

#[test]
fn each_command_works_and_the_ordinary_build_stays_fresh() {
    let shell = shell();
    shell.succeed("cargo build --release");
    assert_eq!(shell.succeed("cargo memopt run --release -- --help").stdout, "10 false [\"--help\"]\n");
    assert_eq!(shell.succeed("cargo memopt run -r a --config b").stdout, "10 false [\"a\", \"--config\", \"b\"]\n");
    let tested = shell.succeed("cargo memopt test --release -p app -p dep").stdout;
    assert_has(&tested, &["an_overflow_unwinds ... ok", "add (line 1) ... ok"]);
    assert_has(&shell.succeed("cargo memopt bench").stdout, &["test result: ok"]);
    for line in ["cargo build --release", "cargo memopt build --release"] {
        assert!(!shell.succeed(line).stderr.contains("Compiling"), "{line}");
    }
    assert_eq!(shell.run("target/memopt/release/app"), "10 false []\n");

    let broken = shell.attempt("MEMOPT_PASSES=nonesuch cargo memopt build --release");
    assert_eq!(broken.status, 101);
    assert_has(&broken.stderr, &["cannot optimize dep", "unknown pass"]);
    assert!(shell.litter().is_empty());
}

#[test]
fn the_users_flags_linker_and_wrapper_are_kept() {
    let shell = shell();
    let config =
        "[build]\nrustc-wrapper = './wrapper'\nrustflags = ['--cfg=mine']\n[target.'cfg(unix)']\nlinker = './my-cc'";
    shell.write(".cargo/config.toml", config);
    for (name, command) in [("wrapper", ""), ("my-cc", "cc")] {
        shell.write(name, format!("#!/bin/sh\necho \"$@\" >> \"$0.log\"\nexec {command} \"$@\"\n"));
    }
    let line = "chmod +x wrapper my-cc; cargo memopt run --release --config profile.release.lto=true";
    assert_eq!(shell.succeed(line).stdout, "10 true []\n");
    assert_has(&shell.read("wrapper.log"), &["--crate-name dep", "--crate-name app"]);
    assert_has(&shell.read("my-cc.log"), &["release/deps/app-"]);
}

#[test]
fn the_settings_outlast_a_wrapper_that_drops_them() {
    let shell = crate::shell(LONE);
    shell.write("wrapper", "#!/bin/sh\nunset $(env | grep -o '^_*MEMOPT_[A-Z_]*')\nexec \"$@\"\n");
    let ran = shell.succeed("chmod +x wrapper; MEMOPT_STATS=1 RUSTC_WRAPPER=$PWD/wrapper cargo memopt run --release");
    assert_eq!(ran.stdout, "ran");
    assert_has(&ran.stderr, &["memopt: app"]);
    shell.succeed("RUSTC_WRAPPER=$PWD/wrapper cargo memopt profile run; test -s memopt.profile");
}

#[test]
fn what_is_missing_is_explained() {
    let shell = shell().without_shim();
    let message = shell.fail("MEMOPT_LLVM_BIN=. cargo memopt build --release");
    assert_has(&message, &["cannot find `llvm-dis` from LLVM", "rustup component add llvm-tools"]);
    assert_has(&shell.succeed("cargo memopt build -p dep").stderr, &["`--release`"]);
    assert_eq!(shell.run("cargo memopt build -qr -p dep"), "");
    assert_has(&shell.run("cd /; cargo memopt build --help"), &["--release"]);
    assert_has(&shell.fail("cargo memopt publish"), &["build, run, test, bench"]);
}

const LONE: &[(&str, &str)] = &[
    ("Cargo.toml", "package = { name = 'app', edition = '2024', version = '1.0.0' }\n[workspace]"),
    ("src/main.rs", "mod a { #[inline(never)] pub fn f() { print!(\"ran\") } }\nfn main() { a::f() }"),
];

#[test]
fn install_optimizes_even_after_an_ordinary_build() {
    let shell = crate::shell(LONE);
    shell.run("cargo build -qr; git init -q; git add Cargo.* src; git -c user.name=a -c user.email=a@b commit -qm a");
    for source in ["--path ../'my work'", "--git \"file://$PWD\"", "--git \"file://$PWD\" --target-dir target"] {
        shell.succeed(&format!("rm -rf root; CARGO_HOME=$PWD/home cargo memopt install --root root {source}"));
        assert_eq!(shell.run("root/bin/app"), "ran");
        assert!(shell.read("root/bin/app").contains("memopt version"), "{source}");
    }
    assert!(!shell.succeed("cargo build -r").stderr.contains("Compiling"));
}

#[test]
fn assembly_is_in_the_file_that_cargo_alone_writes() {
    // Keeping bitcode for `llc` makes rustc keep the names of its labels.
    for (shell, edit) in [(crate::shell(LONE), ""), (crate::shell(LONE).without_shim(), r"s/\.L[a-z0-9_.]*//g")] {
        let assembly = |cargo, folder| {
            shell.run(&format!("{cargo} rustc -qr -- --emit=asm; cd {folder}/release/deps; ls *.s; sed '{edit}' *.s"))
        };
        assert!(assembly("cargo", "target") == assembly("MEMOPT_PASSES= cargo memopt", "target/memopt"), "{edit}");
    }
}

/// nextest hands the options that memopt adds on to `cargo test`, as this stand-in does.
#[test]
fn nextest_gets_optimized_tests() {
    let shell = crate::shell(LONE);
    shell.write(
        "home/bin/cargo-nextest",
        "#!/bin/sh\n[ \"$1 $2\" = 'nextest run' ] && shift 2 && exec cargo test \"$@\"",
    );
    let line =
        "chmod +x home/bin/*; PATH=$PWD/home/bin:$PATH CARGO_HOME=$PWD/home MEMOPT_STATS=1 cargo memopt nextest run -r";
    assert_has(&shell.succeed(line).stderr, &["memopt: app.", "target/memopt/release/deps/app-"]);
}

#[test]
fn the_settings_of_a_profiled_program_rebuild_nothing() {
    let shell = crate::shell(LONE);
    shell.run("cargo memopt build -qr; cargo memopt profile build -q");
    for command in ["build -r", "profile run"] {
        let log = shell.succeed(&format!("MEMOPT_PROFILE_FILE=other MEMOPT_PROFILE_INTERVAL=9 cargo memopt {command}"));
        assert!(!log.stderr.contains("Compiling"), "{command}");
    }
    assert!(shell.path("other").exists());
}

#[test]
fn commands_that_build_nothing_work() {
    let shell = crate::shell(LONE);
    assert_has(&shell.run("cargo memopt rustc -qr -- --print cfg"), &["target_os"]);
    assert_has(&shell.run("cargo memopt rustc -qr -- -C help"), &["opt-level"]);
    shell.write("home/bin/cargo-nextest", "#!/bin/sh\necho \"$@\"");
    let line = "chmod +x home/bin/*; CARGO_HOME=$PWD/home cargo memopt nextest run --archive-file a";
    assert_eq!(shell.succeed(line).stdout, "nextest run --archive-file a\n");
}

#[test]
fn a_build_script_may_run_memopt_too() {
    let shell = crate::shell(LONE);
    shell.run("mkdir inner; cp -R Cargo.toml src inner");
    let script = "let line = \"cd inner; timeout 120 cargo memopt build -qr\";
                  assert!(std::process::Command::new(\"sh\").args([\"-c\", line]).status().unwrap().success())";
    shell.write("build.rs", format!("fn main() {{ {script} }}"));
    assert_eq!(shell.run("cargo memopt run -qr; inner/target/memopt/release/app"), "ranran");
}
