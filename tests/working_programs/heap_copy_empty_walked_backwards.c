// The address before an empty block is lower than the block's.
//
// RUN: %cc -O2 -flto -fuse-ld=lld %s -o main && ./main
// OUTPUT: 3 -1

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
struct entry { int id; char path[4096]; };
__attribute__((noinline)) int newest(const struct entry *list, size_t n, int below) {
    struct entry *copy = malloc(n * sizeof *copy);
    memcpy(copy, list, n * sizeof *copy);
    int found = -1;
    for (struct entry *e = copy + n - 1; e >= copy; e--)
        if (e->id < below) { found = e->id; break; }
    free(copy);
    return found;
}
struct entry entries[2] = {{3}, {7}};
int main(void) {
    struct entry *volatile list = entries;
    volatile size_t two = 2, none = 0;
    printf("%d %d\n", newest(list, two, 5), newest(list, none, 5));
}
