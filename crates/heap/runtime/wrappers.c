// Functions that glibc builds on `malloc` and `free`. Its own would do, but a preloaded allocator replaces them too,
// and would then exchange blocks with the fast heap.
//
// They are weak, since a static link may bring glibc's along with something else.

#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cache.h"

#define WRAPPER EXPORT __attribute__((weak))

WRAPPER void *reallocarray(void *block, size_t count, size_t element_size) {
  size_t size;
  if (!__builtin_mul_overflow(count, element_size, &size)) return realloc(block, size);
  errno = ENOMEM;
  return NULL;
}

static char *copy_text(const char *text, size_t length) {
  char *copy = malloc(length + 1);
  if (!copy) return NULL;
  copy[length] = 0;
  return memcpy(copy, text, length);
}

WRAPPER char *strdup(const char *text) { return copy_text(text, strlen(text)); }

WRAPPER char *strndup(const char *text, size_t most) { return copy_text(text, strnlen(text, most)); }

// With an older glibc, `configure` would find these, though no header declares them.
#if __GLIBC_PREREQ(2, 43)
WRAPPER void free_sized(void *block, size_t size) {
  (void)size;
  free(block);
}

WRAPPER void free_aligned_sized(void *block, size_t alignment, size_t size) {
  (void)alignment;
  free_sized(block, size);
}
#endif
