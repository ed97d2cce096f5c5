// A block keeps its bytes and its alignment as `realloc` grows it past any buffer, fails, and shrinks it to nothing.
//
// RUN: %cc -O2 -flto -fuse-ld=lld %s -o main && ./main
// OUTPUT: 4950 0 1 1
// OUTPUT: 499500 0 1 1

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
struct list { short *items; size_t room; };
__attribute__((noinline)) static int resize(struct list *list, size_t room) {
  short *moved = realloc(list->items, room * sizeof *moved);
  if (moved || !room) *list = (struct list){moved, room};
  return moved != NULL;
}
__attribute__((noinline)) static void run(size_t count) {
  struct list list = {0};
  int misaligned = 0;
  for (size_t i = 0; i < count; i++) {
    if (i == list.room && !resize(&list, i + 7)) abort();
    misaligned |= (uintptr_t)list.items % 16;
    list.items[i] = i;
  }
  int has_failed = !resize(&list, SIZE_MAX / 4 - count);
  long sum = 0;
  for (size_t i = 0; i < count; i++) sum += list.items[i];
  int is_gone = !resize(&list, 0);
  free(list.items);
  printf("%ld %d %d %d\n", sum, misaligned != 0, has_failed, is_gone);
}
int main(int argc, char **argv) { run(100 * argc); run(1000 * argc); }
