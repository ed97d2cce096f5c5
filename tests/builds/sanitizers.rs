//! Sanitizers report what they would without memopt, and nothing else.

use memopt_testkit::shell::assert_has;

use crate::shell;

/// Each loop invites an access that the program does not make. With an argument, there is a real fault.
const TEMPTING: &str = "#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#define APART __attribute__((noinline))
int shared, flags[8];
APART int read_if(const int *p, int n) { int s = 0; for (int i = 0; i < n; i++) if (flags[i]) s += *p; return s; }
APART int peek_if(int n) { int s = 0; for (int i = 0; i < n; i++) if (flags[i]) s += shared; return s; }
APART int twice(int *p) { int a = read_if(p, 8); free(p); return a + read_if(p, 8); }
void *writer(void *unused) { for (int i = 0; i < 100; i++) *(volatile int *)&shared = i; return unused; }
int main(int argc, char **argv) {
  pthread_t thread;
  flags[3] = argc > 1;
  pthread_create(&thread, 0, writer, 0);
  int total = peek_if(argc + 6);
  pthread_join(thread, 0);
  printf(\"%d\", total + twice(calloc(1, sizeof(int))));
}
";

fn assert_reports_only_the_fault(sanitizer: &str, report: &str) {
    let shell = shell(&[("a.c", TEMPTING)]);
    // The leak checker needs `ptrace`, which containers often forbid.
    let program = "ASAN_OPTIONS=detect_leaks=0 ./a.out";
    for place in ["after", "before"] {
        shell.run(&format!("MEMOPT_PLACE={place} memopt cc clang -O2 -g -fsanitize={sanitizer} -pthread a.c"));
        assert_eq!(shell.run(program), "0", "{place}");
        assert_has(&shell.attempt(&format!("{program} fault")).stderr, &[report, "a.c:"]);
    }
}

#[test]
fn address() {
    assert_reports_only_the_fault("address", "AddressSanitizer: heap-use-after-free");
}

#[test]
fn thread() {
    assert_reports_only_the_fault("thread", "ThreadSanitizer: data race");
}
