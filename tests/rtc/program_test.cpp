// Programs and their kernels, on a device.
#include <hipbuf/detail/rtc/cache.hpp>
#include <hipbuf/rtc.hpp>
#include <numeric>
#include <thread>

#include "rtc/declarations.hpp"
#include "rtc/scratch.hpp"
#include "support/testing.hpp"

namespace program_test {

using hipbuf::program;
using rtc_testing::scratch;
using testing::contains;

constexpr const char* kernels = R"(
__global__ void add(hipbuf::device_span<const float> a, hipbuf::device_span<const float> b,
                    hipbuf::device_span<float> sum) {
  for (std::size_t i : hipbuf::grid_stride(sum.size())) sum[i] = a[i] + b[i];
}

namespace shapes {
template <class T, int A, int B>
__global__ void area(T* out) { *out = A * B; }
}

extern "C" __global__ void store(int* out, int value) { *out = value; }

__global__ void label(hipbuf::device_view<int, 3> v) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const int z = blockIdx.z * blockDim.z + threadIdx.z;
  v(z, y, x) = (z * 4 + y) * 6 + x;
}

__global__ void __launch_bounds__(128) reverse(int* values) {
  HIP_DYNAMIC_SHARED(int, staged)
  staged[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

__device__ int remembered;
__global__ void remember(int value) { remembered = value; }
__global__ void recall(int* out) { *out = remembered; }
)";

/// Compiled in one pass, which the cache in memory then serves to each test.
program together() {
  return program::from_source(kernels, {.kernels = {"add", "store", "label", "reverse", "remember", "recall"}});
}

std::size_t compiles() { return hipbuf::detail::rtc::binaries().compiles(); }

/// What a kernel leaves in one int, given that and the other arguments.
template <class... Arguments>
int result_of(const hipbuf::compiled_kernel& kernel, Arguments... arguments) {
  hipbuf::stream s;
  auto out = hipbuf::to_device(std::vector{-1});
  hipbuf::launch(kernel, {}, s, out, arguments...);
  return out.to_host(s).at(0);
}

/// The code object that holds `store`.
std::string prebuilt() {
  namespace rtc = hipbuf::detail::rtc;
  const rtc::source text(kernels, {}, {});
  return rtc::binaries()
      .get(text, hipbuf::device::current().architecture(), std::vector<std::string>{"store"}, {})
      ->code;
}

TEST_CASE("run-time source uses spans and grid_stride with no include") {
  hipbuf::stream s;
  const auto a = hipbuf::to_device(std::vector<float>(1000, 1.5F)), b = hipbuf::to_device(std::vector<float>(1000, 2));
  hipbuf::device_buffer<float> sum(1000);
  const auto add = together().kernel("add");
  hipbuf::launch(add, {2, 64}, s, a, b, sum);
  CHECK(sum.to_host(s) == std::vector<float>(1000, 3.5F));
}

TEST_CASE("kernels go by name expressions") {
  const program p = program::from_source(kernels);
  CHECK(result_of(p.kernel("shapes::area<int, 23, 5>")) == 115);
  CHECK(result_of(p.kernel(" &shapes::area<int, 2, 3>")) == 6);
  CHECK(p.kernel("&shapes::area<int, 2, 3> ").name() == "shapes::area<int, 2, 3>");
}

TEST_CASE("a run-time kernel gets a 3-D grid and a strided view") {
  hipbuf::stream s;
  hipbuf::device_buffer<int> cells(8 * 4 * 6);
  const auto label = together().kernel("label");
  hipbuf::launch(label, {{2, 2, 4}, {3, 2, 2}}, s, cells.view(hipbuf::column_major, 6, 4, 8).permute(2, 1, 0));
  std::vector<int> expected(cells.size());
  std::iota(expected.begin(), expected.end(), 0);
  CHECK(cells.to_host(s) == expected);
}

TEST_CASE("a run-time kernel gets dynamic shared memory, within limits that it tells") {
  hipbuf::stream s;
  auto values = hipbuf::to_device(std::vector{1, 2, 3, 4});
  const auto reverse = together().kernel("reverse");
  const hipbuf::kernel_limits limits = reverse.limits();
  CHECK(limits.max_threads_per_block == (hipbuf::platform() == "simulator" ? 1024 : 128));
  CHECK(reverse.suggested_block_size() >= hipbuf::device::current().limits().warp_size);
  CHECK(reverse.suggested_block_size(512) <= limits.max_threads_per_block);

  const std::size_t too_much = limits.max_dynamic_shared_bytes + 1;
  CHECK_THROWS_AS(reverse.suggested_block_size(too_much), hipbuf::bounds_error);
  CHECK_REFUSED(hipbuf::bounds_error, "shared_memory_per_block", hipbuf::launch(reverse, {1, 4, too_much}, s, values));
  CHECK_THROWS_AS(hipbuf::launch(reverse, {1, limits.max_threads_per_block + 1, 8192}, s, values),
                  hipbuf::bounds_error);
  hipbuf::launch(reverse, {1, 4, limits.max_dynamic_shared_bytes}, s, values);
  CHECK(values.to_host(s) == std::vector{4, 3, 2, 1});
}

TEST_CASE("kernels that are listed together compile once and share variables") {
  const testing::scoped_variable no_disk("HIPBUF_CACHE_DIR", "off");
  const std::size_t before = compiles();
  hipbuf::stream s;
  const program p = program::from_source(kernels, {.kernels = {"remember", "recall"}, .name = "pair"});
  hipbuf::launch(p.kernel("remember"), {}, s, 42);
  s.synchronize();
  CHECK(result_of(p.kernel("recall")) == 42);
  CHECK(compiles() == before + 1);
}

TEST_CASE("editing an included header recompiles, and nothing else does") {
  const scratch folder;
  const testing::scoped_variable location("HIPBUF_CACHE_DIR", (folder.path() / "cache").c_str());
  const auto file =
      folder.write("my kernels/answer.hip",
                   "\xEF\xBB\xBF#include \"value.h\"\r\n__global__ void answer(int* out) { *out = VALUE; }\r\n");
  const auto answer_with = [&](const char* header) {
    folder.write("my kernels/value.h", header);
    return result_of(program::from_file(file).kernel("answer"));
  };
  const std::size_t before = compiles();
  CHECK(answer_with("#define VALUE 1") == 1);
  CHECK(answer_with("#define VALUE 2") == 2);
  CHECK(answer_with("#define VALUE 2") == 2);
  hipbuf::shutdown();
  CHECK(answer_with("#define VALUE 1") == 1);
  CHECK(compiles() == before + 2);
}

TEST_CASE("a missing file is named, and a broken one is blamed by its path") {
  const scratch folder;
  const auto absent = folder.path() / "absent.hip";
  const std::string message =
      testing::message_of<hipbuf::usage_error>([&] { (void)program::from_file(absent); }).value_or("");
  CHECK(contains(message, absent.string() + "\": No such file"));
  CHECK(contains(message, "program_test.cpp:"));
  CHECK_THROWS_AS(program::from_file(folder.path()), hipbuf::usage_error);

  const auto broken = folder.write("broken.hip", "\n__global__ void k() { int x = ; }");
  const std::string log =
      testing::message_of<hipbuf::compile_error>([&] { (void)program::from_file(broken).kernel("k"); }).value_or("");
  CHECK((contains(log, broken.string() + ":2:") || contains(log, broken.string() + "(2)")));
}

TEST_CASE("a prebuilt kernel runs, and is checked if its type is given") {
  const scratch folder;
  const std::string code = prebuilt();
  const program from_file = program::from_code_object(folder.write("store.co", code));
  CHECK(result_of(from_file.kernel("store"), 7) == 7);

  const auto typed = program::from_code_object(std::as_bytes(std::span(code))).kernel<void(int*, int)>("store");
  CHECK(result_of(typed, std::size_t{8}) == 8);
  CHECK_THROWS_AS(result_of(typed), hipbuf::usage_error);
  CHECK_THROWS_AS(result_of(typed, 1.0F), hipbuf::usage_error);
  CHECK_REFUSED(hipbuf::usage_error, "store.co\" has no kernel absent", from_file.kernel("absent"));
}

TEST_CASE("a prebuilt object that is cut short or is no code is refused") {
  const scratch folder;
  const std::string code = prebuilt();
  for (const std::size_t size : {std::size_t{0}, std::size_t{10}, code.size() / 2}) {
    CHECK_THROWS_AS(program::from_code_object(folder.write("short.co", code.substr(0, size))), hipbuf::usage_error);
  }
  const program text = program::from_code_object(folder.write("text.co", std::string(1000, 'x')));
  CHECK_REFUSED(hipbuf::hip_error, "text.co", text.kernel("store"));
  CHECK(result_of(together().kernel("store"), 3) == 3);
}

TEST_CASE("a type given for a kernel from source must be its own") {
  const program p = together();
  CHECK(result_of(p.kernel<void(int*, int)>("store"), 3) == 3);
  CHECK_THROWS_AS(p.kernel<void(int*, long)>("store"), hipbuf::usage_error);
}

TEST_CASE("a kernel that is dropped while queued still runs") {
  hipbuf::stream s({.non_blocking = true});
  hipbuf::device_buffer<int> out(1);
  hipbuf::launch(together().kernel("store"), {}, s, out, 5);
  CHECK(out.to_host(s).at(0) == 5);
}

TEST_CASE("a kernel works again after shutdown") {
  const auto store = together().kernel("store");
  CHECK(result_of(store, 1) == 1);
  hipbuf::shutdown();
  CHECK(result_of(store, 2) == 2);
}

TEST_CASE("threads share a program, and may launch as their first use of HIP") {
  const program p = together();
  hipbuf::stream s;
  hipbuf::device_buffer<int> out(4);
  const auto launch_from_threads = [&](int base) {
    std::vector<std::thread> threads;
    threads.reserve(4);
    for (int i = 0; i != 4; ++i) {
      threads.emplace_back([&, i] { hipbuf::launch(p.kernel("store"), {}, s, out.subspan(i, 1), base + i); });
    }
    for (std::thread& thread : threads) thread.join();
    return out.to_host(s);
  };
  CHECK(launch_from_threads(0) == std::vector{0, 1, 2, 3});
  CHECK(launch_from_threads(10) == std::vector{10, 11, 12, 13});  // now that the module is loaded
}

TEST_CASE("an empty program or kernel is refused") {
  hipbuf::stream s;
  CHECK_FALSE(hipbuf::compiled_kernel());
  CHECK_THROWS_AS(hipbuf::launch(hipbuf::compiled_kernel(), {}, s), hipbuf::usage_error);
  program first = together();
  const program second = std::move(first);
  CHECK(second.kernel("store"));
  CHECK_THROWS_AS(first.kernel("store"), hipbuf::usage_error);  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("every form of declaration loads and launches") {
  SKIP_IF(rtc_testing::on_rocm_5, "ROCm 5 finds fewer kernels by name");
  const auto p = program::from_source(rtc_testing::declarations, {.kernels = rtc_testing::declared_kernels()});
  for (const std::string& name : rtc_testing::simple_kernels()) {
    CAPTURE(name);
    CHECK(result_of(p.kernel<void(int*) noexcept>(name)) == 7);
  }
  hipbuf::stream s;
  hipbuf::launch(p.kernel("nothing"), {}, s);
  CHECK(result_of(p.kernel("variadic<char, long>"), 3, 4) == 7);
  CHECK(result_of(p.kernel("scalars"), 3, 1, true, L'\1', u8'\1') == 7);
  CHECK(result_of(p.kernel("large"), __int128_t{3} << 64, std::array{2, 2}) == 7);
  const int* const* const table = nullptr;
  CHECK(result_of(p.kernel("pointers"), table, nullptr, nullptr, nullptr, nullptr) == 7);

  const auto awkward =
      program::from_source(rtc_testing::awkward_declarations, {.kernels = rtc_testing::awkward_kernels()});
  for (const std::string& name : rtc_testing::awkward_kernels()) CHECK(result_of(awkward.kernel(name)) == 7);
}

}  // namespace program_test
