//! When and where a profiled program writes its profile, and what it must not disturb.

use memopt_testkit::shell::{Shell, assert_has};

use crate::{explain, shell};

const WORK: &str = "#include <stdlib.h>
void *volatile last;
void work(int count) { while (count--) free(last = malloc(10)); }
";
/// It works, waits until the profile has been written, works again, and ends as its argument says. With none, it
/// prints the number of its signal.
const SERVER: &str = "#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
void work(int);
int main(int count, char **words) {
  if (count == 1) { printf(\"%d\", SIGUSR2); fflush(stdout); _exit(0); }
  work(1000);
  if (!strcmp(words[1], \"fork\") && fork()) { wait(0); _exit(0); }
  work(300);
  char name[40];
  sprintf(name, \"%d.profile\", getpid());
  if (getenv(\"MEMOPT_PROFILE_SIGNAL\")) raise(SIGUSR2);
  for (int tries = 0; access(name, F_OK); usleep(10000)) if (++tries == 3000) return 1;
  usleep(300000);
  work(50);
  if (!strcmp(words[1], \"exit\")) return 0;
  _exit(0);
}";

fn allocations(shell: &Shell) -> u64 {
    shell.run("cat [0-9]*.profile > all && rm [0-9]*.profile");
    let findings = explain(shell, "work.c --profile all --reason short-lived-allocation");
    findings[0]["measured"]["runs"].as_u64().unwrap()
}

#[test]
fn a_server_writes_its_profile_as_it_runs_and_counts_nothing_twice() {
    let shell = shell(&[("work.c", WORK), ("main.c", SERVER)]);
    shell.run("memopt cc --profile clang -O2 work.c main.c -o app");
    let on_signal = "MEMOPT_PROFILE_FILE=%p.profile MEMOPT_PROFILE_SIGNAL=$(./app)";
    for (how, expected) in [("die", 1300), ("exit", 1350), ("fork", 300)] {
        shell.run(&format!("{on_signal} ./app {how}"));
        assert_eq!(allocations(&shell), expected, "{how}");
    }
    shell.run("MEMOPT_PROFILE_FILE=%p.profile MEMOPT_PROFILE_INTERVAL=1 ./app exit");
    assert_eq!(allocations(&shell), 1350);
}

#[test]
fn a_bad_setting_is_named_and_the_profile_is_still_written() {
    let shell = shell(&[("work.c", WORK), ("main.c", "void work(int); int main(void) { work(100); }")]);
    shell.run("memopt cc --profile clang -O2 work.c main.c -o app && mkdir 100%p");
    for (setting, complaint) in [
        ("MEMOPT_PROFILE_INTERVAL=soon", "MEMOPT_PROFILE_INTERVAL is `soon`, and not a whole number"),
        ("MEMOPT_PROFILE_SIGNAL=9999", "MEMOPT_PROFILE_SIGNAL: Invalid argument"),
    ] {
        // Only the variable has patterns, and not the folder in which the program starts.
        let ended = shell.succeed(&format!("cd 100%p && {setting} MEMOPT_PROFILE_FILE=../%p.profile ../app"));
        assert_has(&ended.stderr, &[complaint]);
        assert_eq!(allocations(&shell), 100);
    }
}

#[test]
fn a_library_may_be_unloaded_while_its_profile_is_being_written() {
    let main = "#include <dlfcn.h>
#include <unistd.h>
int main(void) {
  for (int round = 0; round < 2; round++) {
    void *library = dlopen(\"./work.so\", RTLD_NOW);
    ((void (*)(int))dlsym(library, \"work\"))(100);
    dlclose(library);
    usleep(150000);
  }
}";
    let shell = shell(&[("work.c", WORK), ("main.c", main)]);
    shell.run("memopt cc --profile clang -O2 -shared -fPIC work.c -o work.so");
    for host in ["clang", "memopt cc --profile clang -rdynamic"] {
        shell.run(&format!(
            "{host} -O2 main.c -ldl && MEMOPT_PROFILE_FILE=%p.profile MEMOPT_PROFILE_INTERVAL=1 ./a.out"
        ));
        assert_eq!(allocations(&shell), 200, "{host}");
    }
}

#[test]
fn threads_lose_no_allocation() {
    let main = "#include <pthread.h>
void work(int);
static void *run(void *unused) { work(50000); return 0; }
int main(void) {
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) pthread_create(threads + i, 0, run, 0);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
}";
    let shell = shell(&[("work.c", WORK), ("main.c", main)]);
    shell.run("memopt cc --profile clang -O2 -pthread work.c main.c && MEMOPT_PROFILE_FILE=%p.profile ./a.out");
    assert_eq!(allocations(&shell), 200_000);
}

#[test]
fn a_program_may_name_what_the_runtime_does() {
    let source = "#include <memory>
#include <pthread.h>
std::shared_ptr<int> kept;
static void *run(void *) { kept = std::make_shared<int>(7); return nullptr; }
int main() { pthread_t thread; pthread_create(&thread, nullptr, run, nullptr); pthread_join(thread, nullptr); return *kept - 7; }";
    let shell =
        shell(&[("a.cpp", source), ("work.c", "void *malloc(unsigned long); void *make(int n) { return malloc(n); }")]);
    shell.run("MEMOPT_STRICT=1 memopt cc --profile clang++ -O2 -pthread a.cpp && ./a.out && test -s memopt.profile");
    for target in ["aarch64-linux-gnu", "arm64-apple-macos", "x86_64-unknown-freebsd"] {
        shell.run(&format!("MEMOPT_STRICT=1 memopt cc --profile clang --target={target} -O2 -c work.c"));
    }
}

#[test]
fn unusual_programs_run_as_they_do_without_a_profile() {
    let source = "#include <setjmp.h>
#include <stdlib.h>
static double signal[4];
static jmp_buf back;
static int chosen(void) { return 7; }
__attribute__((noinline)) static int (*choose(void))(void) { return *(volatile double *)signal ? 0 : chosen; }
static int (*resolve(void))(void) { int (*volatile found)(void) = choose(); return found; }
int seven(void) __attribute__((ifunc(\"resolve\")));
__attribute__((noinline)) long down(long n, long sum);
__attribute__((noinline)) long up(long n, long sum) { return n ? down(n - 1, sum + 1) : sum; }
long down(long n, long sum) { return up(n, sum); }
__attribute__((noinline)) void leap(void) { longjmp(back, 1); }
void *volatile block;
int main(void) {
  if (!setjmp(back)) leap();
  block = malloc(-1), block = realloc(block, 0), free(block), free(0);
  return up(2000000, 0) + seven() != 2000007;
}";
    let shell = shell(&[("a.c", source)]);
    for flags in ["", "-static", "-flto -fuse-ld=lld"] {
        shell.run(&format!("MEMOPT_STRICT=1 memopt cc --profile clang -O2 -w {flags} a.c && ./a.out"));
    }
}
