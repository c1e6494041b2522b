#include "solver.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace heat {

// `in` is `out` with one more cell on every side, and both are contiguous along x.
__global__ void diffuse(hipbuf::device_view<const double, 3> in, hipbuf::device_view<double, 3> out) {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  const unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
  if (z >= out.extent(0) || y >= out.extent(1) || x >= out.extent(2)) return;
  const double* const u = &in(z + 1, y + 1, x + 1);
  const std::ptrdiff_t row = in.stride(1), plane = in.stride(0);
  out(z, y, x) = u[0] + step_ratio * (u[-1] + u[1] + u[-row] + u[row] + u[-plane] + u[plane] - 6 * u[0]);
}

namespace {

std::size_t with_ghosts(index3 size) { return (size[0] + 2) * (size[1] + 2) * (size[2] + 2); }

// A packed message in the shape of a section.
auto shaped_like(auto& buffer, const auto& section) {
  return buffer.view(section.extent(0), section.extent(1), section.extent(2));
}

}  // namespace

auto solver::cells(auto& field, const box& b) const {
  using hipbuf::range;
  return field.view(size_[0] + 2, size_[1] + 2, size_[2] + 2)
      .slice(range{b.low[0], b.high[0]}, range{b.low[1], b.high[1]}, range{b.low[2], b.high[2]});
}

// Two layers of the field across an axis, which may be the same one, as an array of 2 by the other two axes.
hipbuf::device_view<double, 3> solver::layers(std::size_t axis, std::size_t low, std::size_t high) {
  const index3 stride = {(size_[1] + 2) * (size_[2] + 2), size_[2] + 2, 1};
  const std::size_t outer = axis == 0 ? 1 : 0, inner = axis == 2 ? 1 : 2;
  return now_.view({2, size_[outer], size_[inner]}, {(high - low) * stride[axis], stride[outer], stride[inner]},
                   low * stride[axis] + stride[outer] + stride[inner]);
}

solver::solver(index3 size, std::span<const double> values, staging where)
    : size_(size),
      staging_(where),
      compute_({.name = "compute"}),
      halo_({.name = "halo", .priority = hipbuf::stream::priority_range().highest}),
      now_(with_ghosts(size), compute_),
      next_(with_ghosts(size), compute_) {
  // The stencil never reads the ghosts along the block's edges, but its view has them.
  hipbuf::fill_async(now_, 0.0, compute_);
  hipbuf::fill_async(next_, 0.0, compute_);
  hipbuf::copy(hipbuf::view(values, size[0], size[1], size[2]), cells(now_, own_cells()), compute_);

  for (std::size_t axis = 0; axis < 3; ++axis) {
    face_pair& p = pairs_[axis];
    const std::size_t n = size[0] * size[1] * size[2] / size[axis];
    message low{};
    if (where == staging::pinned) {
      p.pinned_out = hipbuf::pinned_buffer<double>(2 * n);
      p.pinned_in = hipbuf::pinned_buffer<double>(2 * n);
      low = {p.pinned_out.data(), p.pinned_in.data(), n};
    } else {
      p.device_out = hipbuf::device_buffer<double>(2 * n, halo_);
      p.device_in = hipbuf::device_buffer<double>(2 * n, halo_);
      hipbuf::fill_async(p.device_in, 0.0, halo_);  // checked mode cannot see MPI write to it
      low = {p.device_out.data(), p.device_in.data(), n};
    }
    messages_[2 * axis] = low;
    messages_[2 * axis + 1] = {low.outgoing + n, low.incoming + n, n};
  }
}

void solver::step(const exchange& swap_faces) {
  const bool pinned = staging_ == staging::pinned;
  halo_.wait(compute_);

  box core = own_cells();
  for (std::size_t axis = 0; axis < 3; ++axis) {
    core.low[axis] = 2;
    core.high[axis] = std::max<std::size_t>(2, size_[axis]);
  }
  update(core);

  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto edges = layers(axis, 1, size_[axis]);
    pinned ? hipbuf::copy_async(edges, shaped_like(pairs_[axis].pinned_out, edges), halo_)
           : hipbuf::copy_async(edges, shaped_like(pairs_[axis].device_out, edges), halo_);
  }
  halo_.synchronize();
  swap_faces(messages_);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto ghosts = layers(axis, 0, size_[axis] + 1);
    pinned ? hipbuf::copy_async(shaped_like(pairs_[axis].pinned_in, ghosts), ghosts, halo_)
           : hipbuf::copy_async(shaped_like(pairs_[axis].device_in, ghosts), ghosts, halo_);
  }

  // The shell around the core, peeled off one axis at a time.
  compute_.wait(halo_);
  box rest = own_cells();
  for (std::size_t axis = 0; axis < 3; ++axis) {
    box below = rest, above = rest;
    below.high[axis] = rest.low[axis] = core.low[axis];
    above.low[axis] = rest.high[axis] = core.high[axis];
    update(below);
    update(above);
  }
  std::swap(now_, next_);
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
  hipbuf::launch(diffuse, config, compute_, in, out);
}

std::vector<double> solver::values() const {
  std::vector<double> result(size_[0] * size_[1] * size_[2]);
  hipbuf::copy(cells(now_, own_cells()), hipbuf::view(result, size_[0], size_[1], size_[2]), compute_);
  return result;
}

}  // namespace heat
