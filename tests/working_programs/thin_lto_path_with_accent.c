// LLVM garbles such a path in the index of a ThinLTO job.
//
// RUN: mkdir josé && %cc -O2 -flto=thin -DCALLEE -c %s -o josé/next.o && MEMOPT_STRICT=1 %cc -O2 -flto=thin -fuse-ld=lld %s josé/next.o -o main && ./main
// OUTPUT: 2

#include <stdio.h>
int next(int);
#ifdef CALLEE
int next(int number) { return number + 1; }
#else
int main(int argc, char **argv) { printf("%d\n", next(argc)); }
#endif
