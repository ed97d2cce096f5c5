// The distance between two heap blocks fits an `int`. That from the stack to the heap does not.
//
// RUN: %cc -O2 -w -flto -fuse-ld=lld %s -o main && ./main
// OUTPUT: 4500

#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) int digits(int n) {
  int cap = 16;
  char *buf = malloc(cap), *cur = buf;
  for (int i = 0; i < n; i++) {
    if (cur == buf + cap) {
      char *grown = realloc(buf, cap *= 2);
      int delta = grown - buf; /* both are on the brk heap, so it fits */
      cur += delta;
      buf = grown;
    }
    *cur++ = i % 10;
  }
  int sum = 0;
  while (cur != buf) sum += *--cur;
  free(buf);
  return sum;
}
int main(int argc, char **argv) { printf("%d\n", digits(1000 * argc)); }
