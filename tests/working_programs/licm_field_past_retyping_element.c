// A store gives allocated storage its effective type (C11 6.5p6), so two stores of unrelated types to the
// same bytes keep their order. h->last must not be delayed past the float store.
//
// RUN: %cc -O2 %s -o main && ./main
// OUTPUT: 1.5

#include <stdio.h>
#include <stdlib.h>
struct header { int last; int kind; };
__attribute__((noinline)) void stamp(struct header *h, float *cells, const long *slot) {
  for (int i = 0; slot[i] >= 0; i++) {
    if (__builtin_expect(slot[i] > 15, 0)) { puts("out of range"); continue; }
    h->last = i;
    cells[slot[i]] = 1.5f;
  }
}
int main(void) {
  void *block = malloc(64);
  static long slot[] = {3, 2, 0, -1};
  stamp(block, block, slot);
  printf("%g\n", *(float *)block);
}
