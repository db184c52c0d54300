// check: --cuda 13.3 --arch sm_80 --no-compile
// Which constructors, destructors and operators run. nvcc refuses only the lines with an error.
#include <cuda_runtime.h>
#include <new>
#define HOPPER asm volatile("fence.proxy.async;")

// A copy of a derived object, or of what converts, is not made by the one constructor that is written.
struct Base {
  int n;
  Base() = default;
  __device__ Base(int) { HOPPER; } // expect: warning arch-feature
};
struct Derived : Base {};
struct Source { __device__ operator Base() const { return Base(); } };
struct Wrapper { __device__ Wrapper(const Source &) { HOPPER; } }; // expect: error arch-feature
__global__ void copies(Derived derived, Source source) {
  Base first = derived, second = source, third(derived);
  Wrapper wrapper(source);
}

// To declare a member is not to construct it.
template <class T> struct Reader {
  Reader() { T properties; (void)properties.clockRate; } // expect: warning api-removed
};
struct Elsewhere {
  Reader<cudaDeviceProp> reader;
  Elsewhere();
};

// Nothing destroys what `new` makes, nor its parts.
struct Kept { __device__ ~Kept() { HOPPER; } }; // expect: warning arch-feature
struct Keeper { Kept kept; };
struct Ended { __device__ ~Ended() { HOPPER; } }; // expect: error arch-feature
struct Ender { Ended ended; };
__global__ void allocates(Keeper **out, void *room) {
  out[0] = new Keeper;
  out[1] = new (room) Keeper;
  Ender ender;
}

// A conversion to a pointer brings in the language's own operator.
struct Row {
  float *values;
  __device__ operator float *() const { return values; }
  __device__ float operator[](Source) const { HOPPER; return 0; } // expect: warning arch-feature
};
__global__ void indexes(Row row, float *out) { *out = row[1]; }

// `using` may bring in better functions than the class's own.
struct ByInt { __device__ void operator()(int) const {} };
template <class... Bases> struct Overloaded : Bases... {
  using Bases::operator()...;
  __device__ void operator()(long) const { HOPPER; } // expect: warning arch-feature
};
__global__ void overloaded() { Overloaded<ByInt>()(1); }
