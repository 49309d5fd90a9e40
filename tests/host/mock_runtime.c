// Stands in for the CUDA runtime, and prints each launch and opt-in instead of making it. It also
// holds the functions that a generated program calls in order to hide a value from the reader.

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  unsigned x, y, z;
} Extents;

typedef struct {
  int id;
  _Alignas(8) Extents cluster;
  char rest[52];
} Attribute;

typedef struct {
  Extents grid, block;
  size_t bytes;
  void* stream;
  const Attribute* attributes;
  unsigned attribute_count;
} Launch;

enum { cluster_attribute = 4, opt_in_attribute = 8, most_kernels = 1024, most_pending = 64 };

static struct {
  const void* stub;
  const char* name;
} kernels[most_kernels];
static int kernel_count;

// A ring, since an exception between a push and its pop leaves an entry behind.
static Launch pending[most_pending];
static unsigned pending_count;

static const char* name_of(const void* stub) {
  for (int i = 0; i < kernel_count; ++i) {
    if (kernels[i].stub == stub) {
      return kernels[i].name;
    }
  }
  abort();
}

static int record(const void* stub, Extents block, size_t bytes, unsigned cluster) {
  printf("launch %s %u %u %u %zu %u\n", name_of(stub), block.x, block.y, block.z, bytes, cluster);
  return 0;
}

void** __cudaRegisterFatBinary(void* wrapper) { return wrapper; }
void __cudaRegisterFatBinaryEnd(void** module) {}
void __cudaUnregisterFatBinary(void** module) {}
char __cudaInitModule(void** module) { return 1; }

void __cudaRegisterFunction(void** module, const void* stub, char* entry, const char* name) {
  kernels[kernel_count].stub = stub;
  kernels[kernel_count++].name = name;
}

int __cudaGetKernel(const void** handle, const void* stub) {
  *handle = stub;
  return 0;
}

int __cudaPushCallConfiguration(Extents grid, Extents block, size_t bytes, void* stream) {
  pending[pending_count++ % most_pending] = (Launch){grid, block, bytes, stream};
  return 0;
}

int __cudaPopCallConfiguration(Extents* grid, Extents* block, size_t* bytes, void** stream) {
  const Launch launch = pending[--pending_count % most_pending];
  *grid = launch.grid;
  *block = launch.block;
  *bytes = launch.bytes;
  *stream = launch.stream;
  return 0;
}

int cudaLaunchKernel(const void* stub, Extents grid, Extents block, void** arguments, size_t bytes,
                     void* stream) {
  return record(stub, block, bytes, 0);
}

int cudaLaunchKernelExC(const Launch* launch, const void* stub, void** arguments) {
  unsigned blocks = 0;
  for (unsigned i = 0; i < launch->attribute_count; ++i) {
    const Attribute* attribute = &launch->attributes[i];
    if (attribute->id == cluster_attribute) {
      blocks = attribute->cluster.x * attribute->cluster.y * attribute->cluster.z;
    }
  }
  return record(stub, launch->block, launch->bytes, blocks);
}

#define SAME_AS(original, name) __typeof__(original) name __attribute__((alias(#original)))
SAME_AS(cudaLaunchKernel, cudaLaunchKernel_ptsz);
SAME_AS(cudaLaunchKernel, __cudaLaunchKernel);
SAME_AS(cudaLaunchKernel, __cudaLaunchKernel_ptsz);
SAME_AS(cudaLaunchKernel, cudaLaunchCooperativeKernel);
SAME_AS(cudaLaunchKernel, cudaLaunchCooperativeKernel_ptsz);
SAME_AS(cudaLaunchKernelExC, cudaLaunchKernelExC_ptsz);

int cudaFuncSetAttribute(const void* stub, int attribute, int value) {
  if (attribute == opt_in_attribute) {
    printf("opt_in %s %d\n", name_of(stub), value);
  }
  return 0;
}

int choose(int count) { return rand() % count; }

int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks) {
  *blocks = 1 + choose(8);
  return 0;
}

// Changes the number that lies `distance` places from the one that it is given.
void change_near(int* number, int distance) { number[distance] = 1 + choose(8); }

static int* remembered;
void remember(int* number) { remembered = number; }

void change_remembered(void) {
  if (remembered != NULL) {
    change_near(remembered, 0);
  }
}

void launch_elsewhere(const void* stub) { record(stub, (Extents){7, 1, 1}, 777, 0); }
void launch_from(const void* const* stub) { launch_elsewhere(*stub); }

void launch_seventh(long a, long b, long c, long d, long e, long f, const void* stub) {
  launch_elsewhere(stub);
}
