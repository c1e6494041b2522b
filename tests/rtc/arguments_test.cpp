// Arguments are checked against the real signature of a kernel that was compiled at run time.
#include <array>
#include <cstdint>
#include <hipbuf/rtc.hpp>

#include "support/testing.hpp"

namespace arguments_test {

using testing::contains;

constexpr const char* kernels = R"(
struct pair { double first, second; };
enum class mode : unsigned char { plain, twice };

__global__ void scale(float* out, const float* in, float factor, int n) {
  for (std::size_t i : hipbuf::grid_stride(n)) out[i] = factor * in[i];
}
__global__ void integers(long long* out, signed char a, unsigned short b, long long c, unsigned long long d) {
  out[0] = a, out[1] = b, out[2] = c, out[3] = (long long)(d >> 1);
}
__global__ void mixed(hipbuf::device_span<double> out, pair p, mode m, bool negate, const void* optional) {
  out[0] = (p.first + p.second) * (m == mode::twice ? 2 : 1) * (negate ? -1 : 1) + (optional ? 100 : 0);
}
__global__ void corner(hipbuf::device_view<const float, 2> v, float* out) { *out = v(1, 1); }
__global__ void fast_corner(hipbuf::device_view<const float, 2, hipbuf::column_major> v, float* out) { *out = v(0, 1); }
template <class... Values>
__global__ void total(int* out, Values... values) { *out = (0 + ... + values); }
__global__ void nothing() {}
)";

struct fixture {
  /// The message of the usage_error that a launch is refused with.
  template <class... Arguments>
  std::string refusal(const char* kernel, Arguments&&... arguments) {
    return testing::message_of<hipbuf::usage_error>(
               [&] { hipbuf::launch(program.kernel(kernel), {}, s, arguments...); })
        .value_or("");
  }

  hipbuf::program program = hipbuf::program::from_source(
      kernels, {.kernels = {"scale", "integers", "mixed", "corner", "fast_corner", "nothing"}});
  hipbuf::compiled_kernel scale = program.kernel("scale");
  hipbuf::stream s;
  hipbuf::device_buffer<float> in = hipbuf::to_device(std::vector<float>{1, 2, 3, 4});
  hipbuf::device_buffer<float> out = hipbuf::to_device(std::vector<float>(4));
};

TEST_CASE_METHOD(fixture, "owners, spans, views, bytes and raw pointers go to a pointer parameter") {
  hipbuf::launch(scale, {}, s, out, in, 2.0F, 1);
  hipbuf::launch(scale, {}, s, out.subspan(1), in.view(2, 2).slice(1, hipbuf::whole), 2.0F, 1);
  hipbuf::launch(scale, {}, s, out.subspan(2).as_bytes(), in.data() + 3, 2.0F, 1);
  hipbuf::launch(scale, {}, s, static_cast<void*>(out.data() + 3), std::as_const(in), 5.0F, 1);
  CHECK(out.to_host(s) == std::vector<float>{2, 6, 8, 5});
}

TEST_CASE_METHOD(fixture, "a wrong number of arguments names the kernel") {
  CHECK(contains(refusal("scale", out, in, 2.0F), "kernel scale takes 4 arguments, and was given 3"));
  CHECK(contains(refusal("nothing", 1), "kernel nothing takes 0 arguments, and was given 1"));
  CHECK_NOTHROW(hipbuf::launch(program.kernel("nothing"), {}, s));
}

TEST_CASE_METHOD(fixture, "a wrong kind or size names the kernel and the position, and launches nothing") {
  CHECK(contains(refusal("scale", out, in, 2.0, 4),
                 "argument 3 (index 2) of kernel scale does not match its parameter: given double, expected float"));
  CHECK(contains(refusal("scale", out, in, 2, 4), "given signed 32-bit integer, expected float"));
  CHECK(contains(refusal("scale", out, in, 2.0F, 4.0F), "given float, expected signed 32-bit integer"));
  CHECK(contains(refusal("scale", out, in, 2.0F, in.data()), "given pointer to float, expected signed 32-bit integer"));
  CHECK(contains(refusal("scale", out, std::size_t{0}, 2.0F, 4), "expected pointer to const float"));
  CHECK(contains(refusal("scale", out, std::array<float, 2>{}, 2.0F, 4), "given object of 8 bytes"));
  CHECK(contains(refusal("scale", out), "arguments_test.cpp:"));
  CHECK(out.to_host(s) == std::vector<float>(4));
}

TEST_CASE_METHOD(fixture, "memory must match in element type, rank and constness") {
  CHECK(contains(refusal("scale", out.as<int>(), in, 2.0F, 4), "argument 1"));
  CHECK(contains(refusal("scale", out, in.as<double>(), 2.0F, 2), "given device_span of double"));
  CHECK(contains(refusal("scale", std::as_const(out), in, 2.0F, 4), "given device_span of const float"));
  CHECK(contains(refusal("corner", in, out), "expected rank-2 device_view of const float"));
  CHECK(contains(refusal("corner", in.view(1, 2, 2), out), "given rank-3 device_view of float"));
  CHECK(contains(refusal("corner", in.data(), out), "given pointer to float"));
  hipbuf::launch(program.kernel("corner"), {}, s, in.view(2, 2), out);
  CHECK(out.to_host(s).at(0) == 4);
}

TEST_CASE_METHOD(fixture, "a view goes to a parameter with a fast axis only if that has stride 1") {
  const hipbuf::compiled_kernel kernel = program.kernel("fast_corner");
  CHECK_REFUSED(hipbuf::bounds_error, "has stride 2 along axis 0", hipbuf::launch(kernel, {}, s, in.view(2, 2), out));
  hipbuf::launch(kernel, {}, s, in.view(hipbuf::column_major, 2, 2), out);
  const hipbuf::device_view<const float, 2, hipbuf::row_major> fast = in.view(2, 2);
  hipbuf::launch(program.kernel("corner"), {}, s, fast, out.subspan(1));
  CHECK(out.to_host(s) == std::vector<float>{3, 4, 0, 0});
}

TEST_CASE_METHOD(fixture, "an integer goes to any parameter that it fits") {
  hipbuf::device_buffer<long long> results(4);
  const auto run = [&](auto... values) {
    hipbuf::launch(program.kernel("integers"), {}, s, results, values...);
    return results.to_host(s);
  };
  CHECK(run(-128L, 65535, std::int8_t{-1}, UINT64_MAX) == std::vector<long long>{-128, 65535, -1, INT64_MAX});
  CHECK(run(127U, 'a', INT64_MIN, 2) == std::vector<long long>{127, 'a', INT64_MIN, 1});
  CHECK_REFUSED(hipbuf::bounds_error, "(index 1) of kernel integers is -129", run(-129, 0, 0, 0));
  CHECK_THROWS_AS(run(128, 0, 0, 0), hipbuf::bounds_error);
  CHECK_THROWS_AS(run(0, 65536, 0, 0), hipbuf::bounds_error);
  CHECK_THROWS_AS(run(0, 0, UINT64_MAX, 0), hipbuf::bounds_error);
  CHECK_THROWS_AS(run(0, 0, 0, -1), hipbuf::bounds_error);
}

TEST_CASE_METHOD(fixture, "structs, enumerations, bools and null pass by value") {
  enum class mode : std::uint8_t { plain, twice };
  hipbuf::device_buffer<double> result(1);
  hipbuf::launch(program.kernel("mixed"), {}, s, result, std::array{1.0, 2.0}, mode::twice, true, nullptr);
  CHECK(result.to_host(s).at(0) == -6);
  CHECK(contains(refusal("mixed", result, std::array{1.0F, 2.0F}, mode::twice, true, nullptr),
                 "given object of 8 bytes, expected object of 16 bytes"));
}

TEST_CASE_METHOD(fixture, "an argument list is set in any order, copied and reused") {
  hipbuf::argument_list list;
  list.set(3, out.size()).set(0, out).set(1, in).set(2, 2.0F);
  hipbuf::launch(scale, {}, s, list);
  const hipbuf::argument_list copy = list;
  list.set(0, out.subspan(2)).set(2, -1.0F).set(3, 2);
  hipbuf::launch(scale, {}, s, list);
  list.clear();
  CHECK(list.size() == 0);
  CHECK(out.to_host(s) == std::vector<float>{2, 4, -1, -2});
  hipbuf::launch(scale, {}, s, copy);
  CHECK(out.to_host(s) == std::vector<float>{2, 4, 6, 8});
}

TEST_CASE_METHOD(fixture, "an unset or surplus index is refused") {
  hipbuf::argument_list list;
  list.set(0, out).set(1, in).set(3, 4);
  CHECK(contains(refusal("scale", list), "argument 3 (index 2) of kernel scale was never set"));
  list.set(2, 1.0F).set(4, 0);
  CHECK(contains(refusal("scale", list), "takes 4 arguments, and was given 5"));
  CHECK_THROWS_AS(list.set(-1, 0), hipbuf::bounds_error);
  CHECK_THROWS_AS(list.set(SIZE_MAX, 0), hipbuf::bounds_error);
  CHECK(list.size() == 5);
}

TEST_CASE_METHOD(fixture, "untyped bytes are copied, and checked by size") {
  float* const pointer = out.data();
  float factor = 3;
  const std::int64_t wide = 4;
  hipbuf::argument_list list;
  list.set_bytes(0, &pointer, sizeof pointer).set(1, in).set_bytes(2, &factor, sizeof factor).set_bytes(3, &wide, 8);
  factor = 0;
  CHECK(contains(refusal("scale", list),
                 "(index 3) of kernel scale does not match its parameter: given 8 untyped bytes"));
  hipbuf::launch(scale, {}, s, list.set_bytes(3, &wide, 4));
  CHECK(out.to_host(s) == std::vector<float>{3, 6, 9, 12});
  CHECK_THROWS_AS(list.set_bytes(0, nullptr, 8), hipbuf::usage_error);
  CHECK_THROWS_AS(list.set_bytes(0, &wide, 0), hipbuf::bounds_error);
}

TEST_CASE_METHOD(fixture, "a list of a hundred arguments works") {
  hipbuf::device_buffer<int> sum(1);
  hipbuf::argument_list list;
  std::string name = "total<int";
  list.set(0, sum).set(1, 1);
  for (int i = 2; i <= 100; ++i) {
    list.set(i, i);
    name += ", int";
  }
  hipbuf::launch(program.kernel(name + ">"), {}, s, list);
  CHECK(sum.to_host(s).at(0) == 5050);
}

TEST_CASE_METHOD(fixture, "a list whose buffer is gone is refused") {
  hipbuf::argument_list list;
  list.set(0, out).set(1, in).set(2, 1.0F).set(3, 4);
  in.reset();
  CHECK_THROWS_AS(hipbuf::launch(scale, {}, s, list), hipbuf::hazard_error);
}

}  // namespace arguments_test
