#include <cuda_runtime.h>

__global__ void total(int *values) {
  *values = __reduce_add_sync(~0u, values[threadIdx.x]);
}

int clock_rate(int device) {
  cudaDeviceProp properties;
  cudaGetDeviceProperties(&properties, device);
  cudaThreadSynchronize();
  return properties.clockRate;
}
