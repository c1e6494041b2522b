// A step of examples/heat beside the same step in raw HIP with hipMemcpy3D halos. One block is its own neighbour on
// every side, so both stage all six faces through pinned memory, and a memcpy stands in for MPI.
#include <bit>
#include <cmath>
#include <cstring>

#include "harness.hpp"
#include "solver.hpp"

namespace {

using hipbuf::check;

void swap_faces(const std::array<heat::message, heat::faces>& messages) {
  for (std::size_t i = 0; i < heat::faces; ++i) {
    std::memcpy(messages[i].incoming, messages[i ^ 1U].outgoing, messages[i].size * sizeof(double));
  }
}

// The pointers are to the first cell of a box.
__global__ void raw_diffuse(const double* __restrict__ in, double* __restrict__ out, int row, unsigned nx,
                            unsigned ny) {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= nx || y >= ny) return;
  const int plane = row * row;
  const int i = static_cast<int>(blockIdx.z) * plane + static_cast<int>(y) * row + static_cast<int>(x);
  const double* const u = in + i;
  out[i] = u[0] + heat::step_ratio * (u[-1] + u[1] + u[-row] + u[row] + u[-plane] + u[plane] - 6 * u[0]);
}

// hipbuf only holds this solver's memory and streams. Each step is raw HIP.
class raw_solver {
 public:
  raw_solver(std::size_t n, const std::vector<double>& values) : n_(n), now_(cube(n + 2)), next_(cube(n + 2)) {
    hipbuf::copy(hipbuf::view(values, n, n, n), own_cells());
    for (std::size_t i = 0; i < heat::faces; ++i) {
      messages_[i] = {&pinned_[2 * i * n * n], &pinned_[(2 * i + 1) * n * n], n * n};
    }
  }

  void step() {
    check(hipEventRecord(computed_.native(), compute_));
    check(hipStreamWaitEvent(halo_, computed_.native(), 0));
    update({2, 2, 2}, {n_ - 2, n_ - 2, n_ - 2});
    for (std::size_t i = 0; i < heat::faces; ++i) copy_face(i, true);
    check(hipStreamSynchronize(halo_));
    swap_faces(messages_);
    for (std::size_t i = 0; i < heat::faces; ++i) copy_face(i, false);
    check(hipEventRecord(arrived_.native(), halo_));
    check(hipStreamWaitEvent(compute_, arrived_.native(), 0));
    for (const std::size_t side : {std::size_t{1}, n_}) {
      update({side, 1, 1}, {1, n_, n_});
      update({2, side, 1}, {n_ - 2, 1, n_});
      update({2, 2, side}, {n_ - 2, n_ - 2, 1});
    }
    std::swap(now_, next_);
  }

  void synchronize() const { check(hipStreamSynchronize(compute_)); }

  std::vector<double> values() {
    std::vector<double> result(cube(n_));
    hipbuf::copy(own_cells(), hipbuf::view(result, n_, n_, n_));
    return result;
  }

  static std::size_t cube(std::size_t n) { return n * n * n; }

 private:
  hipbuf::device_view<double, 3> own_cells() {
    const hipbuf::range own{1, n_ + 1};
    return now_.view(n_ + 2, n_ + 2, n_ + 2).slice(own, own, own);
  }

  void update(heat::index3 first, heat::index3 size) {
    const std::size_t row = n_ + 2, offset = (first[0] * row + first[1]) * row + first[2];
    const auto nx = static_cast<unsigned>(size[2]), ny = static_cast<unsigned>(size[1]);
    const unsigned x = std::min(std::bit_ceil(nx), 64U), y = std::min(std::bit_ceil(ny), 256 / x);
    const dim3 grid((nx + x - 1) / x, (ny + y - 1) / y, static_cast<unsigned>(size[0]));
    hipLaunchKernelGGL(raw_diffuse, grid, dim3(x, y), 0, compute_, now_.data() + offset, next_.data() + offset,
                       static_cast<int>(row), nx, ny);
  }

  void copy_face(std::size_t face, bool out) {
    const std::size_t axis = face / 2, row = n_ + 2;
    heat::index3 first{1, 1, 1}, size{n_, n_, n_};
    first[axis] = face % 2 == 0 ? (out ? 1 : 0) : (out ? n_ : n_ + 1);
    size[axis] = 1;
    double* const packed = &pinned_[(2 * face + (out ? 0 : 1)) * n_ * n_];
    const hipPitchedPtr wide{now_.data() + (first[0] * row + first[1]) * row + first[2], row * sizeof(double), row,
                             row};
    const hipPitchedPtr narrow{packed, size[2] * sizeof(double), size[2], size[1]};
    // This is hipMemcpy3DAsync alone, with its parameters typed as the platform wants them.
    check(hipbuf::detail::copy_3d(out ? narrow : wide, out ? wide : narrow, {narrow.pitch, size[1], size[0]},
                                  out ? hipMemcpyDeviceToHost : hipMemcpyHostToDevice, halo_));
  }

  std::size_t n_;
  hipbuf::stream compute_owner_;
  hipbuf::stream halo_owner_{hipbuf::stream_options{.priority = hipbuf::stream::priority_range().highest}};
  hipStream_t compute_ = compute_owner_.native(), halo_ = halo_owner_.native();
  hipbuf::event computed_{hipbuf::device::current()}, arrived_{hipbuf::device::current()};
  hipbuf::device_buffer<double> now_, next_;
  hipbuf::pinned_buffer<double> pinned_{2 * heat::faces * n_ * n_};
  std::array<heat::message, heat::faces> messages_{};
};

void race(harness::trial& t, std::size_t n) {
  std::vector<double> initial(raw_solver::cube(n));
  for (std::size_t i = 0; i < initial.size(); ++i) initial[i] = static_cast<double>(i * i % 1009);
  heat::solver ours({n, n, n}, initial, heat::staging::pinned);
  raw_solver raw(n, initial);

  constexpr int steps = 10;
  const heat::exchange exchange = swap_faces;
  const auto our_steps = [&] {
    return harness::seconds(steps, [&] { ours.step(exchange); }, [&] { ours.synchronize(); });
  };
  const auto raw_steps = [&] { return harness::seconds(steps, [&] { raw.step(); }, [&] { raw.synchronize(); }); };
  auto time = t.race({{"hipbuf", our_steps}, {"raw", raw_steps}});
  t.at_most("of raw HIP's time", time["hipbuf"] / time["raw"], 1);
  t.verify(std::ranges::equal(ours.values(), raw.values(), [](double a, double b) { return std::abs(a - b) < 1e-9; }));
}

}  // namespace

void harness::add_benchmarks() {
  using sizes = std::vector<std::size_t>;
  for (const std::size_t n : hipbuf::platform() == "simulator" ? sizes{8} : sizes{64, 256, 512}) {
    add("heat/step/" + std::to_string(n), 11, [n](trial& t) { race(t, n); });
  }
}
