// check: --cuda 12.9 --arch sm_75,sm_90 --no-compile
// A trap is no guard, since nvcc compiles what follows it.
__global__ void wait() {
#if __CUDA_ARCH__ < 900
  __trap();
#endif
  asm volatile("griddepcontrol.wait;"); // expect: error arch-feature
}
