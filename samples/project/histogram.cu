__constant__ float edges[2];

__global__ void histogram(unsigned* bins, const float* values) {
  __shared__ unsigned counts[256];
  counts[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&counts[static_cast<unsigned>((values[threadIdx.x] - edges[0]) * edges[1]) % 256], 1);
  __syncthreads();
  bins[threadIdx.x] = counts[threadIdx.x];
}

void count_bins(unsigned* bins, const float* values) { histogram<<<1, 256>>>(bins, values); }
