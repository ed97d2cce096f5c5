// mimalloc, compiled into the file that includes this, so that its fast paths can be inlined there.

#pragma once

#define _GNU_SOURCE
#define NDEBUG 1
#define MI_DEBUG 0
#define MI_STATS 0
#define MI_PROFILE 0
#define MI_NO_CXX_NEW_HANDLER 1
// The system takes the memory back anyway.
#define MI_SKIP_COLLECT_ON_EXIT 1
// Pages of half the usual size. Under huge pages, the unused end of each takes real memory.
#define MI_ARENA_SLICE_SHIFT 15
// Without this, no alignment could reach 64 MiB.
#define MI_FREE_USE_PAGEMAP 1
// Otherwise each mapping gets addresses that were never used, and the map of pages grows for ever.
#define MI_NO_ALIGNED_HINT 1
// In KiB. Smaller blocks are kept for reuse when they are freed, as glibc learns to keep them.
#define MI_DEFAULT_ARENA_PURGE_IMMEDIATE_SIZE (32L * 1024)
// In KiB. The usual 1 GiB at a time would exhaust many a `ulimit -v`.
#define MI_DEFAULT_ARENA_RESERVE (256L * 1024)

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>

// mimalloc asks for huge pages from the start, and has no option to begin later. So its requests are held back.
static atomic_bool uses_huge_pages;

static int advise(void *start, size_t size, int advice) {
  return advice == MADV_HUGEPAGE && !uses_huge_pages ? 0 : madvise(start, size, advice);
}

static void *map(void *start, size_t size, int protection, int flags, int file, off_t offset);

#define madvise advise
#define mmap map
#include <static.c>
#undef mmap
#undef madvise

// In an executable at a fixed address, glibc's heap begins below 2 GiB, and old programs keep its addresses in an
// `int`. So the first arena goes there too. The rest of that space is left to the program.
static void *map(void *start, size_t size, int protection, int flags, int file, off_t offset) {
  bool is_executable_low = (uintptr_t)&uses_huge_pages <= INT32_MAX;
  bool may_be_first_arena = size >= MI_ARENA_MIN_SIZE && mi_arenas_get_count(_mi_subproc_main()) == 0;
  if (is_executable_low && may_be_first_arena) {
    void *low = mmap(start, size, protection, flags | MAP_32BIT, file, offset);
    if (low != MAP_FAILED) return low;
  }
  return mmap(start, size, protection, flags, file, offset);
}

// mimalloc's licence asks that its notice go with each copy.
#include <notice.h>
__asm__(".pushsection .comment\n.string " MIMALLOC_NOTICE "\n.popsection");
