// The sockets API reads a sockaddr_in's family through a sockaddr. ISO C does not allow it, but POSIX relies
// on it, and it works because tags are never compared across a call.
//
// RUN: %cc -O2 %s -o main && ./main
// OUTPUT: 2

#include <stdio.h>
#include <netinet/in.h>
struct peer { struct sockaddr *address; };
__attribute__((noinline)) int family(struct peer *p) { return p->address->sa_family; }
__attribute__((noinline)) int probe(void) {
  struct sockaddr_in in = {0};
  in.sin_family = AF_INET;
  struct peer p = {(struct sockaddr *)&in};
  return family(&p);
}
int main(void) { printf("%d\n", probe()); }
