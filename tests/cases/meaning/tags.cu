// check: --cuda 11.8..12.9 --arch sm_80 --no-compile
// `struct Tag *` declares the tag itself, so it compiles with a toolkit that lacks it.
#include <cuda.h>

void take(struct CUgreenCtx_st *context);
CUgreenCtx_st *current;

struct CUdevResource_st *listed; // expect: warning api-unavailable
struct CUdevResource_st whole; // expect: error api-unavailable
