// Small programs with one planted bug each. They share an executable, to be quick to build, and run one to a process.
//
// PLANTED(name, "text") starts one. With `fixed` it is its own corrected twin. The report must hold the text, and name
// every line that ends in "// <-".
#pragma once

#include <hipbuf/hipbuf.hpp>
#include <map>
#include <string>
#include <vector>

namespace planted {

using hipbuf::copy_async;
using hipbuf::device_buffer;
using hipbuf::device_span;
using hipbuf::fill_async;
using hipbuf::launch;
using hipbuf::pinned_buffer;
using hipbuf::stream;

inline std::map<std::string, void (*)(bool)> programs;

inline constexpr int n = 1000;
inline const hipbuf::launch_config one_block{1, 32};

inline stream named(const char* name) { return stream(hipbuf::stream_options{.name = name, .non_blocking = true}); }
inline device_buffer<float> ones() { return hipbuf::to_device(std::vector<float>(n, 1)); }

inline pinned_buffer<float> pinned_ones() {
  pinned_buffer<float> host(n);
  for (float& x : host) x = 1;
  return host;
}

// Each file gets its own kernels, and uses some.
namespace {

[[maybe_unused]] __global__ void set(device_span<float> out) {
  for (std::size_t i : hipbuf::grid_stride(out.size())) out[i] = 2;
}

[[maybe_unused]] __global__ void twice(device_span<const float> in, device_span<float> out) {
  for (std::size_t i : hipbuf::grid_stride(out.size())) out[i] = 2 * in[i];
}

[[maybe_unused]] __global__ void set_between(float* out, int begin, int end) {
  for (int i = begin + static_cast<int>(threadIdx.x); i < end; i += static_cast<int>(blockDim.x)) out[i] = 2;
}

[[maybe_unused]] __global__ void twice_raw(const float* in, float* out) {
  for (std::size_t i : hipbuf::grid_stride(n)) out[i] = 2 * in[i];
}

}  // namespace
}  // namespace planted

#define PLANTED(name, text)                                           \
  void name(bool fixed);                                              \
  const bool name##_is_listed = programs.emplace(#name, name).second; \
  void name(bool fixed)
