// check: --cuda 13.3 --arch sm_80 --no-compile
// With -std=c++20, nvcc refuses only the lines with an error. For the others it chooses another declaration.
#include <concepts>
#include <cuda_runtime.h>
#include <type_traits>
#define HOPPER asm volatile("fence.proxy.async;")

// Specializations with a qualified name.
namespace traits {
template <class T> struct Fast : std::true_type {};
template <class T> constexpr bool is_fast = true;
}
template <> struct traits::Fast<float> : std::false_type {};
template <> constexpr bool traits::is_fast<float> = false;
template <class T> __device__ void by_class() { if constexpr (traits::Fast<T>::value) HOPPER; }
template <class T> __device__ void by_primary() { if constexpr (traits::Fast<T>::value) HOPPER; } // expect: error arch-feature
template <class T> __device__ void by_variable() { if constexpr (traits::is_fast<T>) HOPPER; } // expect: warning arch-feature
template <class T> struct Outer {
  struct Inner { static __device__ void run() { HOPPER; } }; // expect: warning arch-feature
  template <int N> static __device__ void run() { HOPPER; } // expect: warning arch-feature
};
template <> struct Outer<float>::Inner { static __device__ void run() {} };
template <> template <int N> __device__ void Outer<float>::run() {}
__global__ void specialized() {
  by_class<float>();
  by_primary<int>();
  by_variable<float>();
  Outer<float>::Inner::run();
  Outer<float>::run<1>();
}

// Another file instantiates the first, and this one the second.
template <class T> __global__ void elsewhere() { HOPPER; } // expect: warning arch-feature
template <class T> struct Remote { void launch(); };
template <class T> void Remote<T>::launch() { elsewhere<T><<<1, 1>>>(); }
extern template struct Remote<int>;
void launch_remote() { Remote<int>().launch(); }
template <class T> __global__ void here() { HOPPER; } // expect: error arch-feature
template <class T> struct Local { void launch(); };
template <class T> void Local<T>::launch() { here<T><<<1, 1>>>(); }
extern template struct Local<int>;
template struct Local<int>;

// Concepts, and `auto` parameters.
__device__ void by_kind(std::integral auto *) { HOPPER; } // expect: warning arch-feature
__device__ void by_kind(std::floating_point auto *) {}
__global__ void never_named(auto) { HOPPER; } // expect: warning arch-feature
template <class T> struct Kind { static __device__ void run() {} };
template <std::integral T> struct Kind<T> { static __device__ void run() { HOPPER; } }; // expect: warning arch-feature
template <int Arch> struct Guard {
  __device__ ~Guard() requires(Arch >= 900) { HOPPER; } // expect: warning arch-feature
  ~Guard() = default;
};
template <auto Value> struct Flag { static __device__ void run() {} };
template <> struct Flag<true> { static __device__ void run() { HOPPER; } }; // expect: warning arch-feature
__global__ void constrained(float *p) {
  by_kind(p);
  Kind<float>::run();
  Guard<800> guard;
  Flag<1>::run();
}
int rate_of(const auto &properties) { return properties.clockRate; } // expect: error api-removed
int rate(cudaDeviceProp properties) { return rate_of(properties); }

// Functions that the arguments' types bring in.
template <class T> struct Box {};
template <class T> __device__ void boxed(T) { HOPPER; } // expect: warning arch-feature
template <class T> __device__ void borrowed(T) { HOPPER; } // expect: warning arch-feature
__device__ void inherited(...) { HOPPER; } // expect: warning arch-feature
namespace other { template <class T> __device__ void borrowed(T *) {} }
namespace library {
struct Base {};
__device__ void boxed(Box<Base>) {}
__device__ void inherited(Base) {}
using other::borrowed;
}
struct Derived : library::Base {};
__global__ void associated(library::Base *base) {
  boxed(Box<library::Base>());
  borrowed(base);
  inherited(Derived());
}

// A cast picks the overload, and a derived class hides a virtual base's method.
inline __device__ void cast(int) { HOPPER; } // expect: warning arch-feature
inline __device__ void cast(float) {}
struct Top { __device__ void run() { HOPPER; } }; // expect: warning arch-feature
struct Left : virtual Top {};
struct Right : virtual Top { __device__ void run() {} };
struct Bottom : Left, Right {};
__global__ void picked() {
  static_cast<void (*)(float)>(cast)(1);
  Bottom bottom;
  bottom.run();
}
