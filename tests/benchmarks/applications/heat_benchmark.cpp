// A step of examples/heat on the ranks of a job, beside the same step in raw HIP and MPI, with hipMemcpy3D halos
// through pinned memory.
#include <bit>
#include <cmath>

#include "ranks.hpp"
#include "solver.hpp"

namespace {

using hipbuf::check;

constexpr std::size_t faces = 6;

// The pointers are to the first cell of a box.
__global__ void raw_diffuse(const double* __restrict__ in, double* __restrict__ out, int row, int plane, unsigned nx,
                            unsigned ny) {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= nx || y >= ny) return;
  const int i = static_cast<int>(blockIdx.z) * plane + static_cast<int>(y) * row + static_cast<int>(x);
  const double* const u = in + i;
  out[i] = u[0] + heat::step_ratio * (u[-1] + u[1] + u[-row] + u[row] + u[-plane] + u[plane] - 6 * u[0]);
}

// hipbuf only holds this solver's memory and streams. Each step is raw HIP.
class raw_solver {
 public:
  raw_solver(const heat::domain& part, const std::vector<double>& values)
      : n_(part.size), now_(plane() * (n_[0] + 2)), next_(now_.size()) {
    hipbuf::copy(hipbuf::view(values, n_[0], n_[1], n_[2]), own_cells());
    const int periodic[] = {1, 1, 1};
    MPI_Cart_create(part.comm, 3, part.split.data(), periodic, 0, &grid_);
    for (std::size_t axis = 0; axis < 3; ++axis)
      MPI_Cart_shift(grid_, static_cast<int>(axis), 1, &neighbours_[2 * axis], &neighbours_[2 * axis + 1]);
  }
  raw_solver(const raw_solver&) = delete;
  raw_solver& operator=(const raw_solver&) = delete;
  ~raw_solver() { MPI_Comm_free(&grid_); }

  void step() {
    check(hipEventRecord(computed_.native(), compute_));
    check(hipStreamWaitEvent(halo_, computed_.native(), 0));
    update({2, 2, 2}, {n_[0] - 2, n_[1] - 2, n_[2] - 2});
    for (std::size_t i = 0; i < faces; ++i) copy_face(i, true);
    check(hipStreamSynchronize(halo_));
    swap_faces();
    for (std::size_t i = 0; i < faces; ++i) copy_face(i, false);
    check(hipEventRecord(arrived_.native(), halo_));
    check(hipStreamWaitEvent(compute_, arrived_.native(), 0));
    for (const bool low : {true, false}) {
      update({low ? 1 : n_[0], 1, 1}, {1, n_[1], n_[2]});
      update({2, low ? 1 : n_[1], 1}, {n_[0] - 2, 1, n_[2]});
      update({2, 2, low ? 1 : n_[2]}, {n_[0] - 2, n_[1] - 2, 1});
    }
    std::swap(now_, next_);
  }

  void synchronize() const { check(hipStreamSynchronize(compute_)); }

  std::vector<double> values() {
    std::vector<double> result(own_cells().size());
    hipbuf::copy(own_cells(), hipbuf::view(result, n_[0], n_[1], n_[2]));
    return result;
  }

 private:
  [[nodiscard]] std::size_t row() const { return n_[2] + 2; }
  [[nodiscard]] std::size_t plane() const { return row() * (n_[1] + 2); }
  [[nodiscard]] std::size_t offset_of(heat::index3 cell) const { return cell[0] * plane() + cell[1] * row() + cell[2]; }
  double* message(std::size_t face, bool out) { return &pinned_[(2 * face + (out ? 0 : 1)) * longest_ * longest_]; }

  hipbuf::device_view<double, 3> own_cells() {
    using hipbuf::range;
    return now_.view(n_[0] + 2, n_[1] + 2, n_[2] + 2)
        .slice(range{1, n_[0] + 1}, range{1, n_[1] + 1}, range{1, n_[2] + 1});
  }

  /// A message is tagged with the face that it leaves by, since both neighbours may be one rank.
  void swap_faces() {
    MPI_Request requests[2 * faces];
    for (std::size_t face = 0; face < faces; ++face) {
      const int count = static_cast<int>(n_[0] * n_[1] * n_[2] / n_[face / 2]), tag = static_cast<int>(face);
      MPI_Irecv(message(face, false), count, MPI_DOUBLE, neighbours_[face], static_cast<int>(face ^ 1U), grid_,
                &requests[face]);
      MPI_Isend(message(face, true), count, MPI_DOUBLE, neighbours_[face], tag, grid_, &requests[faces + face]);
    }
    MPI_Waitall(2 * faces, requests, MPI_STATUSES_IGNORE);
  }

  void update(heat::index3 first, heat::index3 size) {
    const std::size_t offset = offset_of(first);
    const auto nx = static_cast<unsigned>(size[2]), ny = static_cast<unsigned>(size[1]);
    const unsigned x = std::min(std::bit_ceil(nx), 64U), y = std::min(std::bit_ceil(ny), 256 / x);
    const dim3 grid((nx + x - 1) / x, (ny + y - 1) / y, static_cast<unsigned>(size[0]));
    hipLaunchKernelGGL(raw_diffuse, grid, dim3(x, y), 0, compute_, now_.data() + offset, next_.data() + offset,
                       static_cast<int>(row()), static_cast<int>(plane()), nx, ny);
  }

  void copy_face(std::size_t face, bool out) {
    const std::size_t axis = face / 2;
    heat::index3 first{1, 1, 1}, size = n_;
    first[axis] = face % 2 == 0 ? (out ? 1 : 0) : (out ? n_[axis] : n_[axis] + 1);
    size[axis] = 1;
    const hipPitchedPtr wide{now_.data() + offset_of(first), row() * sizeof(double), row(), n_[1] + 2};
    const hipPitchedPtr narrow{message(face, out), size[2] * sizeof(double), size[2], size[1]};
    // This is hipMemcpy3DAsync alone, with its parameters typed as the platform wants them.
    check(hipbuf::detail::copy_3d(out ? narrow : wide, out ? wide : narrow, {narrow.pitch, size[1], size[0]},
                                  out ? hipMemcpyDeviceToHost : hipMemcpyHostToDevice, halo_));
  }

  heat::index3 n_;
  std::size_t longest_ = std::ranges::max(n_);
  MPI_Comm grid_ = MPI_COMM_NULL;
  int neighbours_[faces] = {};
  hipbuf::stream compute_owner_;
  hipbuf::stream halo_owner_{hipbuf::stream_options{.priority = hipbuf::stream::priority_range().highest}};
  hipStream_t compute_ = compute_owner_.native(), halo_ = halo_owner_.native();
  hipbuf::event computed_{hipbuf::device::current()}, arrived_{hipbuf::device::current()};
  hipbuf::device_buffer<double> now_, next_;
  hipbuf::pinned_buffer<double> pinned_{2 * faces * longest_ * longest_};
};

void race(harness::trial& t, std::size_t n) {
  const heat::domain part(MPI_COMM_WORLD, n);
  std::vector<double> initial(part.size[0] * part.size[1] * part.size[2]);
  for (std::size_t i = 0; i < initial.size(); ++i) initial[i] = static_cast<double>(i * i % 1009) + part.rank;
  heat::solver ours(part, initial);
  raw_solver raw(part, initial);

  constexpr int steps = 10;
  auto time = t.race({harness::on_all_ranks(
                          "hipbuf", steps, [&] { ours.step(); }, [&] { ours.synchronize(); }),
                      harness::on_all_ranks("raw", steps, [&] { raw.step(); }, [&] { raw.synchronize(); })});
  t.at_most("of raw HIP's time", time["hipbuf"] / time["raw"], 1);
  t.verify(std::ranges::equal(ours.values(), raw.values(), [](double a, double b) { return std::abs(a - b) < 1e-9; }));
}

}  // namespace

void harness::add_benchmarks() {
  this_job();
  using sizes = std::vector<std::size_t>;
  for (const std::size_t n : hipbuf::platform() == "simulator" ? sizes{8} : sizes{64, 256, 512}) {
    add("heat/step/" + std::to_string(n), 11, [n](trial& t) { race(t, n); });
  }
}
