// Usage: process_lost_work WAY
// Loses work in one way, and then returns 0 from main as a careless program would. `expect-failure` judges it.
#include <hipbuf/hipbuf.hpp>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "expect.hpp"

namespace lost_work {

struct particles {
  hipbuf::device_span<int> x;
};

__global__ void move(particles p) { p.x[0] = 9; }

void run(std::string_view way) {
  static const hipbuf::stream s;
  if (way == "callback") {
    s.enqueue([] { throw std::runtime_error("the checkpoint failed"); });
  } else if (way == "gather") {
    static const auto indices = hipbuf::to_device(std::vector{7});
    static hipbuf::device_buffer<int> packed(1);
    hipbuf::gather_async(indices, indices, packed, s);
  } else {
    expect(way == "stale_struct");
    hipbuf::device_buffer<int> x(64, s);
    const particles p{x};
    x.reset();
    static const hipbuf::device_buffer<int> next(64, s);
    hipbuf::launch(move, {1, 1}, s, p);
  }
}

}  // namespace lost_work

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): one that escapes is a failure too
  expect(argc == 2);
  lost_work::run(argv[1]);
}
