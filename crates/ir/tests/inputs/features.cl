typedef float float4 __attribute__((ext_vector_type(4)));
constant float weights[2] = {0.25f, 0.75f};

kernel void blur(global float4 *out, constant half *in, local int *seen, read_only image2d_t image, int count) {
  local float shared[8];
  private int scratch[4] = {1, 2, 3, 4};
  for (int i = 0; i < count; i++) {
    shared[i & 7] = weights[i & 1] + scratch[seen[i] & 3];
    out[i].xz += shared[3] / 3.0f;
  }
  int *generic_pointer = seen;
  *generic_pointer = count;
}
