// CMakeLists.txt links this into several programs, and picks by tag what must hold in each.
#include <array>
#include <vector>

#include "part.hpp"
#include "support/testing.hpp"

#pragma weak linking_kernel_part

namespace linking {

part load(void (*entry)(part&)) {
  REQUIRE(entry != nullptr);
  part result{};
  entry(result);
  return result;
}

TEST_CASE("a program of plain files has no kernels", "[no-kernels]") {
  CHECK_FALSE(hipbuf::has_kernels());
  CHECK_FALSE(load(linking_plain_part).has_kernels());
}

TEST_CASE("plain files get the kernels of a library that is linked with them", "[kernels]") {
  CHECK(hipbuf::has_kernels());
  CHECK(load(linking_plain_part).has_kernels());
}

TEST_CASE("a plain file fills and transposes, wherever its kernels come from", "[always]") {
  using triple = std::array<int, 3>;
  hipbuf::device_buffer<triple> filled(1000);
  hipbuf::fill(filled, triple{1, 2, 3});
  CHECK(filled.to_host() == std::vector(1000, triple{1, 2, 3}));

  auto matrix = hipbuf::to_device(std::vector{1, 2, 3, 4, 5, 6});
  hipbuf::device_buffer<int> transposed(6);
  hipbuf::copy(matrix.view(2, 3).permute(1, 0), transposed.view(3, 2));
  CHECK(transposed.to_host() == std::vector{1, 4, 2, 5, 3, 6});
}

TEST_CASE("a library's exception is caught by its type", "[always]") {
  const hipbuf::stream s;
  CHECK_THROWS_AS(load(linking_plain_part).from_default_pool(-1, s), hipbuf::bounds_error);
}

TEST_CASE("one library's kernel works on another's buffer and the program's stream", "[both-parts]") {
  const hipbuf::stream s({.non_blocking = true});
  auto values = load(linking_plain_part).from_default_pool(100, s);
  hipbuf::fill_async(values, 41, s);
  load(linking_kernel_part).add_one(values, s);
  CHECK(values.to_host(s) == std::vector(100, 42));
}

TEST_CASE("libraries share one default pool", "[both-parts]") {
  const hipbuf::stream s;
  const auto used = [&] { return hipbuf::default_pool(s.device()).stats().used; };
  const std::size_t before = used();
  auto first = load(linking_plain_part).from_default_pool(1024, s);
  const std::size_t each = used() - before;
  CHECK(each >= first.size_bytes());
  auto second = load(linking_kernel_part).from_default_pool(1024, s);
  CHECK(used() == before + 2 * each);

  first.reset();
  second.reset();
  CHECK(used() == before);
}

TEST_CASE("libraries share one error handler", "[both-parts]") {
  const hipbuf::error_handler ours = [](const hipbuf::error&) {};
  const hipbuf::error_handler original = load(linking_plain_part).set_error_handler(ours);
  CHECK(load(linking_kernel_part).set_error_handler(original) == ours);
}

}  // namespace linking
