// Each thread keeps a few free blocks of each small size in front of mimalloc.
//
// The pass `inline-alloc` writes `cache_pop` and `cache_push` into programs, so the layout is shared with it. A cache
// of zeros has no blocks and no room, and so sends every call on to the allocator.

#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// What the program and its libraries may call. `used` keeps it under -fwhole-program.
#define EXPORT __attribute__((used, visibility("default")))
#define ALIAS(target) __attribute__((alias(#target)))

enum {
  // Every block has this alignment, and a multiple of this size.
  GRANULE = 16,
  // Caching up to 1,024 bytes gained nothing more.
  LARGEST_CACHED = 256,
  BIN_COUNT = LARGEST_CACHED / GRANULE + 1,
  // All blocks that start in one slice, of 32 KiB, have one size.
  SLICE_SHIFT = 15,
  // Slices that are 2 GiB apart share a tag.
  TAG_COUNT = 1 << 16,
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

// A tag is the number of a slice plus the bin of its blocks, or plus 0 if they have none. Each block from mimalloc sets
// its slice's tag, so a live block has either the right tag or another slice's, which gives no bin.
//
// The size that a release is given is never trusted. glibc ignores it, so working programs give wrong ones.
extern _Atomic size_t __memopt_heap_tags[TAG_COUNT];

static inline size_t slice_of(void *block) { return (uintptr_t)block >> SLICE_SHIFT; }

static inline size_t tag_of(void *block) {
  return atomic_load_explicit(&__memopt_heap_tags[slice_of(block) % TAG_COUNT], memory_order_relaxed);
}

static inline void set_tag(void *block, size_t size) {
  size_t tag = slice_of(block) + (size <= LARGEST_CACHED ? size / GRANULE : 0);
  // A needless store would take the line from the caches of other cores.
  if (tag_of(block) == tag) return;
  atomic_store_explicit(&__memopt_heap_tags[slice_of(block) % TAG_COUNT], tag, memory_order_relaxed);
}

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

// Null has no bin.
static inline bool cache_push(void *pointer) {
  size_t index = tag_of(pointer) - slice_of(pointer);
  if (index >= BIN_COUNT) return false;
  struct bin *bin = &__memopt_heap_cache[index];
  if (!bin->room) return false;
  struct block *block = pointer;
  block->next = bin->first;
  bin->first = block;
  bin->room--;
  return true;
}
