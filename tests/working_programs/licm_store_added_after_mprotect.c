// No store may be added on a path without one unless the memory is known to be writable. `restrict` speaks of
// accesses (C11 6.7.3.1), and mprotect makes none. So *hit = -1 proves nothing after the call.
//
// RUN: %cc -O2 %s -o main && ./main
// OUTPUT: -1

#include <stdio.h>
#include <sys/mman.h>
static void *page;
__attribute__((noinline)) void seal(void) { mprotect(page, 4096, PROT_READ); }
__attribute__((noinline)) void scan(int *restrict hit, const char *s, int frozen) {
  *hit = -1;
  if (frozen) seal();
  for (int i = 0; s[i]; i++)
    if (s[i] == 'x') *hit = i;
}
int main(int argc, char **argv) {
  page = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  scan(page, "abc", argc);
  printf("%d\n", *(int *)page);
}
