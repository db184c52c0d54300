// check: --cuda 12.9 --arch sm_75,sm_90 --no-compile
// What a caller has tested holds in its callees, and what a callee has checked holds after the call.
#define WAIT asm volatile("griddepcontrol.wait;")

__device__ void wait_if(bool waits) { if (waits) WAIT; }
__global__ void guarded(bool waits) {
#if __CUDA_ARCH__ < 900
  if (waits) return;
#endif
  wait_if(waits);
}

__device__ void stage(int stages) { if (stages > 1) WAIT; }
template <int Most> __global__ void bounded(int stages) { if (stages > Most) return; stage(stages); }
void run() { bounded<1><<<1, 1>>>(1); }

__global__ void in_lambda(bool waits) { if (!waits) [&] { if (waits) WAIT; }(); }

__device__ void die() { __trap(); __builtin_unreachable(); }
__device__ void need_hopper() {
#if __CUDA_ARCH__ < 900
  die();
#endif
}
__global__ void after_helper() { need_hopper(); WAIT; }

template <class Bias> __global__ void with_bias(Bias bias) { if (bias != nullptr) WAIT; }
void run_without() { with_bias<<<1, 1>>>(nullptr); }

__global__ void plain() {}
template <int N> void check() { if (N > 1024) throw 1; }
template <int N> void checked() { check<N>(); plain<<<1, N>>>(); }
template <int N> void asked(const cudaDeviceProp &gpu) {
  if (N > gpu.maxThreadsPerBlock) return;
  plain<<<1, N>>>(); // expect: warning launch-invalid
}
void run_large(const cudaDeviceProp &gpu) { asked<2048>(gpu); checked<2048>(); }

__device__ void wait_too(bool waits) { if (waits) WAIT; } // expect: error arch-feature
__global__ void guarded_once(bool waits) {
  if (!waits) wait_too(waits);
  wait_too(waits);
}

// nvcc keeps this loop, although it cannot run.
template <int Rest> __global__ void tail() { for (int i = threadIdx.x; i < Rest; i++) WAIT; } // expect: warning arch-feature
void run_tail() { tail<0><<<1, 32>>>(); }
