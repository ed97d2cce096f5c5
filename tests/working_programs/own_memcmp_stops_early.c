// A program's own `memcmp` may return 1 and -1, and may stop at the first difference, short of a guard page.
//
// RUN: %cc -O2 -fno-builtin -c -DLIBRARY %s -o own.o && %cc -O2 %s own.o -o main && ./main && %cc -O2 -flto -fuse-ld=lld %s own.o -o main && ./main
// OUTPUT: order -1
// OUTPUT: starts 0
// OUTPUT: order -1
// OUTPUT: starts 0

#include <stddef.h>
#ifdef LIBRARY /* as musl and most small C libraries have it: byte by byte, stopping at the first difference */
int memcmp(const void *a, const void *b, size_t n) {
  const unsigned char *l = a, *r = b;
  for (; n; n--, l++, r++) if (*l != *r) return *l < *r ? -1 : 1;
  return 0;
}
int bcmp(const void *a, const void *b, size_t n) { return memcmp(a, b, n); }
#else
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
__attribute__((noinline)) int order(const char *a, const char *b, size_t n) { return memcmp(a, b, n); }
__attribute__((noinline)) int starts_with(const char *s, const char *prefix) { return !memcmp(s, prefix, strlen(prefix)); }
int main(int argc, char **argv) {
  char *volatile a = "apple", *volatile b = "melon", *volatile prefix = "--verbose";
  printf("order %d\n", order(a, b, 4 + argc)); fflush(stdout);
  char *pages = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + 4096, 4096, PROT_NONE);
  printf("starts %d\n", starts_with(strcpy(pages + 4093, "-x"), prefix));
}
#endif
