__device__ float attraction(float position);
void count_bins(unsigned* bins, const float* values);

__global__ void step(float* positions, float time) {
  __shared__ float moved[128];
  moved[threadIdx.x % 128] = attraction(positions[threadIdx.x]) * time;
  __syncthreads();
  positions[threadIdx.x] += moved[(threadIdx.x + 5) % 128];
}

int main() {
  float* positions = nullptr;
  unsigned* bins = nullptr;
  if (cudaMalloc(&positions, 1024) != cudaSuccess || cudaMalloc(&bins, 1024) != cudaSuccess) {
    return 1;
  }
  step<<<1, 256>>>(positions, 0.1F);
  count_bins(bins, positions);
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
