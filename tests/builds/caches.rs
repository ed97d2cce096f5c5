//! Compiler caches and distcc, each set up as `docs/build-tools.md` says.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::Child;
use std::thread;
use std::time::Duration;

use memopt_testkit::shell::Shell;

const SOURCE: &str = "int f(int *p) { int unused; return *p; }";

/// Its `bin` has copies of memopt, which a test may change.
fn shell(files: &[(&str, &str)]) -> Shell {
    let shell = crate::shell(files);
    shell.run("mkdir bin; cp \"$(command -v memopt)\" \"$(command -v cargo-memopt)\" bin");
    shell
}

/// A server on loopback, which ends with the test.
struct Server {
    process: Child,
    port: u16,
}

impl Server {
    /// `line` finds its port in `$PORT`.
    fn start(shell: &Shell, line: &str) -> Self {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
        let mut server = Self { process: shell.command(line).env("PORT", port.to_string()).spawn().unwrap(), port };
        while TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err() {
            assert!(server.process.try_wait().unwrap().is_none(), "`{line}` has ended");
            thread::sleep(Duration::from_millis(20));
        }
        server
    }
}

impl Drop for Server {
    /// Unlike a kill, this lets it end its own workers.
    fn drop(&mut self) {
        _ = std::process::Command::new("bash").args(["-c", &format!("kill {}", self.process.id())]).status();
        _ = self.process.wait();
    }
}

#[test]
fn ccache_hits_until_memopt_or_its_settings_change() {
    let shell = shell(&[("a.c", SOURCE)]);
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

/// Builds under sccache after each of some changes, and checks whether it hit and whether `product` is optimized.
fn assert_sccache_follows_changes(shell: &Shell, executable: &str, build: &str, product: &str) {
    let environment = "export XDG_CACHE_HOME=$PWD/home SCCACHE_DIR=$PWD/cache SCCACHE_SERVER_PORT=$PORT";
    let server =
        Server::start(shell, &format!("{environment} SCCACHE_START_SERVER=1 SCCACHE_NO_DAEMON=1; exec sccache"));
    let setup = format!("PORT={}; {environment}; PATH=$PWD/bin:$PATH; sccache -z", server.port);
    for (change, is_hit, is_optimized) in [
        (":", false, true),
        (":", true, true),
        ("export MEMOPT_PROFILE_FILE=other", true, true),
        ("export MEMOPT_PASSES=", false, false),
        (&format!("echo newer >> bin/{executable}"), false, true),
        (":", true, true),
    ] {
        shell.succeed(&format!("{setup}; {change}; {build}"));
        let report = shell.run(&format!("PORT={}; {environment}; sccache -s | tr -s ' '", server.port));
        let counts = ["\nCache hits 1\n", "\nCache misses 1\n"].map(|line| report.contains(line));
        assert_eq!(counts, [is_hit, !is_hit], "{change}: {report}");
        assert_eq!(shell.read(product).contains("memopt version"), is_optimized, "{change}");
    }
}

#[test]
fn sccache_hits_on_c_until_memopt_or_its_settings_change() {
    let build = "rm -f a.o; memopt cc sccache clang -O2 -MD -c a.c; memopt cc sccache clang -shared a.o";
    assert_sccache_follows_changes(&shell(&[("a.c", SOURCE)]), "memopt", build, "a.o");
}

#[test]
fn sccache_hits_on_rust_until_memopt_or_its_settings_change() {
    let shell = shell(&[
        ("Cargo.toml", "package = { name = 'app', edition = '2024' }\n[workspace]"),
        ("src/lib.rs", "#[inline(never)] pub fn doubled(n: u32) -> u32 { n * 2 }"),
    ]);
    // Each build has a folder of its own.
    let build = "rm -rf target; RUSTC_WRAPPER=sccache bin/cargo-memopt memopt build -r --target-dir t$$; mv t$$ target";
    assert_sccache_follows_changes(&shell, "cargo-memopt", build, "target/memopt/release/libapp.rlib");
}

#[test]
fn distcc_optimizes_on_its_hosts_with_their_settings() {
    let shell = shell(&[("a.c", SOURCE)]);
    // Started by root, the server takes another user's rights.
    let daemon = "chmod -R a+rwX ..; echo \"$PWD/bin/memopt\" > allowed; export DISTCC_CMDLIST=$PWD/allowed MEMOPT_STATS=1
                  exec distccd --daemon --no-detach --listen 127.0.0.1 --allow 127.0.0.1 --port $PORT --log-file \"$PWD/log\"";
    let server = Server::start(&shell, daemon);
    let hosts = format!("DISTCC_DIR=$PWD DISTCC_FALLBACK=0 DISTCC_HOSTS=127.0.0.1:{}", server.port);
    let messages = shell.succeed(&format!("{hosts} distcc memopt cc clang -O2 -MD -c a.c; ls a.d")).stderr;
    assert!(messages.contains("nothing removed") && shell.read("a.o").contains("memopt version"), "{messages}");
}
