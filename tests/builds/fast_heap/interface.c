// What programs expect of glibc's allocator. It passes with that too.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

static void *filled(void *block, size_t size, size_t alignment) {
  block = opaque(block);
  CHECK(block && (uintptr_t)block % alignment == 0 && malloc_usable_size(block) >= size);
  return opaque(memset(block, 0xA5, malloc_usable_size(block)));
}

// Blocks of all kinds share pages and bins, so any that is smaller than it claims overwrites a neighbour.
static void sizes_and_alignments(void) {
  enum { LIVE = 512 };
  static struct { unsigned char *bytes; size_t size; } live[LIVE];
  unsigned random = 1;
  for (int step = 0; step < 60000; step++) {
    random = random * 1664525 + 1013904223;
    size_t slot = (random >> 8) % LIVE, size = (random >> 17) % (step % 64 ? 300 : 20000);
    size_t alignment = (size_t)8 << (random >> 28) % 7;
    unsigned char *old = live[slot].bytes;
    for (size_t i = 0; i < live[slot].size; i++) CHECK(old[i] == (unsigned char)slot);
    void *block = NULL;
    switch (step % 7) {
    case 0: block = filled(aligned_alloc(alignment, size), size, alignment); break;
    case 1: block = filled(memalign(alignment, size), size, alignment); break;
    case 2: CHECK(posix_memalign(&block, alignment, size) == 0), filled(block, size, alignment); break;
    case 3:
      block = opaque(calloc(size, 1));
      for (size_t i = 0; i < size; i++) CHECK(((char *)block)[i] == 0);
      break;
    case 4:
      block = opaque(realloc(old, ++size)), old = NULL;
      for (size_t i = 0; i < size && i < live[slot].size; i++) CHECK(((unsigned char *)block)[i] == (unsigned char)slot);
      break;
    default: block = malloc(size);
    }
    free(old);
    live[slot].bytes = filled(block, size, 16);
    live[slot].size = malloc_usable_size(block);
    memset(live[slot].bytes, (int)slot, live[slot].size);
  }
  for (size_t alignment = 4096; alignment <= 1 << 28; alignment *= 4) free(filled(memalign(alignment, 9), 9, alignment));
  free(filled(memalign(opaque_size(48), 9), 9, 64));
  free(filled(valloc(9), 9, 4096));
  free(filled(pvalloc(4097), 8192, 4096));
  CHECK(malloc_usable_size(NULL) == 0);
}

static void resizing(void) {
  CHECK(opaque(realloc(opaque(malloc(40)), opaque_size(0))) == NULL);
  free(filled(realloc(opaque(NULL), opaque_size(0)), 0, 16));
  free(filled(reallocarray(opaque(malloc(1)), 100, 100), 10000, 16));
  size_t *block = NULL;
  for (size_t count = 1; count <= 1 << 22; count *= 2) {
    block = opaque(realloc(block, count * sizeof *block));
    for (size_t i = count / 2; i < count; i++) block[i] = i;
  }
  for (size_t count = 1 << 22; count; count /= 4) {
    block = opaque(realloc(block, count * sizeof *block));
    for (size_t i = 0; i < count; i++) CHECK(block[i] == i);
  }
  free(block);
}

#define CHECK_FAILS(call) (errno = 0, CHECK(opaque(call) == NULL), CHECK(errno == ENOMEM))

static void failure(void) {
  char *kept = strdup("kept");
  size_t sizes[] = {SIZE_MAX, SIZE_MAX - 8, SIZE_MAX / 2, (size_t)1 << 60};
  for (int i = 0; i < 4; i++) {
    size_t size = opaque_size(sizes[i]);
    void *untouched = kept;
    CHECK_FAILS(malloc(size));
    CHECK_FAILS(calloc(size, 1));
    CHECK_FAILS(calloc(size, size));
    CHECK_FAILS(realloc(opaque(kept), size));
    CHECK_FAILS(reallocarray(opaque(kept), size, size));
    CHECK_FAILS(memalign(64, size));
    CHECK_FAILS(pvalloc(size));
    CHECK(posix_memalign(&untouched, 64, size) == ENOMEM && untouched == kept);
    CHECK(posix_memalign(&untouched, opaque_size(24), 1) == EINVAL && untouched == kept);
  }
  CHECK(strcmp(kept, "kept") == 0);
  void *large = opaque(malloc(64 << 20));
  errno = EDOM;
  free(kept), free(large), free(opaque(NULL));
  CHECK(*(int *)opaque(&errno) == EDOM);
}

static void blocks_of_the_c_library(void) {
  char *text = NULL, *line = malloc(2);
  size_t size = 0, capacity = 2;
  FILE *out = open_memstream(&text, &size);
  fprintf(out, "%5000d\n", 7), fclose(out);
  FILE *in = fmemopen(text, size, "r");
  CHECK(getline(&line, &capacity, in) == 5001);
  fclose(in), free(text), free(line), free(opaque(realpath(".", NULL)));
  CHECK(mallopt(M_ARENA_MAX, 4) == 1);
  malloc_trim(0);
}

static atomic_bool stop;

static void *churn(void *unused) {
  for (size_t size = 0; !stop; size = (size + 7919) % 3000000) free(opaque(malloc(size))), free(opaque(malloc(24)));
  return unused;
}

// Other threads are inside the allocator at each `fork`, and the child starts threads of its own.
static void forking(void) {
  pthread_t threads[2];
  for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, churn, NULL);
  for (int i = 0; i < 10; i++) {
    char *inherited = strdup("parent");
    if (fork() == 0) {
      alarm(60);
      free(inherited);
      pthread_create(&threads[0], NULL, churn, NULL);
      for (size_t size = 1; size < 1 << 21; size *= 3) filled(malloc(size), size, 16);
      _exit(0);
    }
    int status;
    CHECK(wait(&status) > 0 && status == 0 && strcmp(inherited, "parent") == 0);
    free(inherited);
  }
  stop = 1;
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}

int main(void) {
  CHECK(errno == 0);
  sizes_and_alignments();
  resizing();
  failure();
  blocks_of_the_c_library();
  forking();
  puts(heap_name());
}
