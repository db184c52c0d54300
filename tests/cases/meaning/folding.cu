// check: --cuda 12.9 --arch sm_75,sm_90 --no-compile
// nvcc builds all of this for sm_75, since it folds each condition or picks the other overload.
#include <initializer_list>
#define WAIT asm volatile("griddepcontrol.wait;")

enum { Four = 4 };
struct Options { unsigned bit : 1; int sizes[2]; };

__global__ void assumed(int n) { __builtin_assume(n == 32); if (n > 64) WAIT; } // expect: warning arch-feature
__global__ void unsigned_enum() { if (Four - 8 < sizeof(int)) WAIT; } // expect: warning arch-feature
__global__ void bit_field(Options options) { if (options.bit == 2) WAIT; } // expect: warning arch-feature
__global__ void array(Options options) { if (!options.sizes) WAIT; } // expect: warning arch-feature
__global__ void square(int n) { if (n * n < 0) WAIT; } // expect: warning arch-feature
__global__ void even(int n) { if (n * 2 == 1) WAIT; } // expect: warning arch-feature
__global__ void fraction(int n) { if (n == 0.5f) WAIT; } // expect: warning arch-feature
__global__ void offset(int *p) { if (p + 1 == nullptr) WAIT; } // expect: warning arch-feature
__global__ void above(unsigned i) { if (i < threadIdx.x && !threadIdx.x) WAIT; }
__global__ void left(bool b) { do { if (b) return; else break; } while (1); if (b) WAIT; } // expect: warning arch-feature

struct Empty {};
__device__ void forward(const Empty &) { WAIT; } // expect: warning arch-feature
template <class T> __device__ void forward(T &&) {}
__device__ void bind(float &) { WAIT; } // expect: warning arch-feature
template <class T> __device__ void bind(const T &) {}
struct Made {
  __device__ explicit Made(int) { WAIT; } // expect: warning arch-feature
  __device__ Made(long) {}
};
struct Listed {
  __device__ Listed(int, int) { WAIT; } // expect: warning arch-feature
  __device__ Listed(std::initializer_list<int>) {}
};
__global__ void overloads() { Empty empty; forward(empty); bind(1.f); Made made = 1; Listed listed{1, 2}; }
