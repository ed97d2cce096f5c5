// Every form of `new` and `delete`, and blocks that the C++ library allocates or frees.
#include <map>
#include <new>
#include <stdexcept>
#include <string>
#include <thread>

#include "common.h"

struct alignas(256) Aligned {
  char bytes[300];
};

static int handler_calls;

static void give_up_the_third_time() {
  if (++handler_calls % 3 == 0) std::set_new_handler(nullptr);
}

template <class Allocate> static bool throws(Allocate allocate) {
  std::set_new_handler(give_up_the_third_time);
  try {
    opaque(allocate());
    return false;
  } catch (const std::bad_alloc &) {
    return true;
  }
}

static void failure() {
  size_t size = opaque_size(size_t(1) << 60);
  CHECK(throws([&] { return new char[size]; }));
  CHECK(throws([&] { return operator new(size); }));
  CHECK(throws([&] { return operator new(opaque_size(SIZE_MAX)); }));
  CHECK(throws([&] { return operator new(size, std::align_val_t(64)); }));
  CHECK(handler_calls == 12);
  std::set_new_handler([] { throw std::bad_alloc(); });
  CHECK(opaque(new (std::nothrow) char[size]) == nullptr);
  CHECK(opaque(operator new(size, std::align_val_t(64), std::nothrow)) == nullptr);
}

static void forms() {
  for (size_t size = 0; size < 600; size++) {
    void *first = opaque(operator new(size)), *second = opaque(operator new[](size, std::nothrow));
    CHECK(first != second && uintptr_t(first) % 16 == 0 && malloc_usable_size(first) >= size);
    operator delete(first, size);
    operator delete[](second, std::nothrow);
    operator delete(opaque(nullptr), size);
    auto *one = new Aligned, *many = new Aligned[size % 4];
    CHECK(uintptr_t(opaque(one)) % 256 == 0 && uintptr_t(opaque(many)) % 256 == 0);
    delete one;
    delete[] many;
  }
}

static void containers() {
  std::map<int, std::string> words;
  std::thread([&] {
    for (int i = 0; i < 20000; i++) words[i * 7919 % 1000] = std::string(i % 300, char('a' + i % 26));
  }).join();
  for (auto &[key, word] : words) CHECK(word.find_first_not_of(word[0]) == std::string::npos);
  try {
    words.at(-1);
    abort();
  } catch (const std::out_of_range &error) {
    CHECK(*error.what());
  }
}

int main() {
  failure();
  forms();
  containers();
  puts(heap_name());
}
