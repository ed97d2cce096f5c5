// An offset from a base that may be null is an address, with which the block outlives its function.
//
// RUN: %cc -O2 -w -flto -fuse-ld=lld %s -o main && ./main
// OUTPUT: kept text

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
long saved; /* an offset from `base`; with no base, an address */
__attribute__((noinline)) void record(int n, int relative) {
  char *p = 0, *base = 0;
#pragma nounroll
  for (int i = 0; i < n; i++) {
    if (i & 1) { saved = p - base; if (relative) free(p); }
    else { p = malloc(32); strncpy(p, "kept text", 32); if (relative > i) base = p; }
  }
}
__attribute__((noinline)) void scribble(void) { volatile char junk[512]; for (int i = 0; i < 512; i++) junk[i] = i == 511 ? 0 : '#'; }
int main(int argc, char **argv) { record(2 * argc, argc - 1); scribble(); printf("%.9s\n", (char *)saved); }
