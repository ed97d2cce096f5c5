// Another file wraps or replaces the allocator to make it fail, so no call of it may be left out. In the builds with
// LTO, that file is not bitcode.
//
// RUN: %cc -O2 -DWRAPPER -c %s -o wrapper.o && %cc -O2 %s wrapper.o -Wl,--wrap=malloc -o main && ./main && %cc -O2 -fno-builtin -DWRAPPER -D__wrap_malloc=malloc -D__real_malloc=__libc_malloc -c %s -o own.o && %cc -O2 -flto -fuse-ld=lld %s own.o -o main && ./main && %cc -O2 -flto=thin -fuse-ld=lld %s own.o -o main && ./main
// OUTPUT: 3 -1
// OUTPUT: 3 -1
// OUTPUT: 3 -1

#include <stdio.h>
#include <stdlib.h>
extern volatile int fails;
#ifdef WRAPPER
volatile int fails;
void *__real_malloc(size_t);
void *__wrap_malloc(size_t size) { return fails ? NULL : __real_malloc(size); }
#else
__attribute__((noinline)) static void count(char *to, int n) { for (int i = 0; i < n; i++) to[i] = i; }
__attribute__((noinline)) static int last(int n) {
  char *block = malloc(n);
  if (!block) return -1;
  count(block, n);
  int found = block[n - 1];
  free(block);
  return found;
}
int main(int argc, char **argv) {
  int first = last(3 + argc);
  fails = 1;
  int second = last(4 + argc);
  fails = 0;
  printf("%d %d\n", first, second);
}
#endif
