// A temporary copy lets two `restrict` parameters overlap after all.
//
// RUN: %cc -O2 -flto -fuse-ld=lld %s -o main && ./main
// OUTPUT: fedcba

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
/* Works in place too, thanks to the temporary. */
__attribute__((noinline)) void reverse(char *restrict to, const char *restrict from, size_t n) {
    char *copy = malloc(n);
    memcpy(copy, from, n);
    for (size_t i = 0; i < n; i++) to[i] = copy[n - 1 - i];
    free(copy);
}
int main(void) {
    char text[] = "abcdef", *volatile p = text;
    reverse(p, p, strlen(p));
    puts(text);
}
