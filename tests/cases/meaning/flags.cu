// check: --cuda 12.9 --arch sm_75,sm_90 --no-compile
// A local decides whether the compiler keeps a branch.
__global__ void never(int *in) {
  bool is_wanted = true;
  bool &alias = is_wanted;
  alias = false;
  if (is_wanted) asm volatile("griddepcontrol.wait;");
}

__global__ void sometimes(int *in) {
  bool is_wanted = false;
  if (in[0] > 3) return;
  if (in[1] > 3) is_wanted = true;
  if (is_wanted) asm volatile("griddepcontrol.wait;"); // expect: error arch-feature
}

// The compiler knows that the mask clears this bit for sm_75.
__global__ void masked(int *in, int wishes) {
#if __CUDA_ARCH__ >= 900
  wishes &= 3;
#else
  wishes &= 1;
#endif
  if (wishes & 2) asm volatile("griddepcontrol.wait;"); // expect: warning arch-feature
}
