// The type of a copy's source promises an alignment that `memcpy` never needed.
//
// RUN: %cc -O2 -flto -fuse-ld=lld %s -o main && ./main
// OUTPUT: 78

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xmmintrin.h>
typedef struct { __m128 v; } Vec;
/* The file's records may be misaligned, so they are copied to the heap first. */
__attribute__((noinline)) float total(const Vec *records, size_t n) {
    Vec *copy = malloc(n * sizeof *copy);
    memcpy(copy, records, n * sizeof *copy);
    __m128 sum = {0};
    for (size_t i = 0; i < n; i++) sum += copy[i].v;
    free(copy);
    return sum[0] + sum[1] + sum[2] + sum[3];
}
_Alignas(16) float file[13] = {3, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
int main(void) {
    float *volatile loaded = file;
    printf("%g\n", total((const Vec *)(loaded + 1), loaded[0]));
}
