// A replaced or wrapped allocator writes the program's globals, so an allocation stays below the code that reads
// them.
//
// RUN: %cc -O2 -DWRAPPER -c %s -o wrapper.o && MEMOPT_PLACE=before %cc -O2 %s wrapper.o -Wl,--wrap=malloc -o main && ./main
// OUTPUT: 0

#include <stdio.h>
#include <stdlib.h>
extern long bytes;
#ifdef WRAPPER
long bytes;
void *__real_malloc(size_t);
void *__wrap_malloc(size_t n) { bytes += n; return __real_malloc(n); }
#else
struct report { long cell[64]; };
__attribute__((noinline)) struct report *report(long k) {
  struct report r;
  for (int i = 0; i < 64; i++) r.cell[i] = i * k + bytes;
  struct report *kept = malloc(sizeof r);
  *kept = r;
  return kept;
}
int main(int argc, char **argv) { printf("%ld\n", report(argc)->cell[0]); }
#endif
