// A whole program. ptxas -v reports no shared memory for it, and its launch asks for 32 KiB.

static __global__ void mirror(float* values, int count) {
  extern __shared__ float copy[];
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    copy[i] = values[i];
  }
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    values[i] = copy[count - 1 - i];
  }
}

int main() {
  constexpr int count = 8192;
  float* values = nullptr;
  if (cudaMalloc(&values, count * sizeof(float)) != cudaSuccess) {
    return 1;
  }
  mirror<<<1, 256, 32 * 1024>>>(values, count);
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
