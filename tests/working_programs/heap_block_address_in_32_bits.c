// Without PIE the heap is below 4 GiB, and the stack is not.
//
// RUN: %cc -O2 -w -flto -fuse-ld=lld %s -no-pie -o main && ./main
// OUTPUT: 39

#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void fill(unsigned handle, int n) { char *p = (char *)(unsigned long)handle; for (int i = 0; i < n; i++) p[i] = i; }
__attribute__((noinline)) int work(int n) { char *p = malloc(n); fill((unsigned)(unsigned long)p, n); int r = p[n - 1]; free(p); return r; }
int main(int argc, char **argv) { printf("%d\n", work(40 * argc)); }
