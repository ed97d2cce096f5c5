#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef uint64_t u64;
typedef u64 Program(unsigned flags, int n);

// main.c defines these, out of every optimizer's sight.
extern const long countdown[5];
extern long *page;
extern void *volatile sink;
void *hide(void *pointer);
u64 hash(const void *bytes, size_t size);
void note(void);
void protect(int protection);

#define NOINLINE __attribute__((noinline))
#define USUALLY(condition) __builtin_expect(!!(condition), 1)
#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define START u64 sum = 1; const int i = n - 1; const long *order = countdown + 4 - n
#define MIX(value) ({ __auto_type mixed = (value); u64 bits = 0; memcpy(&bits, &mixed, sizeof mixed); sum = sum * 33 + bits; })

#define ROW(k) out[k] = step * (k + 1) + bias / (step + k) + step / (bias + k);
#define ROWS_4(k) ROW(k) ROW(k + 1) ROW(k + 2) ROW(k + 3)
#define ROWS_16(k) ROWS_4(k) ROWS_4(k + 4) ROWS_4(k + 8) ROWS_4(k + 12)
#define ROWS_32(k) ROWS_16(k) ROWS_16(k + 16)
