// Control flow and frames of every kind that survives llc's round trip, each with tails to merge.
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unwind.h>

#define APART __attribute__((noinline))
// Calls, stores and a conditional, which the optimizer does not merge in IR.
#define TAIL(x) (cells[1] = note(cells[0] = note(x)), cells[2] = cells[1] & 1 ? note(5) : 9)

volatile long cells[3];
static unsigned long sum;
static __thread int depth;
static jmp_buf escape;

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *count) {
  return ++*(int *)count, _URC_NO_REASON;
}

// Every call also walks the stack, which needs correct unwind tables.
APART int note(long value) {
  int frames = 0;
  _Unwind_Backtrace(count_frame, &frames);
  sum = sum * 31 + value + frames;
  return sum % 1009;
}

APART void use(void *memory) { __asm__ volatile("" : : "r"(memory) : "memory"); }
APART _Noreturn void fail(int code) { longjmp(escape, note(code) + 1); }

APART int jump_table(int op) {
  switch (op) {
#define CASE(n) case n: cells[n % 3] = n; TAIL(op * n); break;
    CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8) CASE(9) CASE(10) CASE(11) CASE(12)
  }
  return cells[2];
}

APART int computed_goto(const unsigned char *pc, int acc) {
  static void *const table[] = {&&add, &&twice, &&halt};
  goto *table[*pc++];
add: acc += 3; TAIL(acc); goto *table[*pc++];
twice: acc *= 2; TAIL(acc); goto *table[*pc++];
halt: return acc;
}

APART int asm_goto(int x) {
#ifdef __x86_64__
  __asm__ goto("test $1, %0; jnz %l1" : : "r"(x) : "cc" : odd);
#else
  __asm__ goto("tbnz %w0, 0, %l1" : : "r"(x) : : odd);
#endif
  use(&x);
  return TAIL(x);
odd:
  return TAIL(x + 2);
}

APART int shrink_wrapped(int x) {
  if (x < 3) return 0;
  if (x == 4) { int a[8]; use(a); return TAIL(1); }
  if (x == 7) fail(x);
  if (x == 9) { cells[0] = 1; fail(x); }
  int b[8];
  use(b);
  return TAIL(x);
}

APART int variable_frame(int n, ...) {
  char room[n + 1];
  va_list list;
  va_start(list, n);
  if (n & 1) use(room), TAIL(va_arg(list, int));
  else ++depth, TAIL(__atomic_fetch_add(&cells[0], depth, __ATOMIC_SEQ_CST));
  va_end(list);
  return cells[2];
}

APART int unordered(double x, double y) {
  if (x == y) return cells[0] = 1, TAIL(2);
  if (x < y || x > y) return cells[1] = 2, TAIL(3);
  return TAIL(4);
}

APART int leaf(int x) {
  volatile int locals[8] = {x};
  return locals[x & 7];
}

int main(void) {
  for (volatile int i = 0; i < 14; i++) {
    const unsigned char code[] = {i & 1, i >> 1 & 1, 1, 2};
    note(jump_table(i));
    note(computed_goto(code, i));
    note(asm_goto(i));
    note(leaf(i));
    note(variable_frame(i, 40 + i));
    note(unordered(i % 3, i % 5 ? i % 2 : __builtin_nan("")));
    if (!setjmp(escape)) note(shrink_wrapped(i));
  }
  printf("%lu\n", sum);
}
