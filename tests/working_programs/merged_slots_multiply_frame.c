// A recursive function's frame stays within the stated factor of two. The sixteen packets share one place in it,
// since their lifetimes are apart, while the small headers are all alive at once. `weak` stands for another file.
//
// RUN: %cc -O2 %s -o main && ulimit -s 8192 && ./main
// OUTPUT: 717140

#include <stdio.h>
struct header { int word[16]; };
struct packet { struct header header; char body[4096]; };
long sent;
__attribute__((noinline)) static void describe(struct header *h, int k) { for (int i = 0; i < 16; i++) h->word[i] = k + i; }
__attribute__((weak)) void send_packet(struct packet *p) { sent += p->header.word[1]; }
#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#define PREPARE(i) struct header h##i; describe(&h##i, depth + i); h##i.word[depth & 15] = 1;
#define SEND(i) { struct packet p; p.header = h##i; send_packet(&p); }
__attribute__((noinline)) void walk(int depth) {
  if (depth == 0) return;
  EACH(PREPARE)
  EACH(SEND)
  walk(depth - 1);
  sent++;
}
int main(int argc, char **argv) { walk(299 + argc); printf("%ld\n", sent); }
