// A copy, fill or comparison of any short length touches its own bytes alone, even beside a protected page. A copy may
// overlap, and the first unequal bytes decide a comparison.
//
// RUN: %cc -O2 -flto -fuse-ld=lld %s -o main && ./main
// OUTPUT: 0 wrong

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define APART __attribute__((noinline))
typedef unsigned char byte;

APART void copy(byte *to, const byte *from, size_t n) { memcpy(to, from, n); }
APART void move(byte *to, const byte *from, size_t n) { memmove(to, from, n); }
APART void fill(byte *to, int value, size_t n) { memset(to, value, n); }
APART int order(const byte *a, const byte *b, size_t n) { return memcmp(a, b, n); }
APART int same(const byte *a, const byte *b, size_t n) { return memcmp(a, b, n) == 0; }

static long page;
static int wrong;

static byte *guarded_page(void) {
  byte *pages = mmap(0, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + page, page, PROT_READ | PROT_WRITE);
  return pages + page;
}

static void number(volatile byte *at, int n, int first) {
  for (int i = 0; i < n; i++) at[i] = first + i;
}

static void expect(volatile byte *at, int n, int first, int step) {
  for (int i = 0; i < n; i++) wrong += at[i] != (byte)(first + step * i);
}

static void try_length(byte *a, byte *b, int n) {
  number(a, n, 100);
  fill(b, 7, n);
  expect(b, n, 7, 0);
  copy(b, a, n);
  expect(b, n, 100, 1);
  wrong += !same(a, b, n) + (order(a, b, n) != 0);
  // From the end, so that the later bytes differ too, and the other way.
  for (int i = n - 1; i >= 0; i--) {
    b[i] = i % 2 ? 3 : 250;
    wrong += same(a, b, n) + ((order(a, b, n) < 0) != (a[i] < b[i]));
  }
  for (int i = 0; i < n; i++) {
    copy(b, a, n);
    b[i] ^= 0x80;
    wrong += same(a, b, n) + ((order(a, b, n) < 0) != (a[i] < b[i]));
  }
}

int main(void) {
  page = sysconf(_SC_PAGESIZE);
  byte *a = guarded_page(), *b = guarded_page();
  for (int n = 0; n <= 40; n++) {
    try_length(a, b, n);
    try_length(a + page - n, b + page - n, n);
    for (int to = 0; to <= 40; to++) {
      number(a, 100, 0);
      move(a + to, a + 20, n);
      expect(a, to, 0, 1);
      expect(a + to, n, 20, 1);
      expect(a + to + n, 100 - to - n, to + n, 1);
    }
  }
  printf("%d wrong\n", wrong);
}
