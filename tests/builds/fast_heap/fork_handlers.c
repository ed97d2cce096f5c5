// A library whose constructor registers handlers for `fork`. Each waits for a new thread that allocates.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

static void *allocate(void *unused) {
  free(opaque(malloc(100)));
  return unused;
}

static void run_thread(void) {
  pthread_t thread;
  alarm(30);
  CHECK(pthread_create(&thread, NULL, allocate, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

__attribute__((constructor)) static void start(void) { pthread_atfork(run_thread, run_thread, run_thread); }

void spawn(void) {
  if (fork() == 0) _exit(0);
  int status;
  CHECK(wait(&status) > 0 && status == 0);
}
