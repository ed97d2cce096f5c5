// Ordinary kernels for timing memopt on NVPTX. `harness.c` has the commands, and the shape of each launch.
// Each kernel fills `out` from one or two inputs of n * n words, where n is a multiple of 256.

// Clang's own header is enough, so that no CUDA toolkit is needed to make the IR.
#include <__clang_cuda_builtin_vars.h>

#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE static __attribute__((device))
#define SHARED __attribute__((shared))

DEVICE int column() { return blockIdx.x * blockDim.x + threadIdx.x; }
DEVICE int row() { return blockIdx.y * blockDim.y + threadIdx.y; }

KERNEL stencil_2d(float *out, const float *in, const float *, int n) {
  int x = column(), y = row();
  if (x == 0 || y == 0 || x == n - 1 || y == n - 1) {
    out[y * n + x] = in[y * n + x];
    return;
  }
  float around = in[y * n + x - 1] + in[y * n + x + 1] + in[(y - 1) * n + x] + in[(y + 1) * n + x];
  out[y * n + x] = 0.5f * in[y * n + x] + 0.125f * around;
}

// Each thread walks through a stack of square planes, whose side is known when compiling.
KERNEL stencil_3d(float *__restrict__ out, const float *__restrict__ in, const float *, int n) {
  const int side = 256, plane = side * side;
  int x = column(), y = row(), depth = n * n / plane;
  bool is_edge = x == 0 || y == 0 || x == side - 1 || y == side - 1;
  for (int z = 0; z < depth; z++) {
    int i = z * plane + y * side + x;
    if (is_edge || z == 0 || z == depth - 1)
      out[i] = in[i];
    else
      out[i] = in[i - 1] + in[i + 1] + in[i - side] + in[i + side] + in[i - plane] + in[i + plane] - 6 * in[i];
  }
}

// The sign of the velocity chooses the neighbours.
KERNEL upwind(float *out, const float *in, const float *velocity, int n) {
  int i = column();
  if (i < 2 || i >= n * n - 2) {
    out[i] = in[i];
    return;
  }
  float v = velocity[i], near, far;
  if (v > 0) {
    near = in[i - 1];
    far = in[i - 2];
  } else {
    near = in[i + 1];
    far = in[i + 2];
  }
  out[i] = in[i] - __builtin_fabsf(v) * (1.5f * in[i] - 2 * near + 0.5f * far);
}

KERNEL convolve(float *out, const float *in, const float *weights, int n) {
  const int radius = 2, width = 2 * radius + 1;
  int x = column(), y = row();
  float sum = 0;
  if (x >= radius && y >= radius && x < n - radius && y < n - radius)
    for (int dy = -radius; dy <= radius; dy++)
      for (int dx = -radius; dx <= radius; dx++)
        sum += in[(y + dy) * n + x + dx] * weights[(dy + radius) * width + dx + radius];
  out[y * n + x] = sum;
}

// A block of 16 by 16 threads computes a tile of 64 by 64, and each thread a patch of 4 by 4.
KERNEL matmul(float *out, const float *a, const float *b, int n) {
  const int threads = 16, patch = 4, tile = threads * patch;
  SHARED float a_tile[tile][threads], b_tile[threads][tile];
  int tx = threadIdx.x, ty = threadIdx.y, left = blockIdx.x * tile, top = blockIdx.y * tile;
  float sum[patch][patch] = {};
  for (int start = 0; start < n; start += threads) {
    for (int i = 0; i < patch; i++) {
      a_tile[ty + i * threads][tx] = a[(top + ty + i * threads) * n + start + tx];
      b_tile[ty][tx + i * threads] = b[(start + ty) * n + left + tx + i * threads];
    }
    __syncthreads();
    for (int k = 0; k < threads; k++)
      for (int i = 0; i < patch; i++)
        for (int j = 0; j < patch; j++) sum[i][j] += a_tile[ty + i * threads][k] * b_tile[k][tx + j * threads];
    __syncthreads();
  }
  for (int i = 0; i < patch; i++)
    for (int j = 0; j < patch; j++) out[(top + ty + i * threads) * n + left + tx + j * threads] = sum[i][j];
}

KERNEL transpose(float *out, const float *in, const float *, int n) {
  const int side = 32, rows = 8;
  SHARED float tile[side][side + 1]; // The extra column avoids bank conflicts.
  int tx = threadIdx.x, ty = threadIdx.y, left = blockIdx.x * side, top = blockIdx.y * side;
  for (int j = 0; j < side; j += rows) tile[ty + j][tx] = in[(top + ty + j) * n + left + tx];
  __syncthreads();
  for (int j = 0; j < side; j += rows) out[(left + ty + j) * n + top + tx] = tile[tx][ty + j];
}

// A block of 256 threads sums 1,024 elements.
KERNEL reduce(float *out, const float *in, const float *, int) {
  const unsigned threads = 256;
  SHARED float partial[threads];
  unsigned t = threadIdx.x, i = blockIdx.x * 4 * threads + t;
  partial[t] = in[i] + in[i + threads] + in[i + 2 * threads] + in[i + 3 * threads];
  __syncthreads();
  for (unsigned stride = threads / 2; stride > 0; stride /= 2) {
    if (t < stride) partial[t] += partial[t + stride];
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = partial[0];
}

// Smooths a block's 256 elements between two buffers with zeros at their ends. The pointers change roles at each step,
// so their constant offsets are behind the loop's phis.
KERNEL relax(float *out, const float *in, const float *, int n) {
  const int threads = 256;
  SHARED float even[threads + 2], odd[threads + 2];
  int t = threadIdx.x, steps = n / threads;
  float *from = &even[t + 1], *to = &odd[t + 1];
  if (t == 0) even[0] = odd[0] = even[threads + 1] = odd[threads + 1] = 0;
  *from = in[column()];
  __syncthreads();
  for (int step = 0; step < steps; step++) {
    *to = 0.5f * from[0] + 0.25f * (from[-1] + from[1]);
    float *written = to;
    to = from;
    from = written;
    __syncthreads();
  }
  out[column()] = *from;
}

struct Particle {
  float position[3], mass, velocity[3], charge;
};

// Particles in a chain, each joined to its neighbours by springs.
KERNEL particles(Particle *out, const Particle *in, const float *, int n) {
  const float step = 0.01f;
  int i = column(), count = n * n / (sizeof(Particle) / sizeof(float));
  Particle p = in[i];
  for (int axis = 0; axis < 3; axis++) {
    float force = 0;
    if (i > 0) force += in[i - 1].position[axis] - p.position[axis];
    if (i < count - 1) force += in[i + 1].position[axis] - p.position[axis];
    p.velocity[axis] += step * force * p.charge;
    p.position[axis] += step * p.velocity[axis];
  }
  out[i] = p;
}

// Each thread interpolates in a table at four places that an array of indices gives.
KERNEL gather(float *out, const float *table, const int *places, int) {
  int i = column();
  float sum = 0;
  for (int k = 0; k < 4; k++) {
    int place = places[4 * i + k];
    sum += 0.75f * table[place] + 0.25f * table[place + 1];
  }
  out[i] = sum;
}

// An unrolled filter. An unsigned index may wrap, so its constants cannot be moved out of the address.
template <typename Index> DEVICE void filter(float *out, const float *in, const float *weights, Index count) {
  const Index taps = 16;
  Index i = column();
  float sum = 0;
  if (i < count - taps) {
#pragma unroll
    for (Index k = 0; k < taps; k++) sum += weights[k] * in[i + k];
  }
  out[i] = sum;
}

KERNEL filter_int(float *out, const float *in, const float *weights, int n) { filter<int>(out, in, weights, n * n); }

KERNEL filter_unsigned(float *out, const float *in, const float *weights, int n) {
  filter<unsigned>(out, in, weights, n * n);
}
