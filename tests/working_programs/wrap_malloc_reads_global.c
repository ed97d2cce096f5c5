// A replaced or wrapped allocator reads the program's globals, so a store before `malloc` is in memory when it runs.
//
// RUN: %cc -O2 -DWRAPPER -c %s -o wrapper.o && %cc -O2 %s wrapper.o -Wl,--wrap=malloc -o main && ./main
// OUTPUT: 20 30 10

#include <stdio.h>
#include <stdlib.h>
extern long phase, charged[4];
#ifdef WRAPPER
long phase, charged[4];
void *__real_malloc(size_t);
void *__wrap_malloc(size_t n) { charged[phase] += n; return __real_malloc(n); }
#else
void *blocks[64];
__attribute__((noinline)) void load(const int *kind, int n) {
  for (int i = 0; i < n; i++) {
    if (kind[i]) phase = kind[i];
    blocks[i] = malloc(10);
  }
}
int main(int argc, char **argv) {
  static int kind[] = {1, 0, 2, 0, 0, 3};
  load(kind, argc + 5);
  printf("%ld %ld %ld\n", charged[1], charged[2], charged[3]);
}
#endif
