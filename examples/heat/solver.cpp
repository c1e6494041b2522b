#include "solver.hpp"

#include <algorithm>
#include <bit>

namespace heat {

// `in` is `out` with one more cell on every side. Both are contiguous along x, which makes indexing cheap.
__global__ void diffuse(hipbuf::device_view<const double, 3, hipbuf::row_major> in,
                        hipbuf::device_view<double, 3, hipbuf::row_major> out) {
  const std::size_t x = blockIdx.x * blockDim.x + threadIdx.x;
  const std::size_t y = blockIdx.y * blockDim.y + threadIdx.y;
  const std::size_t z = blockIdx.z * blockDim.z + threadIdx.z;
  if (z >= out.extent(0) || y >= out.extent(1) || x >= out.extent(2)) return;
  const double u = in(z + 1, y + 1, x + 1);
  const double around = in(z + 1, y + 1, x) + in(z + 1, y + 1, x + 2) + in(z + 1, y, x + 1) + in(z + 1, y + 2, x + 1) +
                        in(z, y + 1, x + 1) + in(z + 2, y + 1, x + 1);
  out(z, y, x) = u + step_ratio * (around - 6 * u);
}

auto solver::cells(auto& field, const box& b) const {
  using hipbuf::range;
  return all_cells(field).slice(range{b.low[0], b.high[0]}, range{b.low[1], b.high[1]}, range{b.low[2], b.high[2]});
}

solver::solver(const domain& part, std::span<const double> values)
    : size_(part.size),
      halo_(part.comm, {part.origin, part.size}, {.width = 1, .periodic = {true, true, true}, .corners = false}),
      now_((size_[0] + 2) * (size_[1] + 2) * (size_[2] + 2)),
      next_(now_.size()) {
  for (hipbuf::graph* shell : {&shell_, &next_shell_}) {
    *shell = capture_shell();
    std::swap(now_, next_);
  }
  hipbuf::copy(hipbuf::view(values, size_[0], size_[1], size_[2]), cells(now_, own_cells()), stream_);
}

void solver::step() {
  halo_.start(stream_, all_cells(now_));
  update(core());
  halo_.finish(stream_);
  shell_.launch(stream_);
  std::swap(now_, next_);
  std::swap(shell_, next_shell_);
}

// The cells that need no ghost.
solver::box solver::core() const {
  box b = own_cells();
  for (std::size_t axis = 0; axis < 3; ++axis) {
    b.low[axis] = std::min<std::size_t>(2, b.high[axis]);
    b.high[axis] = std::max(b.low[axis], size_[axis]);
  }
  return b;
}

// Six thin launches, peeled off one axis at a time, cost less as one graph.
hipbuf::graph solver::capture_shell() {
  return hipbuf::capture(stream_, [&] {
    box rest = own_cells();
    for (std::size_t axis = 0; axis < 3; ++axis) {
      box below = rest, above = rest;
      below.high[axis] = rest.low[axis] = core().low[axis];
      above.low[axis] = rest.high[axis] = core().high[axis];
      update(below);
      update(above);
    }
  });
}

void solver::update(const box& b) {
  const auto out = cells(next_, b);
  if (out.empty()) return;
  const auto in =
      cells(now_, {{b.low[0] - 1, b.low[1] - 1, b.low[2] - 1}, {b.high[0] + 1, b.high[1] + 1, b.high[2] + 1}});

  // Up to 256 threads, shaped to the box so that a thin one leaves few idle.
  const std::size_t x = std::min<std::size_t>(std::bit_ceil(out.extent(2)), 64);
  const std::size_t y = std::min<std::size_t>(std::bit_ceil(out.extent(1)), 256 / x);
  const auto blocks = [](std::size_t cells, std::size_t threads) { return (cells + threads - 1) / threads; };
  const hipbuf::launch_config config{{blocks(out.extent(2), x), blocks(out.extent(1), y), out.extent(0)}, {x, y, 1}};
  hipbuf::launch(diffuse, config, stream_, in, out);
}

std::vector<double> solver::values() const {
  std::vector<double> result(size_[0] * size_[1] * size_[2]);
  hipbuf::copy(cells(now_, own_cells()), hipbuf::view(result, size_[0], size_[1], size_[2]), stream_);
  return result;
}

}  // namespace heat
