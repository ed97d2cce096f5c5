// A program replaces `operator new` for the shared libraries that it loads too.
//
// RUN: for lto in full thin; do %cxx -O2 -flto=$lto -fuse-ld=lld -shared -fPIC -DLIBRARY %s -o libsum.so && %cxx -O2 %s ./libsum.so -o main && ./main; done
// OUTPUT: bad_alloc
// OUTPUT: bad_alloc

#include <cstdio>
#include <cstdlib>
#include <new>
#include <vector>
#ifdef LIBRARY
int sum(int n) { std::vector<int> v(n); for (int i = 1; i < n; i++) v[i] = v[i / 2] + i; return v[n - 1]; }
#else
int sum(int); static bool fails;
void *operator new(std::size_t n) { if (fails) throw std::bad_alloc(); return std::malloc(n); }
void operator delete(void *p) noexcept { std::free(p); }
void operator delete(void *p, std::size_t) noexcept { std::free(p); }
int main() { fails = true; try { std::printf("%d\n", sum(10)); } catch (std::bad_alloc &) { std::puts("bad_alloc"); } }
#endif
