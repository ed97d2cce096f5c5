// clang -O2 makes these calls jumps, so the program runs in constant stack.
//
// RUN: %cc -O2 %s -o main && ./main
// OUTPUT: 115

#include <stdio.h>
long ticks;
__attribute__((noinline)) void tick(void) { __asm__ volatile("" ::: "memory"); ticks++; }
long odd(long n, long a, long b, long c, long d, long e, long base);
__attribute__((noinline)) long even(long n, long a, long b, long c, long d, long e, long base) {
  if (n == 0) return a + b + c + d + e + base;
  tick();
  return odd(n - 1, 1, 2, 3, 4, 5, base);
}
__attribute__((noinline)) long odd(long n, long a, long b, long c, long d, long e, long base) {
  if (n == 0) return a - b + c - d + e - base;
  tick();
  return even(n - 1, 5, 4, 3, 2, 1, base);
}
int main(void) { volatile long n = 10000000; printf("%ld\n", even(n, 0, 0, 0, 0, 0, 100)); }
