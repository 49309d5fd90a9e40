// A pipeline of three stages, all in dynamic shared memory. ptxas -v reports none of it.
#include <cuda_pipeline.h>

constexpr int threads = 256;
constexpr int stages = 3;
constexpr int loads = 8;

__global__ void __launch_bounds__(threads) pipeline(float4* out, const float4* in, int tiles) {
  extern __shared__ float4 ring[][loads][threads];
  float sum = 0;
#pragma unroll 1
  for (int tile = 0, stage = 0; tile < tiles; ++tile, stage = stage == stages - 1 ? 0 : stage + 1) {
    for (int i = 0; i < loads; ++i) {
      __pipeline_memcpy_async(&ring[stage][i][threadIdx.x], in++ + threadIdx.x, sizeof(float4));
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    const float4 value = ring[stage][tile % loads][threads - 1 - threadIdx.x];
    sum += value.x + value.y + value.z + value.w;
  }
  out[threadIdx.x].x = sum;
}
