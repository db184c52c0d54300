// check: --cuda 13.3 --arch sm_80 --no-compile
// nvcc refuses only the lines with an error. It strikes the other templates off, as their declarations are ill formed.
#include <cuda_runtime.h>
#include <type_traits>

template <class Place>
auto advise(void *p, Place place, int) -> decltype(cudaMemAdvise(p, 1, cudaMemAdviseSetReadMostly, place)) { // expect: warning api-changed
  return cudaMemAdvise(p, 1, cudaMemAdviseSetReadMostly, place); // expect: warning api-changed
}
template <class Place> cudaError_t advise(void *, Place, long) { return cudaSuccess; }
void advise_device(void *p, int device) { advise(p, device, 0); }

template <class...> using Void = void;
template <class P> using WithRate = Void<decltype(P::clockRate)>;
template <class P, class = void> struct HasRate : std::false_type {};
template <class P> struct HasRate<P, WithRate<P>> : std::true_type {};
template <class P, class = void> struct HasRateToo : std::false_type {};
template <class P> struct HasRateToo<P, WithRate<P>> : std::true_type {};
template <class P> int rate(P properties) {
  if constexpr (HasRate<P>::value) return properties.clockRate; // expect: warning api-removed
  if constexpr (HasRateToo<P>::value) return properties.clockRate; // expect: warning api-removed
  return 0;
}
int rate_of(cudaDeviceProp properties) { return rate(properties); }

struct Plain {};
struct Tagged { using Tag = int; };
template <class> struct Ignore { using type = void; };

template <class T, class = void> struct Absent { static __device__ void run() {} };
template <class T> struct Absent<T, typename Ignore<typename T::Tag>::type> {
  static __device__ void run() { asm volatile("fence.proxy.async;"); } // expect: warning arch-feature
};
template <class T, class = void> struct Present { static __device__ void run() {} };
template <class T> struct Present<T, typename Ignore<typename T::Tag>::type> {
  static __device__ void run() { asm volatile("fence.proxy.async;"); } // expect: error arch-feature
};
template <class T, class = void> struct Referable { static __device__ void run() {} };
template <class T> struct Referable<T, Void<T &>> {
  static __device__ void run() { asm volatile("fence.proxy.async;"); } // expect: warning arch-feature
};

template <class T> __device__ std::enable_if_t<(T::is_fast, true)> step(T, int) {
  asm volatile("fence.proxy.async;"); // expect: warning arch-feature
}
template <class T> __device__ void step(T, long) {}

__global__ void kernel() {
  Absent<Plain>::run();
  Present<Tagged>::run();
  Referable<void>::run();
  step(Plain(), 0);
}
