// A sized `delete` with the wrong size, as through a base class. glibc ignores the size.
#include <initializer_list>
#include <new>

#include "common.h"

extern "C" [[gnu::noinline]] void release(void *block, size_t size) { operator delete(block, size); }

int main() {
  for (size_t real : {8, 48, 144, 256, 300, 100000, 5000000}) {
    for (size_t claimed = 0; claimed <= 300; claimed += 4) {
      release(opaque(operator new(real)), claimed);
      release(opaque(nullptr), claimed);
      size_t next = malloc_usable_size(opaque(operator new(claimed)));
      CHECK(next >= claimed && next < claimed + 64);
    }
  }
  puts(heap_name());
}
