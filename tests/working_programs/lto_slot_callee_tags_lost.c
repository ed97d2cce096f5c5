// memcpy lets bytes written as float be read as int (C11 6.5p6-7), so the copy must stay as a barrier for type tags.
// If `values` were built inside `words`, the link-time inliner would meet float stores and an int load of the same
// bytes, and delete the stores. ramp is long only so that it is inlined at link time and not before.
//
// RUN: %cc -O2 -flto -fuse-ld=lld %s -o main && ./main
// OUTPUT: 41233334

#include <stdio.h>
#include <string.h>
#define ROW(i) out[i] = step * (i + 1) + bias / (step + i) + step / (bias + i);
#define ROWS(i) ROW(i) ROW(i + 1) ROW(i + 2) ROW(i + 3)
void ramp(float *out, size_t room, float step, float bias) {
  memset(out, 0, room);
  ROWS(0) ROWS(4) ROWS(8) ROWS(12) ROWS(16) ROWS(20) ROWS(24) ROWS(28)
}
int bits(size_t room, float step, float bias, int at) {
  float values[40];
  int words[44] = {0};
  ramp(values, room, step, bias);
  values[at & 3] = 0;
  memcpy(words + 4, values, sizeof values);
  return words[at];
}
int main(void) { volatile size_t room = 160; volatile float step = 1, bias = 1; volatile int at = 13; printf("%x\n", bits(room, step, bias, at)); }
