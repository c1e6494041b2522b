// A rank-4 halo section copied from Fortran in one call, beside the Fortran loop of hipMemcpy2D that it replaces;
// and small calls from Fortran, beside the same from C++.
#include <numeric>
#include <span>

#include "harness.hpp"

extern "C" {

// In halo.f90.
void halo_start(int side);
void halo_finish();
void halo_by_section(bool download);
void halo_by_loop(bool download);
double* halo_face();

// In small_calls.f90.
void small_start(hipStream_t native);
void small_finish();
void small_copies(int repeats);
void small_allocations(int repeats);

// For halo.f90, since on NVIDIA HIP's functions are inline. The async form spares the loop a wait for each plane.
void copy_2d(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t width,
             std::size_t height, bool download) {
  hipbuf::check(hipMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height,
                                 download ? hipMemcpyDeviceToHost : hipMemcpyHostToDevice, nullptr));
}
}

namespace {

constexpr int side = hipbuf::platform() == "simulator" ? 16 : 256;

void by_loop(bool download) {
  halo_by_loop(download);
  hipbuf::check(hipStreamSynchronize(nullptr));
}

// What one way uploads, the other must download.
bool agree(void (*upload)(bool), void (*download)(bool), double first) {
  const std::span face(halo_face(), std::size_t{2} * (side - 4) * (side - 4) * 8);
  std::iota(face.begin(), face.end(), first);
  const std::vector sent(face.begin(), face.end());
  upload(false);
  std::ranges::fill(face, 0);
  download(true);
  return std::ranges::equal(face, sent);
}

void race(harness::trial& t, bool download) {
  halo_start(side);
  auto time = t.race({{"section", [&] { return harness::seconds(3, [&] { halo_by_section(download); }); }},
                      {"hipMemcpy2D", [&] { return harness::seconds(3, [&] { by_loop(download); }); }}});
  t.at_least("times as fast", time["hipMemcpy2D"] / time["section"], 10);
  t.verify(agree(halo_by_section, by_loop, 1) && agree(by_loop, halo_by_section, 2));
  halo_finish();
}

// The times are the host's. The stream is waited for outside them, before its queue can fill.
void race_small(harness::trial& t, bool copies) {
  constexpr std::size_t n = 512;
  const int repeats = copies ? 200 : 5000;
  const hipbuf::stream s;
  hipbuf::pinned_buffer<double> pinned(n);
  hipbuf::device_buffer<double> field(n);
  hipbuf::fill(pinned, 1);
  small_start(s.native());
  const auto from_fortran = [&] { (copies ? small_copies : small_allocations)(repeats); };
  const auto from_cpp = [&] {
    copies ? hipbuf::copy_async(pinned, field, s) : void(hipbuf::device_buffer<double>(n, s));
  };
  auto time = t.race({{"fortran", [&] { return s.synchronize(), harness::seconds(1, from_fortran) / repeats; }},
                      {"cpp", [&] { return s.synchronize(), harness::seconds(repeats, from_cpp); }}});
  t.at_most("ns more", 1e9 * (time["fortran"] - time["cpp"]), 150);
  small_finish();
}

}  // namespace

void harness::add_benchmarks() {
  add("fortran/pinned_copy", 201, [](trial& t) { race_small(t, true); });
  add("fortran/allocate_and_free", 51, [](trial& t) { race_small(t, false); });
  add("fortran/x_face/download", 11, [](trial& t) { race(t, true); });
  add("fortran/x_face/upload", 11, [](trial& t) { race(t, false); });
}
