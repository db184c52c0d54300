// check: --cuda 13.3 --arch sm_80 --no-compile
// The project supplies what CUDA 13 has removed. With -std=c++20, nvcc refuses only the lines with an error.
#include <cstdlib>
#include <cuda_runtime.h>
#include <optional>
#include <utility>

struct Rates { int clockRate; };
struct WithBase : cudaDeviceProp, Rates {};
struct WithUnion : cudaDeviceProp { union { int clockRate; float unused; }; };
int rates(WithBase one, WithUnion other) { return one.clockRate + other.clockRate; }

enum { computeMode = 1 };
struct Plain : cudaDeviceProp {
  int mode() { return computeMode; }
  int rate() { return memoryClockRate; } // expect: error api-removed
};

namespace inner { cudaError_t cudaThreadSynchronize(); }
namespace outer { using namespace inner; }
enum class Attribute { cudaDevAttrMaxTimelineSemaphoreInteropSupported };
int opened() {
  using namespace outer;
  using enum Attribute;
  return cudaThreadSynchronize() + int(cudaDevAttrMaxTimelineSemaphoreInteropSupported);
}

void prefetch(void *p, char **arguments) { cudaMemPrefetchAsync(p, 4, atoi(arguments[1]), 0); } // expect: error api-changed
int held(std::optional<cudaDeviceProp> one) { return one.value_or(cudaDeviceProp()).clockRate; } // expect: error api-removed
using Rate = decltype(std::declval<cudaDeviceProp>().clockRate); // expect: error api-removed
struct Place { void *start; int device; };
void bound(Place place) {
  auto [start, device] = place;
  cudaMemPrefetchAsync(start, 4, device, 0); // expect: error api-changed
}
