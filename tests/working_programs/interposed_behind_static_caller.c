// A static function that calls an interposable one may do all that the replacement does, whatever attributes LLVM
// infers for it from the body that it sees.
//
// RUN: %cc -O2 -fPIC -shared -DLIBRARY %s -o libx.so && %cc -O2 %s ./libx.so -o main && ./main
// OUTPUT: 20

#include <stdio.h>
extern int errors;
void run(int n);
#ifdef LIBRARY
int errors;
int table[8];
__attribute__((noinline)) int weigh(int i) { return i * 3; }
__attribute__((noinline)) static int twice(int i) { return weigh(i) + weigh(i + 1); }
long sum;
void run(int n) { long s = 0; for (int i = 0; i < n; i++) { if (table[i] == 0) errors++; s += twice(i); } sum = s; }
#else
extern long sum;
int weigh(int i) { return errors; }
int main(int argc, char **argv) { run(argc + 3); printf("%ld\n", sum); }
#endif
