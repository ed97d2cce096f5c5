// `kept` is a copy, and outlives the arena's contents. A `noalias` result would forbid arena_clear to touch the
// block, but arena allocators do carry this attribute. `weak` stands for another file.
//
// RUN: %cc -O2 %s -o main && ./main
// OUTPUT: 15

#include <stdio.h>
#include <string.h>
struct arena { _Alignas(16) char room[4096]; size_t used; };
void *arena_get(struct arena *, size_t) __attribute__((malloc));
void arena_clear(struct arena *);
__attribute__((weak)) void *arena_get(struct arena *a, size_t n) { void *p = a->room + a->used; a->used += n; return p; }
__attribute__((weak)) void arena_clear(struct arena *a) { memset(a, 0, sizeof *a); }
struct table { int cell[64]; };
__attribute__((noinline)) static void build(struct table *t, int k) { for (int i = 0; i < 64; i++) t->cell[i] = i * k; }
__attribute__((noinline)) int lookup(struct arena *a, int k, int at) {
  struct table *t = arena_get(a, sizeof *t);
  build(t, k);
  struct table kept = *t;
  arena_clear(a);
  return kept.cell[at];
}
int main(int argc, char **argv) { static struct arena a; printf("%d\n", lookup(&a, argc + 2, argc + 4)); }
