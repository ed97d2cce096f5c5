// Checks that several builds of `kernels.cu` give the same bits, and times them against the first.
//
// The PTX needs only LLVM 22 and memopt:
//
//   clang -x cuda --cuda-device-only --cuda-gpu-arch=sm_90 --cuda-feature=+ptx80 -nocudainc -nocudalib \
//     -O3 -S -emit-llvm kernels.cu -o plain.ll
//   memopt -passes=separate-const-offset-from-gep,sink-addr plain.ll -o address.ll
//   memopt plain.ll -o default.ll
//   for build in plain address default; do llc -O3 -mcpu=sm_90 $build.ll -o $build.ptx; done
//
// The rest needs the CUDA toolkit and a GPU. Naming `plain.ptx` twice shows the noise.
//
//   nvcc -O2 harness.c -lcuda -o harness
//   ./harness 4096 plain.ptx plain.ptx address.ptx default.ptx
//
// To read the machine code: ptxas -arch=sm_90 plain.ptx -o plain.cubin && cuobjdump -sass plain.cubin

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
  MAX_BUILDS = 8,
  ROUNDS = 101,  // Odd, so that the median is one of the samples.
  LAUNCHES = 20, // In one sample, so that the events themselves count for little.
  MIN_SIDE = 256,
  MAX_SIDE = 16384, // The kernels count elements in an `int`.
};

// A NaN that no kernel computes, to show what was left unwritten.
static const uint32_t POISON = 0xffc0dead;

typedef struct {
  unsigned x, y;
} Extent;

typedef struct {
  const char *name;
  Extent grid, block;
  size_t outputs; // The words at the start of `out` that it writes.
  bool takes_indices;
} Kernel;

// Arrays of n * n words.
typedef struct {
  int n;
  size_t words;
  CUdeviceptr out, first, second, indices;
} Arrays;

#define CHECK(call) check(call, #call)

static void check(CUresult result, const char *what) {
  if (result == CUDA_SUCCESS) return;
  const char *cause = "unknown error";
  cuGetErrorString(result, &cause);
  fprintf(stderr, "%s: %s\n", what, cause);
  exit(2);
}

static void *host_words(size_t count) {
  void *words;
  CHECK(cuMemAllocHost(&words, count * sizeof(uint32_t)));
  return words;
}

// Takes over an array from `host_words`.
static CUdeviceptr move_to_device(void *words, size_t count) {
  CUdeviceptr array;
  CHECK(cuMemAlloc(&array, count * sizeof(uint32_t)));
  CHECK(cuMemcpyHtoD(array, words, count * sizeof(uint32_t)));
  CHECK(cuMemFreeHost(words));
  return array;
}

static CUdeviceptr random_floats(size_t count) {
  float *values = host_words(count);
  for (size_t i = 0; i < count; i++) values[i] = 2 * drand48() - 1;
  return move_to_device(values, count);
}

// Each index has an element after it.
static CUdeviceptr random_indices(size_t count) {
  int *values = host_words(count);
  for (size_t i = 0; i < count; i++) values[i] = lrand48() % (count - 1);
  return move_to_device(values, count);
}

static void launch(const Kernel *kernel, CUfunction function, Arrays *arrays) {
  CUdeviceptr *second = kernel->takes_indices ? &arrays->indices : &arrays->second;
  void *arguments[] = {&arrays->out, &arrays->first, second, &arrays->n};
  Extent grid = kernel->grid, block = kernel->block;
  CHECK(cuLaunchKernel(function, grid.x, grid.y, 1, block.x, block.y, 1, 0, NULL, arguments, NULL));
}

// The whole of `out` after one launch, to be freed with `cuMemFreeHost`.
static uint32_t *result_of(const Kernel *kernel, CUfunction function, Arrays *arrays) {
  uint32_t *result = host_words(arrays->words);
  CHECK(cuMemsetD32(arrays->out, POISON, arrays->words));
  launch(kernel, function, arrays);
  CHECK(cuMemcpyDtoH(result, arrays->out, arrays->words * sizeof *result));
  return result;
}

// Counts the words that differ from the expected ones, are written when they should not be, or the reverse.
static size_t wrong_words(const Kernel *kernel, CUfunction function, Arrays *arrays, const uint32_t *expected) {
  uint32_t *result = result_of(kernel, function, arrays);
  size_t wrong = 0;
  for (size_t i = 0; i < arrays->words; i++) {
    bool is_written = result[i] != POISON;
    wrong += result[i] != expected[i] || is_written != (i < kernel->outputs);
  }
  CHECK(cuMemFreeHost(result));
  return wrong;
}

static float microseconds_per_launch(const Kernel *kernel, CUfunction function, Arrays *arrays) {
  CUevent start, end;
  CHECK(cuEventCreate(&start, CU_EVENT_DEFAULT));
  CHECK(cuEventCreate(&end, CU_EVENT_DEFAULT));
  launch(kernel, function, arrays); // The clock starts on a busy GPU that has the code in its cache.
  CHECK(cuEventRecord(start, NULL));
  for (int i = 0; i < LAUNCHES; i++) launch(kernel, function, arrays);
  CHECK(cuEventRecord(end, NULL));
  CHECK(cuEventSynchronize(end));
  float milliseconds;
  CHECK(cuEventElapsedTime(&milliseconds, start, end));
  CHECK(cuEventDestroy(start));
  CHECK(cuEventDestroy(end));
  return 1000 * milliseconds / LAUNCHES;
}

static int by_value(const void *left, const void *right) {
  float a = *(const float *)left, b = *(const float *)right;
  return (a > b) - (a < b);
}

// Prints a line for each build, and says whether all were right.
static bool compare(const Kernel *kernel, Arrays *arrays, int builds, const CUmodule modules[], char *paths[]) {
  CUfunction functions[MAX_BUILDS];
  for (int build = 0; build < builds; build++)
    check(cuModuleGetFunction(&functions[build], modules[build], kernel->name), paths[build]);

  float times[MAX_BUILDS][ROUNDS], ratios[MAX_BUILDS][ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    for (int turn = 0; turn < builds; turn++) {
      int build = (round + turn) % builds; // Each build has its turn at going first.
      times[build][round] = microseconds_per_launch(kernel, functions[build], arrays);
    }
    for (int build = 0; build < builds; build++) ratios[build][round] = times[build][round] / times[0][round];
  }

  uint32_t *expected = result_of(kernel, functions[0], arrays);
  bool all_right = true;
  for (int build = 0; build < builds; build++) {
    size_t wrong = wrong_words(kernel, functions[build], arrays, expected);
    all_right &= wrong == 0;
    int registers;
    CHECK(cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, functions[build]));
    float *time = times[build], *ratio = ratios[build];
    qsort(time, ROUNDS, sizeof *time, by_value);
    qsort(ratio, ROUNDS, sizeof *ratio, by_value);
    printf("%-16s %-14s %9d %9.2f %6.3f %6.3f %6.3f %11zu\n", kernel->name, paths[build], registers, time[ROUNDS / 2],
           ratio[ROUNDS / 2], ratio[ROUNDS / 4], ratio[3 * ROUNDS / 4], wrong);
  }
  CHECK(cuMemFreeHost(expected));
  return all_right;
}

static void open_device(void) {
  CUdevice device;
  CUcontext context;
  char name[256];
  CHECK(cuInit(0));
  CHECK(cuDeviceGet(&device, 0));
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuDeviceGetName(name, sizeof name, device));
  puts(name);
}

int main(int argc, char *argv[]) {
  int builds = argc - 2;
  int n = builds > 0 ? atoi(argv[1]) : 0;
  if (builds > MAX_BUILDS || n < MIN_SIDE || n > MAX_SIDE || n % MIN_SIDE != 0) {
    fprintf(stderr, "usage: harness N PTX...\nN is a multiple of %d up to %d, and there are at most %d files.\n",
            MIN_SIDE, MAX_SIDE, MAX_BUILDS);
    return 2;
  }
  open_device();
  char **paths = argv + 2;
  CUmodule modules[MAX_BUILDS];
  for (int build = 0; build < builds; build++) check(cuModuleLoad(&modules[build], paths[build]), paths[build]);

  size_t words = (size_t)n * n;
  Arrays arrays = {.n = n, .words = words};
  arrays.first = random_floats(words);
  arrays.second = random_floats(words);
  arrays.indices = random_indices(words);
  CHECK(cuMemAlloc(&arrays.out, words * sizeof(uint32_t)));

  const Kernel kernels[] = {
      {"stencil_2d", {n / 32, n / 8}, {32, 8}, words, false},
      {"stencil_3d", {256 / 32, 256 / 8}, {32, 8}, words, false},
      {"upwind", {words / 256, 1}, {256, 1}, words, false},
      {"convolve", {n / 32, n / 8}, {32, 8}, words, false},
      {"matmul", {n / 64, n / 64}, {16, 16}, words, false},
      {"transpose", {n / 32, n / 32}, {32, 8}, words, false},
      {"reduce", {words / 1024, 1}, {256, 1}, words / 1024, false},
      {"relax", {words / 256, 1}, {256, 1}, words, false},
      {"particles", {words / 8 / 256, 1}, {256, 1}, words, false},
      {"gather", {words / 4 / 256, 1}, {256, 1}, words / 4, true},
      {"filter_int", {words / 256, 1}, {256, 1}, words, false},
      {"filter_unsigned", {words / 256, 1}, {256, 1}, words, false},
  };
  printf("%-16s %-14s %9s %9s %6s %13s %11s\n", "kernel", "build", "registers", "time (us)", "ratio", "quartiles",
         "wrong words");
  bool all_right = true;
  for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
    all_right &= compare(&kernels[i], &arrays, builds, modules, paths);
  return all_right ? 0 : 1;
}
