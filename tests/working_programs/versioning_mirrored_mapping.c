// Different addresses may be the same memory, as in a ring buffer that is mapped twice. A store through one pointer
// is seen by a later load through the other.
//
// RUN: %cc -O2 %s -o main && ./main
// OUTPUT: 5757344489704472581

#define _GNU_SOURCE
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define WORDS 2048
typedef unsigned long word;

__attribute__((noinline)) void upwards(word *total, const word *from, long n) {
  for (long i = 0; i < n; i++) *total = *total * 3 + from[i];
}

__attribute__((noinline)) void downwards(word *total, const word *from, long n) {
  while (n--) *total = *total * 3 + from[n];
}

__attribute__((noinline)) void in_place(word *total, word *other, long n) {
  for (long i = 0; i < n; i++) {
    *total = *total * 3 + i;
    *other = *other * 5 + 1;
  }
}

__attribute__((noinline)) void straddling(word *total, const unsigned char *from, long n) {
  for (long i = 0; i < n; i++) *total = *total * 3 + (from[3 * i] ^ from[3 * i + 2]);
}

int main(void) {
  int file = memfd_create("ring", 0);
  if (ftruncate(file, WORDS * sizeof(word))) return 1;
  word *a = mmap(0, WORDS * sizeof(word), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  word *b = mmap(0, WORDS * sizeof(word), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  word sum = 0;
  for (long i = 0; i < WORDS; i++) a[i] = i;
  for (long at = 0; at < WORDS; at += 73) {
    upwards(a + at, b, WORDS);
    downwards(a + at, b, WORDS);
    in_place(a + at, b + at, 20);
    in_place(a + at, b + at + 1, 20);
    straddling(a + at, (unsigned char *)b, WORDS * sizeof(word) / 3);
    sum = sum * 7 + a[at];
  }
  printf("%lu\n", sum);
}
