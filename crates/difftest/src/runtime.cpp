// Usage: runtime LIBRARY FIRST END MILLISECONDS
// Runs the programs pFIRST up to pEND of a library, and prints one checksum a line. A program that crashes or uses
// more processor time than allowed ends the process, and the caller starts it again at the next one.

#include <csetjmp>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <malloc.h>
#include <string>
#include <sys/resource.h>
#include <sys/time.h>

namespace {

using Entry = void (*)(int64_t);
constexpr int64_t main_argument = 6; // MAIN_ARGUMENT in tree.rs

uint64_t checksum;
Entry dump;
std::jmp_buf exited;

Entry find(void *library, int program, const char *name) {
  return reinterpret_cast<Entry>(dlsym(library, ("p" + std::to_string(program) + name).c_str()));
}

// A program that wrongly reads uninitialized memory then sees the same bytes wherever it is in its batch.
[[gnu::noinline]] void scribble_on_stack() {
  volatile uint64_t words[2048];
  for (auto &word : words) word = 0xa5a5a5a5a5a5a5a5;
}

void run(Entry entry) {
  if (setjmp(exited)) return;
  scribble_on_stack();
  try {
    entry(main_argument);
  } catch (...) {
    // Leaving by an exception is one of the ways for a program to end.
  }
  if (dump) dump(0);
}

} // namespace

extern "C" {

void print(uint64_t value) { checksum = ((checksum << 23 | checksum >> 41) ^ value) * 0x9e3779b97f4a7c15 + 1; }

void show(const unsigned char *bytes, uint64_t mask) {
  for (; mask; mask &= mask - 1) print(bytes[__builtin_ctzll(mask)]);
}

void raise_if(bool condition) {
  if (condition) throw 0;
}

void callback() { dump(0); }

void exit_if(bool condition) {
  if (!condition) return;
  dump(0);
  std::longjmp(exited, 1);
}

// Stands in for printf in Csmith's programs, which call it once, with their checksum.
int print_checksum(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print(va_arg(arguments, unsigned));
  va_end(arguments);
  return 0;
}
}

int main(int, char **argv) {
  const rlimit no_core_file = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  mallopt(M_PERTURB, 0x5a);
  void *library = dlopen(argv[1], RTLD_NOW);
  if (!library) return std::fputs(dlerror(), stderr), 1;
  const int milliseconds = std::atoi(argv[4]);
  const itimerval limit = {{0, 0}, {milliseconds / 1000, milliseconds % 1000 * 1000}};
  for (int program = std::atoi(argv[2]); program < std::atoi(argv[3]); program++) {
    setitimer(ITIMER_PROF, &limit, nullptr);
    checksum = 0;
    dump = find(library, program, ".dump");
    run(find(library, program, ".main"));
    std::printf("%llu\n", static_cast<unsigned long long>(checksum));
    std::fflush(stdout);
  }
}
