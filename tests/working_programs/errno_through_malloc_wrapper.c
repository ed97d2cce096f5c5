// A failed malloc sets errno (POSIX), so the 0 that is stored before the wrapper's call must not be forwarded.
//
// RUN: %cc -O2 %s -o main && ./main
// OUTPUT: null errno=12

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
size_t requested;
__attribute__((noinline)) void *counted_alloc(size_t n) { requested += n; return malloc(n); }
void *volatile sink;
int main(int argc, char **argv) {
  errno = 0;
  void *p = counted_alloc((size_t)argc << 60);
  int why = errno;
  sink = p;
  printf("%s errno=%d\n", p ? "ok" : "null", why);
}
