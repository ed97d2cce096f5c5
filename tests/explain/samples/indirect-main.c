// With no argument, runs the loops of indirect.c on many indices. With one, runs them on each small number of indices,
// with a guard page just after the last, and then with one just before the first.

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

typedef long Loop(const long *, const int *, long);
Loop gather, backwards, every_third, by_pointer, rows, until_negative, skipping;
long sometimes_hidden(const long *, const int *, long, int), queue(long *, const int *, long);

enum { SIZE = 1 << 21, MANY = 20000, FEW = 300 };
static const long WILD = -(1L << 50);
static int table[SIZE + 1];
static long many[MANY], *guard, *hidden, page;

static long random_index(void) {
  static unsigned seed;
  seed = seed * 1664525 + 1013904223;
  return seed >> 11;
}

void reveal(long position) {
  if (hidden + position == guard) mprotect(guard, page, PROT_READ);
}

static long run_all(long *order, long count) {
  for (long i = 0; i < count; i++) order[i] = random_index();
  long sum = sometimes_hidden(order, table, count, 0);
  Loop *loops[] = {gather, backwards, every_third, by_pointer, rows};
  for (int i = 0; i < 5; i++) sum += loops[i](order, table, count);
  if (count == 0) return sum;
  order[count - 1] = WILD;
  sum += until_negative(order, table, count + 1000) + skipping(order, table, count);
  for (long i = 1; i < count; i++) order[i] = WILD;
  return sum + queue(order, table, count - 1);
}

int main(int count, char **words) {
  for (int i = 0; i < SIZE; i++) table[i] = random_index();
  if (count == 1) return run_all(many, MANY) == 0;
  page = sysconf(_SC_PAGESIZE);
  char *pages = mmap(0, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + page, page, PROT_READ | PROT_WRITE);
  guard = (long *)(pages + 2 * page);
  for (long few = 0; few < FEW; few++) {
    long at_end = run_all(guard - few, few);
    printf("%ld %ld\n", at_end, run_all((long *)(pages + page), few));
  }
  hidden = guard - FEW;
  for (long i = 0; i < FEW; i++) hidden[i] = i;
  printf("%ld\n", sometimes_hidden(hidden, table, 2 * FEW, 1));
}
