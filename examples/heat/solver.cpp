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

  for (std::size_t i = 0; i < faces; ++i) {
    const std::size_t axis = i / 2;
    const auto layer = [&](std::size_t index) {
      box b = own_cells();
      b.low[axis] = index;
      b.high[axis] = index + 1;
      return b;
    };
    face& f = faces_[i];
    f.edge = layer(i % 2 == 0 ? 1 : size[axis]);
    f.ghosts = layer(i % 2 == 0 ? 0 : size[axis] + 1);

    const std::size_t n = cells(now_, f.edge).size();
    if (where == staging::pinned) {
      f.pinned_out = hipbuf::pinned_buffer<double>(n);
      f.pinned_in = hipbuf::pinned_buffer<double>(n);
      messages_[i] = {f.pinned_out.data(), f.pinned_in.data(), n};
    } else {
      f.device_out = hipbuf::device_buffer<double>(n, halo_);
      f.device_in = hipbuf::device_buffer<double>(n, halo_);
      hipbuf::fill_async(f.device_in, 0.0, halo_);  // checked mode cannot see MPI write to it
      messages_[i] = {f.device_out.data(), f.device_in.data(), n};
    }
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

  for (face& f : faces_) {
    const auto edge = cells(now_, f.edge);
    pinned ? hipbuf::copy_async(edge, shaped_like(f.pinned_out, edge), halo_)
           : hipbuf::copy_async(edge, shaped_like(f.device_out, edge), halo_);
  }
  halo_.synchronize();
  swap_faces(messages_);
  for (face& f : faces_) {
    const auto ghosts = cells(now_, f.ghosts);
    pinned ? hipbuf::copy_async(shaped_like(f.pinned_in, ghosts), ghosts, halo_)
           : hipbuf::copy_async(shaped_like(f.device_in, ghosts), ghosts, halo_);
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
