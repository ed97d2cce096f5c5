// A replaced `operator new` may be an arena, whose other functions reach the block. `kept` is a copy, and outlives
// the arena's contents.
//
// RUN: %cxx -O2 -DARENA -c %s -o arena.o && %cxx -O2 %s arena.o -o main && ./main
// OUTPUT: 15

#include <cstdio>
#include <cstring>
#include <new>
void arena_clear();
#ifdef ARENA
alignas(16) static char room[1 << 16];
static size_t used;
void *operator new(size_t n) { void *p = room + used; used += (n + 15) & -16; return p; }
void operator delete(void *) noexcept {}
void arena_clear() { memset(room, 0, used); used = 0; }
#else
struct table { int cell[64]; };
__attribute__((noinline)) static void build(table *t, int k) { for (int i = 0; i < 64; i++) t->cell[i] = i * k; }
__attribute__((noinline)) int lookup(int k, int at) {
  table *t = new table;
  build(t, k);
  table kept = *t;
  arena_clear();
  return kept.cell[at];
}
int main(int argc, char **) { printf("%d\n", lookup(argc + 2, argc + 4)); }
#endif
