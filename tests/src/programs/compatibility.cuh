#ifndef COMPATIBILITY_CUH
#define COMPATIBILITY_CUH
#include <cuda_runtime.h>

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
__device__ inline float2 atomicAdd(float2 *to, float2 value) {
  return make_float2(atomicAdd(&to->x, value.x), atomicAdd(&to->y, value.y));
}
#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
__device__ inline int __reduce_add_sync(unsigned mask, int value) { return value + __shfl_xor_sync(mask, value, 1); }
#endif

#if CUDART_VERSION >= 13000
#define cudaThreadSynchronize cudaDeviceSynchronize
inline cudaError_t cudaMemPrefetchAsync(const void *data, size_t size, int device, cudaStream_t stream) {
  return cudaMemPrefetchAsync(data, size, cudaMemLocation{cudaMemLocationTypeDevice, device}, 0, stream);
}
#endif

#endif
