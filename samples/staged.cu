// A kernel whose shared memory is sized at launch: try --dynamic-smem 96K --arch t4,a100.

extern "C" __global__ void reverse(float* data, int count) {
  __shared__ int last;
  extern __shared__ float stage[];
  last = count - 1;
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    stage[i] = data[i];
  }
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    data[i] = stage[last - i];
  }
}
