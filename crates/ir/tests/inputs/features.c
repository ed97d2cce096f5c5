// C that needs no headers, so that it compiles for every target.
typedef int Ints __attribute__((vector_size(4 * sizeof(int))));
typedef float Floats __attribute__((ext_vector_type(3)));
struct Mixed { char tag; long long wide; unsigned bits : 3; short tail[3]; };
struct __attribute__((packed)) Packed { char tag; int value; };

const struct Mixed table[2] = {{1, -2, 3, {4, 5, 6}}, {'}'}};
const char text[] = "a \"quoted\" } ; blockaddress(@threaded, %1) \xff";
const short *const inside = &table[0].tail[1];
struct Packed packed = {1, 2};
__attribute__((weak)) int replaceable = 1;
extern const __attribute__((address_space(1))) int far[4];
int naïve;

int sink(const char *, ...);
struct Mixed by_value(struct Mixed m) { m.bits++; return m; }
int packed_sum(void) { return packed.tag + packed.value + far[2] + naïve; }
long distance(void) { return (long)&replaceable + 4; }
_Complex float product(_Complex float a, _Complex float b) { return a * b + 0.1f; }
long double wide_float(long double x) { return x < 0 ? -x : x * 1.1L + __builtin_inf() + __builtin_nanf("1"); }
_BitInt(37) odd(_BitInt(37) x) { return x * -3 >> 2; }
Ints lanes(Ints a, Ints b) { a[1] = b[2]; return __builtin_shufflevector(a, b, 0, 5, -1, 3) + (a > b) + 7; }
float swizzle(Floats *v) { v->xy = v->zx; return v->y; }

int variadic(int count, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, count);
  int sum = 0;
  while (count--) sum += __builtin_va_arg(list, int);
  __builtin_va_end(list);
  return sink(text, sum, 2.5, by_value(table[sum & 1]));
}

int atomics(_Atomic int *counter, _Atomic float *total, volatile int *port) {
  int expected = *port;
  __c11_atomic_compare_exchange_weak(counter, &expected, 2, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
  __c11_atomic_signal_fence(__ATOMIC_SEQ_CST);
  __c11_atomic_fetch_add(total, 1.0f, __ATOMIC_RELAXED);
  *counter = expected;
  return __c11_atomic_fetch_max(counter, 3, __ATOMIC_RELEASE) + *counter;
}

#ifndef __AVR__ // There, clang's own IR for a label's address is invalid.
int threaded(const unsigned char *code) {
  static void *const labels[] = {&&add, &&twice, &&done};
  void *last = &&done;
  int value = 0;
  goto *labels[*code++];
add: value += sink(0, last); goto *labels[*code++];
twice: value *= 2; goto *labels[*code++];
done: return value;
}
#endif

int assembly(int x) {
  __asm__ volatile("; { \"x\"" : "+r"(x) : : "memory");
  __asm__ goto("" : "+r"(x) : : : taken);
  return x;
taken: return -x;
}

void loops(float *restrict out, const float *in, const int *index, int count) {
  int scratch[count];
  out = __builtin_assume_aligned(out, 16);
  for (int i = 0; i < count; i++) out[i] = in[i] > 0 ? in[index[i]] : 1.5f;
  for (int i = 0; i < count; i++)
    switch (scratch[i] = index[i]) {
    case 1: case 2: sink(0, scratch); break;
    case -7: return;
    case 9: __builtin_unreachable();
    }
}

double strict(double x) {
#pragma clang fp exceptions(strict)
  return x / 3;
}

#ifdef __ARM_FEATURE_SVE
typedef __SVInt32_t Scalable;
Scalable scalable(Scalable a, __clang_svint32x2_t *pair, __clang_svint32x2_t b) { *pair = b; return a + a * 3; }
#endif

#ifdef _OPENMP
int parallel(int *values, int count) {
  int sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
  for (int i = 0; i < count; i++) sum += values[i];
#pragma omp task depend(in : sum)
  sink(0, sum);
  return sum;
}
#endif

#ifdef _WIN64
int structured(int *p) {
  __try { return sink(0, *p); } __except (*p == 1) { return 2; }
}
#endif
