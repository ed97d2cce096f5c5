// Each thread keeps a few free blocks of each small size in front of mimalloc.
//
// The pass `inline-alloc` writes `cache_pop` and `cache_push` into programs, so the layout is shared with it. A cache
// of zeros has no blocks and no room, and so sends every call on to the allocator.

#pragma once

#include <stdbool.h>
#include <stddef.h>

// What the program and its libraries may call. `used` keeps it under -fwhole-program.
#define EXPORT __attribute__((used, visibility("default")))
#define ALIAS(target) __attribute__((alias(#target)))

enum {
  // Every block has this alignment, and a multiple of this size.
  GRANULE = 16,
  // Caching up to 1,024 bytes gained nothing more.
  LARGEST_CACHED = 256,
  BIN_COUNT = LARGEST_CACHED / GRANULE + 1,
};

struct block {
  struct block *next;
};

struct bin {
  struct block *first;
  // How many more blocks it takes.
  size_t room;
};

// Bin N has blocks of at least N granules. Bin 0 stays empty.
extern _Thread_local struct bin __memopt_heap_cache[BIN_COUNT];

static inline struct bin *bin_for(size_t size) { return &__memopt_heap_cache[(size + GRANULE - 1) / GRANULE]; }

static inline void *cache_pop(size_t size) {
  if (size > LARGEST_CACHED) return NULL;
  struct bin *bin = bin_for(size);
  struct block *block = bin->first;
  if (!block) return NULL;
  bin->first = block->next;
  bin->room++;
  return block;
}

static inline bool cache_push(void *pointer, size_t size) {
  if (size > LARGEST_CACHED) return false;
  struct bin *bin = bin_for(size);
  if (!bin->room) return false;
  struct block *block = pointer;
  block->next = bin->first;
  bin->first = block;
  bin->room--;
  return true;
}
