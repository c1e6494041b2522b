// The exceptions, the places that they blame, and the handler.
#include <functional>
#include <utility>

#include "support/testing.hpp"

namespace error_test {

using hipbuf::error;
using hipbuf::hip_error;

template <class Error, class Base>
constexpr bool is_a = std::is_base_of_v<Base, Error> && std::is_nothrow_copy_constructible_v<Error>;
static_assert(is_a<error, std::runtime_error> && is_a<hip_error, error> && is_a<hipbuf::out_of_memory, hip_error> &&
              is_a<hipbuf::bounds_error, error> && is_a<hipbuf::usage_error, error> &&
              is_a<hipbuf::hazard_error, error> && is_a<hipbuf::compile_error, error>);

template <class Error = error>
Error thrown_by(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& e) {
    return e;
  }
  throw std::logic_error("nothing was thrown");
}

bool blames(const error& e, unsigned line) {
  return e.where().line() == line && std::string_view(e.where().file_name()) == __FILE__ &&
         std::string_view(e.what()).starts_with(__FILE__ ":" + std::to_string(line) + ": ");
}

__global__ void take_short(short /*value*/) {}

#define CHECK_BLAMED(...) CHECK(blames(thrown_by([&] { (void)(__VA_ARGS__); }), __LINE__))

TEST_CASE("every refusal names the caller's file and line") {
  const hipbuf::stream s;
  const hipbuf::stream_ref none;
  const hipbuf::stream_set set(1);
  const hipbuf::timer timer;
  hipbuf::device_buffer<int> buffer(4);
  hipbuf::pinned_buffer<int> pinned(4);
  std::vector<int> five(5);

  CHECK_BLAMED(hipbuf::check(hipErrorInvalidValue));
  CHECK_BLAMED(hipbuf::device(-1));
  CHECK_BLAMED(hipbuf::device::for_rank(-1));
  CHECK_BLAMED(hipbuf::device_buffer<int>(-1));
  CHECK_BLAMED(hipbuf::device_buffer<int>(SIZE_MAX));
  CHECK_BLAMED(hipbuf::device_buffer<char>(std::size_t{1} << 50));
  CHECK_BLAMED(hipbuf::device_buffer<int>(1, none));
  CHECK_BLAMED(hipbuf::pinned_region(pinned));
  CHECK_BLAMED(hipbuf::to_device(five, none));
  CHECK_BLAMED(buffer.resize(SIZE_MAX));
  CHECK_BLAMED(buffer.clone(none));
  CHECK_BLAMED(buffer.subspan(1, 4));
  CHECK_BLAMED(buffer.last(5));
  CHECK_BLAMED(buffer.as<testing::blob<7>>());
  CHECK_BLAMED(buffer.copy_from(five));
  CHECK_BLAMED(buffer.copy_to(five, none));
  CHECK_BLAMED(buffer.to_host(none));
  CHECK_BLAMED(hipbuf::copy(five, buffer));
  CHECK_BLAMED(hipbuf::copy_async(five, buffer, s));
  CHECK_BLAMED(hipbuf::fill(buffer, 0, none));
  CHECK_BLAMED(none.synchronize());
  CHECK_BLAMED(none.record());
  CHECK_BLAMED(s.wait(none));
  CHECK_BLAMED(set[1]);
  CHECK_BLAMED(timer.seconds());
  CHECK_BLAMED(hipbuf::cover(SIZE_MAX));
  CHECK_BLAMED(hipbuf::launch(take_short, {-1, 1}, s, 0));
  CHECK_BLAMED(hipbuf::launch(take_short, {1, 5000}, s, 0));
  CHECK_BLAMED(hipbuf::launch(take_short, {1, 1}, s, 1 << 20));
}

void upload(const std::vector<int>& values, hipbuf::call_site where = hipbuf::call_site::here()) {
  hipbuf::copy(values, hipbuf::device_span<int>(), where);
}

TEST_CASE("a wrapper that passes its call site on has its caller blamed") { CHECK_BLAMED(upload({1})); }

#undef CHECK_BLAMED

TEST_CASE("an error with no known place has only its message") {
  const error e("lost", hipbuf::call_site());
  CHECK((e.what() == std::string("lost") && e.where().line() == 0));
}

TEST_CASE("check throws the status with its name, and tells exhaustion apart") {
  hipbuf::check(hipSuccess);
  const auto invalid = thrown_by<hip_error>([] { hipbuf::check(hipErrorInvalidValue); });
  CHECK(invalid.code() == hipErrorInvalidValue);
  CHECK(testing::contains(invalid.what(), "ErrorInvalidValue"));
  CHECK(!testing::contains(invalid.what(), "no GPU"));
  CHECK(thrown_by<hipbuf::out_of_memory>([] { hipbuf::check(hipErrorOutOfMemory); }).code() == hipErrorOutOfMemory);
}

TEST_CASE("a failure that was thrown is not reported again") {
  void* memory = nullptr;
  CHECK_THROWS_AS(hipbuf::check(hipMalloc(&memory, std::size_t{1} << 50)), hipbuf::out_of_memory);
  CHECK(hipGetLastError() == hipSuccess);
  CHECK_THROWS_AS(hipbuf::device_buffer<char>(std::size_t{1} << 50), hipbuf::out_of_memory);
  CHECK(hipGetLastError() == hipSuccess);
}

TEST_CASE("a launch does not report an earlier call's failure as its own") {
  const hipbuf::stream s;
  void* memory = nullptr;
  REQUIRE(hipMalloc(&memory, std::size_t{1} << 50) == hipErrorOutOfMemory);
  CHECK_NOTHROW(hipbuf::launch(take_short, {1, 1}, s, 0));
  CHECK_NOTHROW(s.synchronize());
  (void)hipGetLastError();
}

TEST_CASE("a compile error keeps its log, whatever characters it holds") {
  const hipbuf::compile_error e("100% wrong", "line 3: %s %n", hipbuf::call_site());
  CHECK(e.log() == "line 3: %s %n");
  CHECK(e.what() == std::string("100% wrong\nline 3: %s %n"));
}

TEST_CASE("setting the handler gives back the one before") {
  const hipbuf::error_handler quiet = [](const error&) {};
  const hipbuf::error_handler before = hipbuf::set_error_handler(quiet);
  CHECK((hipbuf::set_error_handler(before) == quiet));
}

}  // namespace error_test
