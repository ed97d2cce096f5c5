// A coroutine that moves to another thread in the middle of a function that allocates.
#include <pthread.h>
#include <ucontext.h>

#include "common.h"

static ucontext_t inside, outside;
static void *cached;

static void coroutine(void) {
  for (;;) {
    CHECK(opaque(malloc(opaque_size(64))) == cached);
    swapcontext(&inside, &outside);
  }
}

// Leaves a block at the front of this thread's cache, for the coroutine to find.
static void *resume(void *unused) {
  free(cached = opaque(malloc(64)));
  swapcontext(&outside, &inside);
  return unused;
}

int main(void) {
  static char stack[1 << 16];
  getcontext(&inside);
  inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(&inside, coroutine, 0);
  resume(NULL);
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, resume, NULL) == 0 && pthread_join(thread, NULL) == 0);
  resume(NULL);
  puts(heap_name());
}
