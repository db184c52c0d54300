// check: --cuda 12.9 --arch sm_75 --no-compile
// allow: arch-feature:warning
// Each call means another function than the one with the feature, so all of this builds.
__device__ inline int wait() { asm volatile("griddepcontrol.wait;"); return 1; }
__device__ inline int sum(int x) { int all; asm("redux.sync.add.s32 %0, %1, -1;" : "=r"(all) : "r"(x)); return all; }

struct Base { __device__ Base(int) {} };
struct Count : Base {
  using Base::Base;
  __device__ Count(float) : Base(wait()) {}
  __device__ void operator++() { wait(); }
  __device__ void operator++(int) {}
  __device__ void operator*(float) { wait(); }
  __device__ void operator=(int) { wait(); }
};
__device__ inline void operator*(Count, int) {}
template <class T> __device__ T atomicAdd(T *, T) { return wait(); }
[[noreturn]] __device__ void stop();
__device__ void stop() { __trap(); }

template <int N> __global__ void elsewhere() { wait(); }
extern template __global__ void elsewhere<1>();
void start() { elsewhere<1><<<1, 32>>>(); }

__global__ void rivals(int *out, float *total) {
  Count count(*out), other(1);
  count++;
  count * 2;
  count = other;
  atomicAdd(total, 1.0f);
  int unread = sum(*out);
  unread = noexcept(wait());
  *out = unread;
  stop();
  wait();
}
