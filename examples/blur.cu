// Spills on purpose. device.cu has a removed field and a feature that an older GPU lacks.
#include <cuda_runtime.h>

__global__ void __launch_bounds__(1024, 1) blur(float *image, int rounds) {
  float window[80];
#pragma unroll
  for (int i = 0; i < 80; i++) window[i] = image[i * blockDim.x + threadIdx.x];
  for (int round = 0; round < rounds; round++) {
#pragma unroll
    for (int i = 1; i < 79; i++) window[i] = 0.25f * (window[i - 1] + window[i + 1]) + 0.5f * window[i];
  }
#pragma unroll
  for (int i = 0; i < 80; i++) image[i * blockDim.x + threadIdx.x] = window[i];
}

void start(float **image, cudaStream_t stream) {
  cudaMallocAsync(image, 80 * 1024 * sizeof(float), stream);
  blur<<<1, 1024, 0, stream>>>(*image, 8);
}
