// Two tiled kernels and a filter, which between them use shared, constant and parameter memory.

constexpr int kTile = 32;

__constant__ float taps[25];

// The extra column keeps a tile's columns out of each other's banks.
__global__ void transpose(float* out, const float* in, int width) {
  __shared__ float tile[kTile][kTile + 1];
  const int x = blockIdx.x * kTile;
  const int y = blockIdx.y * kTile;
  tile[threadIdx.y][threadIdx.x] = in[(y + threadIdx.y) * width + x + threadIdx.x];
  __syncthreads();
  out[(x + threadIdx.y) * width + y + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

template <typename T, int Threads>
__global__ void __launch_bounds__(Threads) sum(T* out, const T* in) {
  __shared__ bool busy[3];
  __shared__ T partial[Threads];
  partial[threadIdx.x] = in[blockIdx.x * Threads + threadIdx.x];
  busy[threadIdx.x % 3] = true;
  for (int step = Threads / 2; step > 0; step /= 2) {
    __syncthreads();
    if (threadIdx.x < step) {
      partial[threadIdx.x] += partial[threadIdx.x + step];
    }
  }
  out[blockIdx.x] = busy[blockIdx.x % 3] ? partial[0] : T{};
}

template __global__ void sum<float, 128>(float*, const float*);
template __global__ void sum<double, 256>(double*, const double*);

__global__ void blur(float* out, const float* in, int width) {
  __shared__ float apron[1000];
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  apron[threadIdx.x] = at < width ? in[at] : 0.0F;
  __syncthreads();
  float total = 0;
#pragma unroll 1
  for (int i = 0; i < 25; ++i) {
    total += taps[i] * apron[threadIdx.x + i];
  }
  out[at] = total;
}
