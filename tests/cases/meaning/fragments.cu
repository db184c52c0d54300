// check: --cuda 12.9 --arch sm_75,sm_80 --no-compile
// For sm_75, nvcc refuses the lines with an error and no others: only an object needs a fragment's definition.
#include <mma.h>
using namespace nvcuda;

template <class T> using Factor = wmma::fragment<wmma::matrix_a, 16, 16, 16, T, wmma::row_major>;
using Brain = Factor<__nv_bfloat16>;
typedef wmma::fragment<wmma::accumulator, 8, 8, 4, double> Sum;
using Tensor = wmma::fragment<wmma::matrix_a, 16, 16, 8, wmma::precision::tf32, wmma::row_major>; // expect: error arch-feature

__global__ void guarded() {
  using Local = wmma::fragment<wmma::accumulator, 16, 16, 8, float>;
#if __CUDA_ARCH__ >= 800
  Brain brain;
  Local local;
#endif
  Factor<half> plain;
}

__device__ void by_reference(Brain &brain); // expect: warning arch-feature
__device__ void only_declared(Sum sum); // expect: warning arch-feature
extern __device__ Sum elsewhere; // expect: warning arch-feature

__global__ void object() { Brain brain[2]; } // expect: error arch-feature
__global__ void member(int *out) { *out = Sum::num_elements; } // expect: error arch-feature
__global__ void size(int *out) { *out = sizeof(Sum); } // expect: error arch-feature
struct Holder { Sum sum; }; // expect: error arch-feature

// None of these makes an object.
template <class Unused = Brain> struct Defaulted { int count; }; // expect: warning arch-feature
__global__ void defaulted(int *out) { Defaulted<> one{1}; *out = one.count; }
__device__ void decayed(Brain row[4]) {} // expect: warning arch-feature
typedef Brain Pair[2];
__device__ void decayed_alias(Pair pair) {} // expect: warning arch-feature
__global__ void to_array() { Brain (*rows)[2] = nullptr; } // expect: warning arch-feature
struct View { Brain (&row)[2]; }; // expect: warning arch-feature

template <class Element> __global__ void of_any() {}
void launch() { of_any<wmma::precision::tf32><<<1, 32>>>(); } // expect: error arch-feature
__global__ void rounded(float *x) { *x = wmma::__float_to_tf32(*x); } // expect: error arch-feature
__global__ void operation(int *out) { *out = wmma::experimental::bmmaBitOpAND; } // expect: error arch-feature
