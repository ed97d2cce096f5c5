// No block has an address in the first page, even one that has been removed.
//
// RUN: %cc -O2 -flto -fuse-ld=lld %s -o main && ./main
// OUTPUT: 0 0 0

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define IS_POINTER(p) ((uintptr_t)(p) >= 4096) /* smaller values are error codes */
__attribute__((noinline)) int sum(const char *text, size_t n) {
    char *copy = malloc(n);
    if (!IS_POINTER(copy)) return -1;
    memcpy(copy, text, n);
    int total = 0;
    for (size_t i = 0; i < n; i++) total += copy[i];
    free(copy);
    return total;
}
__attribute__((noinline)) int sum2(const char *text, size_t n) {
    char *copy = malloc(n);
    memcpy(copy, text, n);
    if (!IS_POINTER(copy)) return -1;
    int total = 0;
    for (size_t i = 0; i < n; i++) total += copy[i];
    free(copy);
    return total;
}
__attribute__((noinline)) int scratch(int n) {
    int *work = malloc(4000);
    if (!IS_POINTER(work)) { puts("out of memory"); return -1; }
    for (int i = 0; i < n; i++) work[i] = i;
    free(work);
    return 0;
}
int main(void) {
    const char *volatile text = "";
    volatile int none = 0;
    printf("%d %d %d\n", sum(text, none), sum2(text, none), scratch(none));
}
