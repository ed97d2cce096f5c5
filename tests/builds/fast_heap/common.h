#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

// Keeps the compiler from removing an allocation, or from assuming anything about its result.
static inline void *opaque(void *pointer) {
  __asm__ volatile("" : "+r"(pointer) : : "memory");
  return pointer;
}

static inline size_t opaque_size(size_t size) { return (size_t)opaque((void *)size); }

// glibc's smallest block has 24 bytes.
static inline const char *heap_name(void) { return malloc_usable_size(opaque(malloc(1))) == 16 ? "fast" : "other"; }
