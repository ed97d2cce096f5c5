// The failure of `malloc` is what rejects a corrupt length.
//
// RUN: %cc -O2 -flto -fuse-ld=lld %s -o main && ./main
// OUTPUT: 6354
// OUTPUT: rejected

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
__attribute__((noinline)) int checksum(const char *field, size_t length) {
    char *copy = malloc(length);
    if (!copy) return -1;
    memcpy(copy, field, length);
    unsigned sum = 0;
    for (size_t i = 0; i < length; i++) sum = sum * 31 + copy[i];
    free(copy);
    return sum & 0xffff;
}
int main(int argc, char **argv) {
    const char *volatile records[] = {"5:hello", "-2:bad"};
    for (int i = 0; i < 2; i++) {
        int sum = checksum(strchr(records[i], ':') + 1, atoi(records[i]));
        if (sum < 0) puts("rejected"); else printf("%d\n", sum);
    }
}
