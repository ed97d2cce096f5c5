// A pun at a variable index survives clang's own LTO. It must also survive when memopt has simplified the function first.
//
// RUN: MEMOPT_LTO=compile %cc -O2 -flto -fuse-ld=lld %s -o main && ./main
// OUTPUT: aba30d776897fe8d

#include <stdio.h>

volatile long countdown[] = {3, 2, 1, 0, -1};
long order[5];

__attribute__((noinline)) unsigned long mix(unsigned flags, int n, const long *order) {
  unsigned long sum = 1;
  double local = 0;
  void *p = &local;
  *(long *)p = 6 * 0x0102030405060708ul;
  sum = sum * 33 + (unsigned short)((short *)p)[n - 1];
  if (__builtin_expect(flags & 8, 8)) {
    for (int i = 0; order[i] >= 0; i++) {
      *(long *)p = 0;
      ((float *)p)[1] = (i + 1) * 1234.567 + 98765.4321;
      sum = sum * 33 + *(long *)p;
    }
    for (int i = 0; order[i] >= 0; i++) {
      *(long *)p = 0;
      ((float *)p)[1] = 98765.4321;
      sum = sum * 33 + *(long *)p;
      *(float *)p = 5 * 1234.567 + 98765.4321;
      sum = sum * 33 + (unsigned short)((short *)p)[order[i] & 1];
    }
  } else {
    *(long *)p = 0;
    ((float *)p)[1] = n * 1234.567 + 98765.4321;
    sum = sum * 33 + *(long *)p;
    *(double *)p = n * 1234.567 + 98765.4321;
    sum = sum * 33 + (unsigned)((int *)p)[(n - 1) & 1];
  }
  return sum;
}

int main(void) {
  for (int i = 0; i < 5; i++) order[i] = countdown[i];
  unsigned long sum = 0;
  for (unsigned flags = 0; flags < 32; flags++) {
    int n = 1 + flags % countdown[0];
    sum = sum * 31 + mix(flags, n, order + 4 - n);
  }
  printf("%lx\n", sum);
}
