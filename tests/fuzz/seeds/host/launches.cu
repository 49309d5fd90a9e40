// Each way to launch, among a jump table, a handler and a wrapper.
static __global__ void first(int) {}
static __global__ void second(int) {}

int choose();

template <typename Kernel> void launch(Kernel kernel, int bytes) {
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  kernel<<<1, dim3(8, 4), bytes>>>(0);
}

void run() {
  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config = {dim3(2), dim3(64), 512, nullptr, &cluster, 1};
  try {
    switch (choose()) {
    case 0:
      first<<<1, 32, 1024>>>(choose());
      break;
    case 1:
      launch(second, 65536);
      break;
    case 2:
      cudaLaunchKernelEx(&config, second, 0);
      break;
    case 3:
      choose();
    case 4:
      cudaLaunchKernel((void*)first, 1, 96, nullptr, 0, nullptr);
    }
  } catch (int bytes) {
    first<<<1, 1, bytes>>>(0);
  }
}
