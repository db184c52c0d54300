// check: --cuda 12.9 --arch sm_75,sm_90 --no-compile
// Ways to instantiate a template other than by calling it.
#include <mma.h>
using namespace nvcuda;
#define WAIT asm volatile("griddepcontrol.wait;")

template <class T> __global__ void of_class(T *) { if constexpr (sizeof(T) == 8) WAIT; } // expect: error arch-feature
template <class T> __global__ void of_other(T *) { if constexpr (sizeof(T) == 8) WAIT; }
template <class T> struct Runner {
  void run(T *p);
  template <class U> void run_other(U *p) { of_other<<<1, 1>>>(p); }
};
template <class T> void Runner<T>::run(T *p) { of_class<<<1, 1>>>(p); }
template struct Runner<double>;
void run_float(float *p) { of_other<<<1, 1>>>(p); }

template <class T> struct Tag { using type = T; };
template <class T> __global__ void tagged() { if constexpr (sizeof(T) == 8) WAIT; } // expect: error arch-feature
template <class F> void dispatch(F f) { f(Tag<float>{}); f(Tag<double>{}); }
void run() { dispatch([](auto tag) { tagged<typename decltype(tag)::type><<<1, 1>>>(); }); }

template <class T> struct Tile {
  wmma::fragment<wmma::matrix_a, 16, 16, 16, T, wmma::row_major> a; // expect: error arch-feature
};
__global__ void tiled() { Tile<__nv_bfloat16> tile; }

template <int N> __global__ void __cluster_dims__(N, 1, 1) unused() {} // expect: error arch-feature
