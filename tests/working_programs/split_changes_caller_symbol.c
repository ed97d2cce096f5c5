// A noinline function's calls come from that function, as dladdr and backtrace_symbols see it.
//
// RUN: %cc -O2 -rdynamic %s -o main && ./main
// OUTPUT: called from handle

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
__attribute__((noinline)) void audit(void) { Dl_info i; dladdr(__builtin_return_address(0), &i); printf("called from %s\n", i.dli_sname ? i.dli_sname : "?"); }
int served;
__attribute__((noinline)) int handle(int request) { if (request == 0) return 0; audit(); return served += request; }
int main(int argc, char **argv) { handle(argc); }
