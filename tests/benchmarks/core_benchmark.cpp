// What the checks cost: allocation, copies, launches and fills, each beside the raw call.
#include <array>
#include <cstring>
#include <random>

#include "harness.hpp"

namespace {

using harness::seconds;
using harness::trial;
using hipbuf::check;

constexpr std::size_t mebibyte = 1 << 20;

__global__ void bump(int* counter, int by) { *counter += by; }
__global__ void bump_span(hipbuf::device_span<int> counter, int by) { counter[0] += by; }

__global__ void accumulate(const int* a, const int* b, int* sum) { *sum += *a + *b; }

void race_overhead(trial& t, const std::function<double()>& ours, const std::function<double()>& raw) {
  auto times = t.race({{"hipbuf", ours}, {"raw", raw}});
  t.at_most("hipbuf/raw", times["hipbuf"] / times["raw"], std::max(1.03, 1 + 250e-9 / times["raw"]));
}

void allocation(trial& t, std::size_t bytes) {
  const hipbuf::device_buffer<char> resident(1);  // keeps the driver's small-block page mapped, as a real program does
  const auto raw = [&] {
    void* memory = nullptr;
    check(hipMalloc(&memory, bytes));
    check(hipFree(memory));
  };
  race_overhead(
      t, [&] { return seconds(20, [&] { const hipbuf::device_buffer<char> b(bytes); }); },
      [&] { return seconds(20, raw); });
}

void pinned_copy(trial& t, std::size_t bytes, int repeats) {
  hipbuf::stream s;
  hipbuf::pinned_buffer<char> host(bytes);
  hipbuf::device_buffer<char> device(bytes);
  for (std::size_t i = 0; i < bytes; ++i) host.data()[i] = static_cast<char>(i % 251);
  hipbuf::copy_async(host, device, s);
  t.verify(std::memcmp(device.to_host().data(), host.data(), bytes) == 0);
  hipStream_t native = s.native();
  const auto wait = [&] { s.synchronize(); };
  const auto raw = [&] { check(hipMemcpyAsync(device.data(), host.data(), bytes, hipMemcpyHostToDevice, native)); };
  race_overhead(
      t, [&] { return seconds(repeats, [&] { hipbuf::copy_async(host, device, s); }, wait); },
      [&] { return seconds(repeats, raw, wait); });
}

void launch(trial& t) {
  constexpr int repeats = 200;
  hipbuf::stream s;
  auto counter = hipbuf::to_device(std::array{0});
  hipStream_t native = s.native();
  int launches = 0;
  const auto timed = [&](auto action) {
    launches += repeats;
    const double each = seconds(repeats, action);
    s.synchronize();
    return each;
  };
  const auto raw = [&] {
    hipLaunchKernelGGL(bump, dim3(1), dim3(1), 0, native, counter.data(), 1);
    check(hipGetLastError());
  };
  race_overhead(
      t, [&] { return timed([&] { hipbuf::launch(bump_span, {1, 1}, s, counter, 1); }); }, [&] { return timed(raw); });
  t.verify(counter.to_host()[0] == launches);
}

/// Each pointer must be found among the buffers. They are drawn anew for each launch, or reused as in a time step.
void launch_with_pointers(trial& t, std::size_t in_play) {
  constexpr int repeats = 200;
  hipbuf::stream s;
  std::vector<hipbuf::device_buffer<int>> alive;
  std::mt19937 random(1);
  while (alive.size() < 100'000) alive.emplace_back(1 + random() % 256, s);
  std::shuffle(alive.begin(), alive.end(), random);
  std::vector<int*> pointers;
  for (std::size_t i = 0; i < in_play; ++i) {
    hipbuf::fill_async(alive[i], 0, s);
    pointers.push_back(alive[i].data() + random() % alive[i].size());
  }
  const auto any = [&] { return pointers[random() % pointers.size()]; };
  const auto timed = [&](auto action) {
    const double each = seconds(repeats, action);
    s.synchronize();
    return each;
  };
  hipStream_t native = s.native();
  const auto raw = [&] {
    hipLaunchKernelGGL(accumulate, dim3(1), dim3(1), 0, native, any(), any(), any());
    check(hipGetLastError());
  };
  auto times =
      t.race({{"hipbuf", [&] { return timed([&] { hipbuf::launch(accumulate, {1, 1}, s, any(), any(), any()); }); }},
              {"raw", [&] { return timed(raw); }}});
  t.at_most("hipbuf/raw", times["hipbuf"] / times["raw"], in_play <= 300 ? 1.08 : 1.3);  // many records leave the cache
}

template <std::size_t Size>
void fill(trial& t) {
  using element = std::array<unsigned char, Size>;
  element value{};
  for (std::size_t i = 0; i < Size; ++i) value[i] = static_cast<unsigned char>(17 * i + 3);
  hipbuf::stream s;
  hipbuf::device_buffer<element> buffer(1024 * mebibyte / Size);
  const auto wait = [&] { s.synchronize(); };
  const auto raw = [&] { check(hipMemsetAsync(buffer.data(), 0x5a, buffer.size_bytes(), s.native())); };
  auto times = t.race({{"hipbuf", [&] { return seconds(4, [&] { hipbuf::fill_async(buffer, value, s); }, wait); }},
                       {"hipMemset", [&] { return seconds(4, raw, wait); }}});
  t.figure("bytes_a_second", static_cast<double>(buffer.size_bytes()) / times["hipbuf"]);
  t.at_least("rate/hipMemset", times["hipMemset"] / times["hipbuf"], Size % 3 == 0 ? 0.85 : 0.95);
  hipbuf::fill(buffer.as_bytes(), std::byte{0});
  hipbuf::fill(buffer, value);
  const auto result = buffer.to_host();
  t.verify(std::all_of(result.begin(), result.end(), [&](const element& e) { return e == value; }));
}

}  // namespace

void harness::add_benchmarks() {
  add("allocate/4KiB", 201, [](trial& t) { allocation(t, 4096); });
  add("allocate/64MiB", 31, [](trial& t) { allocation(t, 64 * mebibyte); });
  add("copy_async/4KiB", 101, [](trial& t) { pinned_copy(t, 4096, 200); });
  add("copy_async/256MiB", 15, [](trial& t) { pinned_copy(t, 256 * mebibyte, 1); });
  add("launch", 101, launch);
  add("launch/pointers_of_300", 201, [](trial& t) { launch_with_pointers(t, 300); });
  add("launch/pointers_of_100000", 1001, [](trial& t) { launch_with_pointers(t, 100'000); });
  add("fill/1", 15, fill<1>);
  add("fill/4", 15, fill<4>);
  add("fill/8", 15, fill<8>);
  add("fill/16", 15, fill<16>);
  add("fill/12", 15, fill<12>);
  add("fill/24", 15, fill<24>);
}
