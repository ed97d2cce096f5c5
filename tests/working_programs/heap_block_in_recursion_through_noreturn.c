// A function that never returns may still call back.
//
// RUN: %cc -O2 -c -DLIBRARY %s -o resume.o && %cc -O2 -w -flto -fuse-ld=lld %s resume.o -o main && ./main
// OUTPUT: 238894

#ifdef LIBRARY /* a library in continuation-passing style */
#include <stdlib.h>
_Noreturn void resume(void (*next)(long, long), long n, long sum) { next(n, sum); abort(); }
#else
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
_Noreturn void resume(void (*)(long, long), long, long);
static void step(long n, long sum) {
  if (n == 0) printf("%ld\n", sum), exit(0);
  char *text = malloc(400);
  snprintf(text, 400, "%ld", n);
  sum += strlen(text);
  free(text);
  if (sum > 0) resume(step, n - 1, sum);
}
int main(void) { resume(step, 50000, 0); }
#endif
