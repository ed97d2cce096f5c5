// A sibling call stays one. On x86-64 a call with stack arguments is a jump only while it passes on the caller's own,
// and even an unrelated change can keep the code generator from seeing that.
//
// RUN: %cc -O2 %s -o main && ulimit -s 8192 && ./main
// OUTPUT: 10000000

#include <stdio.h>
long expected, steps;
long odd(long n, long a, long b, long c, long d, long e, long mode);
__attribute__((noinline)) static void count(void) { steps++; }
__attribute__((noinline)) long even(long n, long a, long b, long c, long d, long e, long mode) {
  expected = 0;
  count();
  if (n == 0 || mode != expected) return a;
  return odd(n - 1, a + 1, b, c, d, e, mode);
}
__attribute__((noinline)) long odd(long n, long a, long b, long c, long d, long e, long mode) {
  return even(n, a, b, c, d, e, mode);
}
int main(int argc, char **argv) { printf("%ld\n", even(10000000, 0, 0, 0, 0, 0, argc - 1)); }
