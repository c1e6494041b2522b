// Streams an array through the GPU in chunks. The chunks take turns on a few streams, so that one is uploaded while
// another is computed and a third is downloaded, and the device holds only one chunk for each stream.
#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <hipbuf/hipbuf.hpp>
#include <stdexcept>
#include <string>
#include <vector>

__global__ void square_plus_one(hipbuf::device_span<float> values) {
  for (std::size_t i : hipbuf::grid_stride(values.size())) values[i] = values[i] * values[i] + 1;
}

namespace {

constexpr const char* usage = "usage: pipeline [ELEMENTS]";
constexpr std::size_t lanes = 3;
constexpr std::size_t chunks = 16;

// The host arrays are pinned, which is what lets their copies run while the host goes on.
void process(hipbuf::host_span<const float> input, hipbuf::host_span<float> output, const hipbuf::stream_set& streams) {
  const std::size_t chunk_size = (input.size() + chunks - 1) / chunks;
  for (std::size_t chunk = 0, offset = 0; offset < input.size(); ++chunk, offset += chunk_size) {
    const std::size_t n = std::min(chunk_size, input.size() - offset);
    const hipbuf::stream& s = streams[chunk % streams.size()];

    // This comes from the pool, and goes back to it in stream order: neither step waits.
    hipbuf::device_buffer<float> values(n, s);
    hipbuf::copy_async(input.subspan(offset, n), values, s);
    hipbuf::launch(square_plus_one, hipbuf::cover_capped(n), s, values);
    hipbuf::copy_async(values, output.subspan(offset, n), s);
  }
  streams.synchronize();
}

std::size_t parse_size(const std::string& text) {
  std::size_t n = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), n);
  if (status != std::errc{} || end != text.data() + text.size()) {
    throw std::invalid_argument("'" + text + "' is not a number of elements\n" + usage);
  }
  return n;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 2 && std::string(argv[1]) == "--help") {
    std::puts(usage);
    return 0;
  }
  if (argc > 2) throw std::invalid_argument(std::string("too many arguments\n") + usage);
  const std::size_t n = argc > 1 ? parse_size(argv[1]) : std::size_t{1} << 22U;
  const hipbuf::stream_set streams(lanes, {.name = "pipeline"});
  hipbuf::pinned_buffer<float> input(n), output(n);
  for (std::size_t i = 0; i < n; ++i) input[i] = static_cast<float>(i % 1000);

  const auto start = std::chrono::steady_clock::now();
  process(input, output, streams);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  for (std::size_t i = 0; i < n; ++i) {
    if (output[i] != input[i] * input[i] + 1) throw std::runtime_error("result " + std::to_string(i) + " is wrong");
  }
  std::printf("%zu results are right; elapsed %.3f ms, %.2f GB/s each way\n", n, elapsed.count() * 1e3,
              static_cast<double>(input.size_bytes()) / elapsed.count() / 1e9);
} catch (const std::exception& e) {
  std::fprintf(stderr, "%s\n", e.what());
  return 1;
}
