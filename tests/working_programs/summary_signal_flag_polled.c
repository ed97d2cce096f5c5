// A loop that calls a function which writes some global reads its exit flag anew on every trip. The flag is not
// volatile, which the standard forbids, but signal handlers are often written so.
//
// RUN: %cc -O2 %s -o main && timeout 5 ./main
// OUTPUT: stopped

#include <signal.h>
#include <stdio.h>
#include <unistd.h>
int stop;
unsigned long state = 1;
static void on_alarm(int number) { stop = 1; }
__attribute__((noinline)) static void step(void) { state = state * 6364136223846793005 + 1; }
int main(void) {
  signal(SIGALRM, on_alarm);
  ualarm(20000, 0);
  while (!stop) step();
  puts("stopped");
}
