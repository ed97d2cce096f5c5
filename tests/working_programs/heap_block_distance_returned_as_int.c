// The distance between two heap blocks fits an `int`, also if another function works it out.
//
// RUN: %cc -O2 -flto -fuse-ld=lld %s -o main && ./main
// OUTPUT: 300

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
__attribute__((noinline)) static int distance(const char *from, const char *to) { return to - from; }
__attribute__((noinline)) int run(const int *sizes, int count) {
    char *plane[4];
    for (int i = 0; i < count; i++) plane[i] = memset(malloc(sizes[i]), i + 1, sizes[i]);
    int stride = distance(plane[0], plane[1]), sum = 0;
    for (char *p = plane[0]; p < plane[0] + sizes[0]; p++) sum += p[0] + p[stride];
    for (int i = 0; i < count; i++) free(plane[i]);
    return sum;
}
int main(void) {
    int sizes[] = {100, 100};
    volatile int count = 2;
    printf("%d\n", run(sizes, count));
}
