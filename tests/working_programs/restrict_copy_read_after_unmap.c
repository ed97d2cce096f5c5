// A copy outlives the mapping of its original. `restrict` and `const` promise that the bytes do not change, and not
// that they stay mapped. `weak` stands for another file.
//
// RUN: %cc -O2 %s -o main && ./main
// OUTPUT: 15

#include <stdio.h>
#include <sys/mman.h>
struct table { int cell[64]; };
void *mapping;
__attribute__((weak)) void close_file(void) { munmap(mapping, 4096); }
__attribute__((noinline)) int lookup(const struct table *restrict t, int at) {
  struct table kept = *t;
  close_file();
  return kept.cell[at];
}
int main(int argc, char **argv) {
  struct table *t = mapping = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  t->cell[5] = 15;
  printf("%d\n", lookup(t, argc + 4));
}
