// A function also runs the hooks that the code generator adds to it, and they may touch any global.
//
// RUN: %cc -O2 -finstrument-functions-after-inlining %s -o main && ./main
// OUTPUT: 2

#include <stdio.h>
long calls, total;
__attribute__((no_instrument_function)) void __cyg_profile_func_enter(void *f, void *from) { calls++; }
__attribute__((no_instrument_function)) void __cyg_profile_func_exit(void *f, void *from) {}
__attribute__((noinline)) static void add(int n) { total += n; }
int main(int argc, char **argv) {
  calls = 0;
  add(argc); add(argc + 1);
  printf("%ld\n", calls);
}
