// `bad_alloc` is what rejects a corrupt length.
//
// RUN: %cxx -O2 -flto -fuse-ld=lld %s -o main && ./main
// OUTPUT: -1

#include <cstdio>
#include <cstring>
#include <memory>
__attribute__((noinline)) long checksum(const char *field, size_t length) {
    try {
        std::unique_ptr<char[]> copy(new char[length]);
        memcpy(copy.get(), field, length);
        long sum = 0;
        for (size_t i = 0; i < length; i++) sum = sum * 31 + copy[i];
        return sum;
    } catch (std::bad_alloc &) {
        return -1;
    }
}
int main() {
    const char *volatile field = "abc";
    volatile int corrupt_length = -2;
    printf("%ld\n", checksum(field, corrupt_length));
}
