// check: --cuda 12.9 --arch sm_75,sm_90 --no-compile
// A kernel gets to a feature through a functor, a conversion, a constructor and a pointer to a function.
struct Commit {
  __device__ void operator()() const { asm volatile("cp.async.commit_group;"); } // expect: error arch-feature
};
struct Ready {
  __device__ operator int() const { asm volatile("griddepcontrol.wait;"); return 1; } // expect: error arch-feature
};
struct Fence {
  __device__ Fence() { asm volatile("fence.proxy.async;"); } // expect: error arch-feature
};
__device__ void drain(int *) { asm volatile("cp.async.wait_all;"); } // expect: error arch-feature

template <class Work> __global__ void apply(Work work, int *out) {
  work();
  int ready = Ready{};
  Fence fence;
  void (*last)(int *) = drain;
  last(out);
  *out = ready;
}

void start(int *out) { apply<<<1, 32>>>(Commit{}, out); }
