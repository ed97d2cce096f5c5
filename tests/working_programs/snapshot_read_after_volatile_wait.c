// A copy keeps its value while the program waits on a volatile flag for a signal handler to change the original.
//
// RUN: %cc -O2 %s -o main && ./main
// OUTPUT: 15

#include <signal.h>
#include <stdio.h>
#include <unistd.h>
struct table { int cell[64]; } live;
volatile sig_atomic_t ticked;
static void on_alarm(int number) { live.cell[5] += 100; ticked = 1; }
__attribute__((noinline)) int growth(int at) {
  struct table before = live;
  while (!ticked) {}
  return before.cell[at];
}
int main(int argc, char **argv) {
  live.cell[5] = 15;
  signal(SIGALRM, on_alarm);
  ualarm(100000, 0);
  printf("%d\n", growth(argc + 4));
}
