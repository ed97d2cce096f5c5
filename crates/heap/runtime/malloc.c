// glibc's allocation functions, with glibc's behaviour wherever the standards leave a choice.
//
// An executable that defines these replaces them in the C library and in every other library too. So a block may be
// freed anywhere, whoever allocated it.

#include "allocator.h"

#include <pthread.h>

#include "cache.h"
#include "footprint.h"

// A full cache holds 68 KiB.
enum { BLOCKS_PER_BIN = 32 };

__attribute__((used)) _Thread_local struct bin __memopt_heap_cache[BIN_COUNT];
__attribute__((used)) _Atomic size_t __memopt_heap_tags[TAG_COUNT];
_Static_assert(SLICE_SHIFT == MI_ARENA_SLICE_SHIFT, "a tag stands for one of mimalloc's slices");

// A cache is opened by an allocation, since its blocks must be freed when the thread ends.
static _Thread_local enum { CLOSED, OPEN, THREAD_ENDED } cache_state;
static pthread_key_t thread_end;
static atomic_bool has_thread_end;

static void open_cache(void) {
  if (!has_thread_end) return;
  // The next call may allocate.
  cache_state = OPEN;
  if (pthread_setspecific(thread_end, __memopt_heap_cache) != 0) return;
  for (size_t index = 1; index < BIN_COUNT; index++) __memopt_heap_cache[index].room = BLOCKS_PER_BIN;
}

static void close_cache(void) {
  if (cache_state != OPEN) return;
  cache_state = CLOSED;
  for (size_t size = GRANULE; size <= LARGEST_CACHED; size += GRANULE) {
    for (void *block; (block = cache_pop(size));) mi_free(block);
    bin_for(size)->room = 0;
  }
}

static void end_thread(void *cache) {
  (void)cache;
  close_cache();
  cache_state = THREAD_ENDED;
}

// mimalloc registers its handlers for `fork` when it starts, and they must be the first, before those of any library's
// constructor. Then it takes its locks last and releases them first, as glibc does, and other handlers may allocate.
__attribute__((used, section(".preinit_array"))) static void (*start_mimalloc)(void) = mi_process_init;

// It runs right after mimalloc's own constructor.
__attribute__((constructor(102))) static void start(void) {
  has_thread_end = pthread_key_create(&thread_end, end_thread) == 0;
  start_watching_peaks();
  // mimalloc has looked for files that may not exist, and C promises `main` a zero.
  errno = 0;
}

// mimalloc has a size of 8 bytes too, with less alignment than glibc gives.
static inline size_t at_least_granule(size_t size) { return size < GRANULE ? GRANULE : size; }

// The size of a block, or SIZE_MAX if it may have been moved for its alignment, and so may be smaller.
static inline size_t size_of_block(void *block) {
  const mi_page_t *page = mi_ptr_page(block);
  return mi_page_has_interior_pointers(page) ? SIZE_MAX : mi_page_block_size(page);
}

// Every result of mimalloc's passes through here.
static inline void *hand_out(void *block, size_t size) {
  if (!block) return NULL;
  set_tag(block, size_of_block(block));
  note_allocation(block, size);
  return block;
}

__attribute__((noinline)) static void *allocate_uncached(size_t size) {
  if (cache_state == CLOSED) open_cache();
  return prepare_to_allocate(size) ? hand_out(mi_malloc(at_least_granule(size)), size) : NULL;
}

static inline void *allocate(size_t size) {
  void *block = cache_pop(size);
  return block ? block : allocate_uncached(size);
}

__attribute__((noinline)) static void release_in_teardown(void *block) {
  // Each cached block would keep its page in use.
  close_cache();
  free_in_teardown(block);
}

__attribute__((noinline)) static void release_uncached(void *block) {
  if (note_release(mi_page_block_size(mi_ptr_page(block)))) {
    release_in_teardown(block);
  } else {
    mi_free(block);
  }
}

static inline void release(void *block) {
  if (block && !cache_push(block)) release_uncached(block);
}

EXPORT void *malloc(size_t size) { return allocate(size); }

EXPORT void free(void *block) { release(block); }

EXPORT void *calloc(size_t count, size_t element_size) {
  size_t size;
  if (__builtin_mul_overflow(count, element_size, &size)) size = SIZE_MAX;
  if (size > LARGEST_CACHED) return prepare_to_allocate(size) ? hand_out(mi_zalloc(size), size) : NULL;
  void *block = allocate(size);
  // glibc clears every usable byte, and programs that go on to grow the block have come to rely on it.
  return block ? memset(block, 0, mi_usable_size(block)) : NULL;
}

EXPORT void *realloc(void *block, size_t size) {
  if (!block) return allocate(size);
  if (size == 0) {
    release(block);
    return NULL;
  }
  if (size > LARGEST_CACHED) return prepare_to_allocate(size) ? hand_out(mi_realloc(block, size), size) : NULL;

  size_t old_size = mi_usable_size(block);
  bool fits = size <= old_size;
  if (fits && old_size <= 2 * at_least_granule(size)) return block;
  void *moved = allocate(size);
  if (!moved) return fits ? block : NULL;
  memcpy(moved, block, fits ? size : old_size);
  release(block);
  return moved;
}

EXPORT void *memalign(size_t alignment, size_t size) {
  if (alignment <= GRANULE) return allocate(size);
  if (alignment > SIZE_MAX / 2 + 1) {
    errno = EINVAL;
    return NULL;
  }
  size_t power_of_two = GRANULE;
  while (power_of_two < alignment) power_of_two *= 2;
  if (!prepare_to_allocate(size)) return NULL;
  return hand_out(mi_malloc_aligned(at_least_granule(size), power_of_two), size);
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t size) {
  if (alignment < sizeof(void *) || (alignment & (alignment - 1))) return EINVAL;
  void *block = memalign(alignment, size);
  if (!block) return ENOMEM;
  *result = block;
  return 0;
}

EXPORT void *valloc(size_t size) { return memalign((size_t)getpagesize(), size); }

EXPORT void *pvalloc(size_t size) {
  size_t last = (size_t)getpagesize() - 1;
  return valloc(size > SIZE_MAX - last ? SIZE_MAX : (size + last) & ~last);
}

EXPORT size_t malloc_usable_size(void *block) { return mi_usable_size(block); }

EXPORT int malloc_trim(size_t padding) {
  (void)padding;
  close_cache();
  mi_collect(false);
  return_all_free_memory();
  return 1;
}

// The settings are those of glibc's allocator. In a static link, its own `mallopt` would bring that in.
EXPORT int mallopt(int setting, int value) {
  (void)setting;
  (void)value;
  return 1;
}

EXPORT void *aligned_alloc(size_t, size_t) ALIAS(memalign);

// A preloaded library that watches allocations may call these.
EXPORT void *__libc_malloc(size_t) ALIAS(malloc);
EXPORT void __libc_free(void *) ALIAS(free);
EXPORT void *__libc_calloc(size_t, size_t) ALIAS(calloc);
EXPORT void *__libc_realloc(void *, size_t) ALIAS(realloc);
EXPORT void *__libc_memalign(size_t, size_t) ALIAS(memalign);
EXPORT void *__libc_valloc(size_t) ALIAS(valloc);
EXPORT void *__libc_pvalloc(size_t) ALIAS(pvalloc);
