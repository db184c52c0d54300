// check: --cuda 12.9..13.3 --arch sm_75 --no-compile
// What a project adds to CCCL's namespaces, and an alias that differs by release.
#include <cub/util_ptx.cuh>
#include <thrust/functional.h>
#include <thrust/version.h>

#if THRUST_VERSION >= 300000
#include <cuda/std/tuple>
namespace tuples = cuda::std;
THRUST_NAMESPACE_BEGIN
template <class Argument, class Result> struct binary_negate {};
THRUST_NAMESPACE_END
using Negation = thrust::binary_negate<int, int>;
#else
#include <thrust/tuple.h>
namespace tuples = thrust;
#endif
tuples::tuple<int> one;

#if THRUST_HOST_COMPILER == 1 // expect: warning guard-suspect
#endif

using namespace cub;
__device__ int lane() { return LaneId(); } // expect: warning api-removed
