// Kernels that are short of registers or use the stack, for `tune`, `sass` and `explain`.

#ifndef BOUNDS
#define BOUNDS
#endif

__device__ __forceinline__ float blend(float a, float b) { return a * b + 0.5F; }

// Every value is live across the loop.
template <int Count> __device__ __forceinline__ void churn(float* data, int rounds) {
  float held[Count];
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    held[i] = data[i * blockDim.x + threadIdx.x];
  }
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      held[i] = blend(held[i], held[(i + 7) % Count]);
    }
  }
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    data[i * blockDim.x + threadIdx.x] = held[i];
  }
}

// Its bounds leave 32 registers a thread, so it spills.
extern "C" __global__ void __launch_bounds__(256, 8) squeezed(float* data, int rounds) {
  churn<32>(data, rounds);
}

// Without bounds, ptxas takes more registers than it needs.
extern "C" __global__ void BOUNDS roomy(float* out, const float* __restrict__ a,
                                        const float* __restrict__ b, int n) {
  constexpr int kSide = 4;
  float sums[kSide][kSide] = {};
  for (int k = 0; k < n; ++k) {
    for (int i = 0; i < kSide; ++i) {
      for (int j = 0; j < kSide; ++j) {
        sums[i][j] += a[(threadIdx.x * kSide + i) * n + k] * b[k * n + blockIdx.x * kSide + j];
      }
    }
  }
  for (int i = 0; i < kSide; ++i) {
    for (int j = 0; j < kSide; ++j) {
      out[(threadIdx.x * kSide + i) * n + blockIdx.x * kSide + j] = sums[i][j];
    }
  }
}

// Double-precision sincos calls the math library's slow path.
extern "C" __global__ void rotate(double* angles) {
  sincos(angles[threadIdx.x], &angles[threadIdx.x], &angles[threadIdx.x + blockDim.x]);
}
