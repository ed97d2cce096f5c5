// Two declared globals may be one object, as `environ` and `__environ` are. A callee that writes one changes the
// other.
//
// RUN: %cc -O2 %s -o main && ./main
// OUTPUT: 1

#include <stdio.h>
extern char **environ, **__environ;
static char *empty[] = {0};
__attribute__((noinline)) static void clear(void) { __environ = empty; }
int main(void) {
  char **before = environ;
  clear();
  printf("%d\n", environ != before);
}
