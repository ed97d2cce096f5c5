// Usage: runtime LIBRARY FIRST END MILLISECONDS
// Runs the programs pFIRST up to pEND of a library, and prints a line for each: its checksum, then each period of its
// trace after a comma. A program that crashes or uses more processor time than allowed ends the process, and the caller
// starts it again at the next one.

#include <cinttypes>
#include <csetjmp>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <malloc.h>
#include <string>
#include <sys/resource.h>
#include <sys/time.h>
#include <vector>

// The mapping lies between two margins of its own size, so that an access that strays from it is seen.
alignas(64) unsigned char mapping_with_margins[3 * 64];
asm(".globl mapping\n.set mapping, mapping_with_margins + 64");

namespace {

using Entry = void (*)(int64_t);
constexpr int64_t main_argument = 6; // MAIN_ARGUMENT in tree.rs

uint64_t checksum;
Entry dump;
std::jmp_buf exited;

constexpr uint64_t object_size = 64; // GLOBAL_SIZE in invent/mod.rs
constexpr int shared_objects = 6;    // SHARED_OBJECTS in trace/mod.rs
constexpr int mapping = 0, published = 1, first_global = 2, not_shared = -1;

// What a program does between two synchronizations. Each number is a set of bytes.
struct Period {
  uint64_t written[shared_objects], read;
  bool strayed;
};

struct Write {
  uintptr_t address;
  uint64_t size;
};

std::vector<Period> periods;
// The current period's writes to memory that is not shared yet.
std::vector<Write> private_writes;
uintptr_t starts[shared_objects];

void *find(void *library, int program, const std::string &name) {
  return dlsym(library, ("p" + std::to_string(program) + name).c_str());
}

void start_trace(void *library, int program) {
  periods.assign(1, Period{});
  private_writes.clear();
  unsigned char *bytes = mapping_with_margins + object_size;
  if (void *contents = find(library, program, ".mapped")) std::memcpy(bytes, contents, object_size);
  starts[mapping] = reinterpret_cast<uintptr_t>(bytes);
  for (int object = first_global; object < shared_objects; object++)
    starts[object] = reinterpret_cast<uintptr_t>(find(library, program, ".g" + std::to_string(object - first_global)));
}

// The table of pointers is shorter than the others, so of two that seem to hold an address the later one does.
int object_at(uintptr_t address) {
  int found = not_shared;
  for (int object = 0; object < shared_objects; object++)
    if (starts[object] && address - starts[object] < object_size)
      if (found == not_shared || starts[object] > starts[found]) found = object;
  return found;
}

uint64_t byte_range(uint64_t start, uint64_t size) {
  return (size < object_size ? (uint64_t{1} << size) - 1 : ~uint64_t{0}) << start;
}

bool is_in_block(uintptr_t address, void *block) {
  return address - reinterpret_cast<uintptr_t>(block) < malloc_usable_size(block);
}

void trace(uintptr_t address, uint64_t size, bool writes) {
  if (size == 0) return;
  Period &period = periods.back();
  const uintptr_t start = starts[mapping], end = start + object_size;
  if (address + size > start - object_size && address < end + object_size)
    period.strayed |= address < start || address + size > end;
  const int object = object_at(address);
  if (object == not_shared) {
    if (writes) private_writes.push_back({address, size});
    return;
  }
  const uint64_t bytes = byte_range(address - starts[object], size);
  if (writes) period.written[object] |= bytes;
  else if (object == mapping) period.read |= bytes;
}

void report() {
  std::printf("%" PRIu64, checksum);
  for (const Period &period : periods) {
    std::putchar(',');
    for (uint64_t bytes : period.written) std::printf("%" PRIu64 " ", bytes);
    std::printf("%" PRIu64 " %d", period.read, period.strayed);
  }
  std::putchar('\n');
  std::fflush(stdout);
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

void synchronize() {
  periods.emplace_back();
  private_writes.clear();
}

void publish(void *block) {
  for (const auto [address, size] : private_writes)
    if (is_in_block(address, block))
      periods.back().written[published] |= byte_range(address - reinterpret_cast<uintptr_t>(block), size);
}

// trace/instrument.rs adds the calls of these five.
void trace_read(uintptr_t address, uint64_t size) { trace(address, size, false); }

void trace_write(uintptr_t address, uint64_t size) { trace(address, size, true); }

void trace_fence() { synchronize(); }

void trace_free(void *block) {
  std::erase_if(private_writes, [block](Write write) { return is_in_block(write.address, block); });
}

void trace_ordered(uintptr_t address) {
  if (object_at(address) != not_shared) synchronize();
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
    start_trace(library, program);
    dump = reinterpret_cast<Entry>(find(library, program, ".dump"));
    run(reinterpret_cast<Entry>(find(library, program, ".main")));
    report();
  }
}
