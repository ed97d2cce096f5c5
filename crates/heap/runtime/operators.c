// C++'s `operator new` and `operator delete`, under their mangled names, so that memopt needs no C++ compiler to build.
//
// The aligned forms stay the C++ library's own, which call `aligned_alloc` and `free`. When memory runs out, these
// forms call those, which then run the new-handler and throw `std::bad_alloc`.

#include <stdlib.h>

#include "cache.h"

struct nothrow;

void *aligned_new(size_t size, size_t alignment) __asm__("_ZnwmSt11align_val_t");
void *aligned_new_or_null(size_t size, size_t alignment,
                          const struct nothrow *tag) __asm__("_ZnwmSt11align_val_tRKSt9nothrow_t");

// libstdc++ rounds an aligned size up, and in some versions that wraps. No block is this large either way.
static size_t without_wrapping(size_t size) { return size > __PTRDIFF_MAX__ ? __PTRDIFF_MAX__ : size; }

__attribute__((noinline)) static void *new_uncached(size_t size) {
  void *block = malloc(size);
  return block ? block : aligned_new(without_wrapping(size), GRANULE);
}

// operator new(size_t)
EXPORT void *_Znwm(size_t size) {
  void *block = cache_pop(size);
  return block ? block : new_uncached(size);
}

// operator new(size_t, const std::nothrow_t &)
EXPORT void *_ZnwmRKSt9nothrow_t(size_t size, const struct nothrow *tag) {
  void *block = malloc(size);
  return block ? block : aligned_new_or_null(without_wrapping(size), GRANULE, tag);
}

// operator delete(void *)
EXPORT void _ZdlPv(void *block) {
  if (!cache_push(block)) free(block);
}

// operator delete(void *, size_t)
EXPORT void _ZdlPvm(void *block, size_t size) {
  (void)size;
  _ZdlPv(block);
}

// operator delete(void *, const std::nothrow_t &)
EXPORT void _ZdlPvRKSt9nothrow_t(void *block, const struct nothrow *tag) {
  (void)tag;
  free(block);
}

// The same five for arrays.
EXPORT void *_Znam(size_t) ALIAS(_Znwm);
EXPORT void *_ZnamRKSt9nothrow_t(size_t, const struct nothrow *) ALIAS(_ZnwmRKSt9nothrow_t);
EXPORT void _ZdaPv(void *) ALIAS(_ZdlPv);
EXPORT void _ZdaPvm(void *, size_t) ALIAS(_ZdlPvm);
EXPORT void _ZdaPvRKSt9nothrow_t(void *, const struct nothrow *) ALIAS(_ZdlPvRKSt9nothrow_t);
