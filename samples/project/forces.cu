// Called from step.cu, so its shared memory joins that kernel's only at the device link.
__device__ float attraction(float position) {
  __shared__ float neighbours[256];
  neighbours[threadIdx.x] = position;
  __syncthreads();
  return neighbours[(threadIdx.x + 1) % 256] - position;
}
