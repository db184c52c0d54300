// check: --cuda 12.4..12.9 --arch sm_60,sm_80 --no-compile
// Some of the toolkit's headers stop the build for an older GPU.
#include <cuda/atomic>
#include <cuda/barrier> // expect: error arch-feature

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700
#include <cuda/pipeline>
#endif
