// check: --cuda 13.0 --arch sm_80 --no-compile
// A removed field is found through whatever holds it, and a name of the project's own is left alone.
#include <cstddef>
#include <memory>
#include <utility>

enum class Query { cudaDevAttrCooperativeMultiDeviceLaunch };
struct Board { int clockRate; };

struct Device : cudaDeviceProp {
  int speed() const { return clockRate; } // expect: error api-removed
};

int speeds(std::pair<Board, cudaDeviceProp> &both) {
  auto &[board, device] = both;
  decltype(auto) same = (device);
  int sum = board.clockRate + static_cast<int>(Query::cudaDevAttrCooperativeMultiDeviceLaunch);
  return sum + same.clockRate; // expect: error api-removed
}

auto offset = offsetof(cudaDeviceProp, clockRate); // expect: error api-removed
auto member = &cudaDeviceProp::clockRate; // expect: error api-removed
int made() { return std::make_unique<cudaDeviceProp>()->clockRate; } // expect: error api-removed
