// The recursion goes through a pointer whose type drops the function's result.
//
// RUN: %cc -O2 -flto -fuse-ld=lld %s -o main && ulimit -s 8192 && ./main
// OUTPUT: 10602320

#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) static void fill(unsigned char *to, int seed) { for (int i = 0; i < 256; i++) to[i] = seed + i; }
static long total;
static void (*volatile visit)(int);
__attribute__((noinline)) static int descend(int depth) {
  if (depth == 0) return 0;
  unsigned char *own = malloc(256);
  fill(own, depth);
  visit(depth - 1);
  total += own[depth % 256 / 2];
  free(own);
  return 1;
}
int main(int argc, char **argv) { visit = (void (*)(int))descend; visit(100000 * argc); printf("%ld\n", total); }
