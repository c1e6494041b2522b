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

// The cells that need no ghost.
solver::box solver::core() const {
  box b{{2, 2, 2}, size_};
  for (std::size_t& high : b.high) high = std::max<std::size_t>(2, high);
  return b;
}

solver::box solver::layer(std::size_t axis, std::size_t position) const {
  box b = own_cells();
  b.low[axis] = position;
  b.high[axis] = position + 1;
  return b;
}

// MPI runs on the host, between the packing and the rest. So the packing is one launch, and the rest one graph.
solver::step_plan solver::plan(std::size_t from, auto outgoing, auto incoming) {
  step_plan result;
  hipbuf::copy_batch unpack;
  for (std::size_t face = 0, offset = 0; face < faces; offset += messages_[face++].size) {
    const std::size_t axis = face / 2;
    const bool low = face % 2 == 0;
    const auto edge = cells(fields_[from], layer(axis, low ? 1 : size_[axis]));
    const auto ghosts = cells(fields_[from], layer(axis, low ? 0 : size_[axis] + 1));
    const auto out = outgoing.subspan(offset, edge.size()), in = incoming.subspan(offset, edge.size());
    result.pack.add(edge, shaped_like(out, edge));
    unpack.add(shaped_like(in, ghosts), ghosts);
    messages_[face] = {out.data(), in.data(), edge.size()};
  }
  result.finish = hipbuf::capture(halo_, [&] {
    hipbuf::copy_async(unpack, halo_);
    // The shell around the core, peeled off one axis at a time.
    box rest = own_cells();
    for (std::size_t axis = 0; axis < 3; ++axis) {
      box below = rest, above = rest;
      below.high[axis] = rest.low[axis] = core().low[axis];
      above.low[axis] = rest.high[axis] = core().high[axis];
      update(from, below, halo_);
      update(from, above, halo_);
    }
  });
  return result;
}

solver::solver(index3 size, std::span<const double> values, staging where)
    : size_(size),
      compute_({.name = "compute"}),
      halo_({.name = "halo", .priority = hipbuf::stream::priority_range().highest}) {
  for (hipbuf::device_buffer<double>& field : fields_) {
    field = hipbuf::device_buffer<double>(with_ghosts(size), compute_);
    hipbuf::fill_async(field, 0.0,
                       compute_);  // the stencil never reads the ghosts along the edges, but its view has them
  }
  hipbuf::copy(hipbuf::view(values, size[0], size[1], size[2]), cells(fields_[now_], own_cells()), compute_);

  const std::size_t surface = 2 * (size[0] * size[1] + size[1] * size[2] + size[2] * size[0]);
  const auto plan_with = [&](auto& messages) {
    hipbuf::fill(messages, 0.0, compute_);  // checked mode cannot see MPI write to it
    for (const std::size_t from : {0U, 1U}) plans_[from] = plan(from, messages.first(surface), messages.last(surface));
  };
  if (where == staging::pinned) {
    plan_with(pinned_messages_ = hipbuf::pinned_buffer<double>(2 * surface));
  } else {
    plan_with(device_messages_ = hipbuf::device_buffer<double>(2 * surface));
  }
}

void solver::step(const exchange& swap_faces) {
  halo_.wait(compute_);
  update(now_, core(), compute_);
  hipbuf::copy(plans_[now_].pack, halo_);
  swap_faces(messages_);
  plans_[now_].finish.launch(halo_);
  compute_.wait(halo_);
  now_ = 1 - now_;
}

void solver::update(std::size_t from, const box& b, const hipbuf::stream& s) {
  const auto out = cells(fields_[1 - from], b);
  if (out.empty()) return;
  const auto in =
      cells(fields_[from], {{b.low[0] - 1, b.low[1] - 1, b.low[2] - 1}, {b.high[0] + 1, b.high[1] + 1, b.high[2] + 1}});

  // Up to 256 threads, shaped to the box so that a thin one leaves few idle.
  const std::size_t x = std::min<std::size_t>(std::bit_ceil(out.extent(2)), 64);
  const std::size_t y = std::min<std::size_t>(std::bit_ceil(out.extent(1)), 256 / x);
  const auto blocks = [](std::size_t cells, std::size_t threads) { return (cells + threads - 1) / threads; };
  const hipbuf::launch_config config{{blocks(out.extent(2), x), blocks(out.extent(1), y), out.extent(0)}, {x, y, 1}};
  hipbuf::launch(diffuse, config, s, in, out);
}

std::vector<double> solver::values() const {
  std::vector<double> result(size_[0] * size_[1] * size_[2]);
  hipbuf::copy(cells(fields_[now_], own_cells()), hipbuf::view(result, size_[0], size_[1], size_[2]), compute_);
  return result;
}

}  // namespace heat
