#include "strip.hpp"

using hipbuf::whole;

__global__ void add_neighbours(hipbuf::device_view<const unsigned, 2> in, hipbuf::device_view<unsigned, 2> out) {
  for (std::size_t i : hipbuf::grid_stride(out.size())) {
    const std::size_t y = i / out.extent(1), x = i % out.extent(1);
    out(y, x) = in(y, x) + in(y, x + 2);
  }
}

namespace {

template <class T>
hipbuf::device_view<T, 2> level(hipbuf::device_span<T> cells, std::size_t time) {
  return cells.view(2, strip::rows, strip::columns + 2).slice(time, whole, whole);
}

auto inside(const auto& with_ghosts) { return with_ghosts.slice(whole, hipbuf::range{1, strip::columns + 1}); }

}  // namespace

strip::strip(const std::vector<unsigned>& values) : cells_(2 * rows * (columns + 2), s_) {
  hipbuf::copy(hipbuf::view(values, rows, columns), inside(level(cells_.span(), now_)), s_);
}

void strip::connect(const hipbuf::ipc_handle& left, const hipbuf::ipc_handle& right) {
  left_ = hipbuf::ipc_mapping<const unsigned>(left);
  right_ = hipbuf::ipc_mapping<const unsigned>(right);
}

void strip::disconnect() {
  left_.reset();
  right_.reset();
}

void strip::step() {
  const auto mine = level(cells_.span(), now_);
  // Straight from the neighbours' memory into our ghosts.
  hipbuf::copy_async(level(left_.span(), now_).slice(whole, columns), mine.slice(whole, 0), s_);
  hipbuf::copy_async(level(right_.span(), now_).slice(whole, 1), mine.slice(whole, columns + 1), s_);
  now_ = 1 - now_;
  hipbuf::launch(add_neighbours, hipbuf::cover(rows * columns), s_, mine, inside(level(cells_.span(), now_)));
  s_.synchronize();
}

std::vector<unsigned> strip::values() const { return inside(level(cells_.span(), now_)).to_host(s_); }
