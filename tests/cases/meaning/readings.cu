// check: --cuda 13.3 --arch sm_80 --no-compile
// Code whose shape alone does not tell what it is. nvcc refuses only the lines with an error.
#include <cuda_runtime.h>
#define HOPPER asm volatile("fence.proxy.async;")

// Comparisons that look like the arguments of a template.
constexpr int most = 4096;
struct Sizes { int n; };
__global__ void empty() {}
void launch(void *p, int n, int m, Sizes sizes, cudaMemLocation at, unsigned flags, cudaStream_t stream) {
  empty<<<n < 65535 ? n : 65535, m >> 1, 0, 0>>>();
  empty<<<n < m ? n : m, 256, m >> 1, 0>>>();
  empty<<<most < m ? most : m, most >> 2, 2048>>>();
  empty<<<sizes.n < m ? n : m, m >> 1, 2048>>>();
  empty<<<1, dim3(n < m ? n : m, m >> 1, 128)>>>();
  empty<<<n < m ? n : m, 2048>>>(); // expect: error launch-invalid
  cudaMemPrefetchAsync(p, n < m ? n : m, at, flags >> 1);
  cudaMemPrefetchAsync(p, n < m ? n : m, 0, stream); // expect: error api-changed
}
__device__ void by_count(int) { HOPPER; } // expect: warning arch-feature
__device__ void by_count(int, int) {}
__device__ int never() { HOPPER; return 1; } // expect: warning arch-feature
__global__ void compares(int a, int b, int *out) {
  by_count(a < b, b >> 1);
  by_count(threadIdx.x < b, b >> 1);
  by_count(warpSize < b, b >> 1);
  *out = a < b && false && b > (never());
}

// Declarations that look like calls.
__device__ void plain() {}
__device__ void hidden() { HOPPER; } // expect: warning arch-feature
__global__ void hides() {
  void (*hidden)() = plain;
  hidden();
}
constexpr int threads = 2048;
using Count = int;
void in_parentheses() {
  { int(threads) = 32; empty<<<1, threads>>>(); }
  { Count(threads) = 32; empty<<<1, threads>>>(); }
  empty<<<1, threads>>>(); // expect: error launch-invalid
}
namespace inner {
__device__ void (*hidden)() = plain;
__global__ void hides() { hidden(); }
}

// A static member's initializer is in its class.
cudaDeviceProp properties;
struct Own { int clockRate; };
struct Holder {
  static Own properties;
  static int rate;
};
int Holder::rate = properties.clockRate;

// What a macro declares has an order too.
#define TWO \
  __device__ void ordered(long) {} \
  __global__ void between() { ordered(1); } \
  __device__ void ordered(int) { HOPPER; }
TWO // expect: warning arch-feature
