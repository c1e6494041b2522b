// Descriptors are made by hand here. tests/fortran has those that a compiler makes.
#include <array>
#include <hipbuf/interop/fortran.hpp>
#include <numeric>
#include <vector>

#include "support/testing.hpp"

namespace descriptor_test {

using hipbuf::from_fortran, hipbuf::host_view;

class descriptor {
 public:
  /// Of doubles, with an {extent, stride in bytes} for each dimension.
  descriptor(void* first, std::initializer_list<std::array<CFI_index_t, 2>> dimensions) {
    CFI_cdesc_t& d = **this;
    d.base_addr = first;
    d.elem_len = sizeof(double);
    d.version = CFI_VERSION;
    d.attribute = CFI_attribute_other;
    d.type = CFI_type_double;
    for (const auto& [extent, stride] : dimensions) d.dim[d.rank++] = {0, extent, stride};
  }

  CFI_cdesc_t& operator*() { return *reinterpret_cast<CFI_cdesc_t*>(storage_.data()); }

 private:
  alignas(CFI_cdesc_t) std::array<std::byte, sizeof(CFI_cdesc_t) + CFI_MAX_RANK * sizeof(CFI_dim_t)> storage_{};
};

TEST_CASE("a Fortran section becomes a view of the same elements") {
  std::vector<double> a(std::size_t{10} * 4);
  std::iota(a.begin(), a.end(), 0);
  descriptor section(&a[1 + 10 * 3], {{4, 16}, {4, -80}});  // a(2:9:2, 4:1:-1)

  const auto v = from_fortran<host_view<const double, 2>>(*section);
  REQUIRE(v.extent(0) == 4);
  REQUIRE(v.extent(1) == 4);
  CHECK(&v(0, 0) == &a[31]);
  CHECK(&v(3, 0) == &a[37]);
  CHECK(&v(2, 3) == &a[5]);
}

TEST_CASE("a Fortran array of lower rank gets trailing axes of extent 1") {
  std::array<double, 3> a{};
  const auto v = from_fortran<host_view<double, 3>>(*descriptor(a.data(), {{3, 8}}));
  CHECK(v.size() == 3);
  CHECK(&v(2, 0, 0) == &a[2]);
  CHECK(&from_fortran<host_view<double, 0>>(*descriptor(a.data(), {}))() == a.data());
}

TEST_CASE("an empty Fortran section is an empty view, even with a negative extent") {
  double x = 0;
  CHECK(from_fortran<host_view<double, 2>>(*descriptor(&x, {{-4, 8}, {3, 80}})).empty());
  CHECK(from_fortran<host_view<double, 1>>(*descriptor(nullptr, {{0, 8}})).empty());
}

TEST_CASE("a type with no Fortran counterpart need only have the elements' size") {
  double x = 0;
  CHECK(from_fortran<host_view<std::array<char, 8>, 1>>(*descriptor(&x, {{1, 8}})).size() == 1);
  CHECK_THROWS_AS((from_fortran<host_view<std::array<char, 4>, 1>>(*descriptor(&x, {{1, 8}}))), hipbuf::usage_error);
}

TEST_CASE("a descriptor that a view cannot stand for is refused") {
  std::array<double, 8> a{};
  const auto as_vector = [](descriptor d) { return from_fortran<host_view<double, 1>>(*d); };

  CHECK_THROWS_AS((from_fortran<host_view<std::int64_t, 1>>(*descriptor(a.data(), {{2, 8}}))), hipbuf::usage_error);
  CHECK_THROWS_AS(as_vector({a.data(), {{2, 8}, {2, 16}}}), hipbuf::bounds_error);                      // its rank
  CHECK_THROWS_AS(as_vector({a.data(), {{2, 12}}}), hipbuf::bounds_error);                              // its spacing
  CHECK_THROWS_AS(as_vector({reinterpret_cast<char*>(a.data()) + 4, {{2, 8}}}), hipbuf::bounds_error);  // alignment
  CHECK_THROWS_AS(as_vector({a.data(), {{-1, 8}}}), hipbuf::usage_error);                               // assumed size

  descriptor unallocated(nullptr, {{2, 8}});
  (*unallocated).attribute = CFI_attribute_allocatable;
  CHECK_THROWS_AS(as_vector(unallocated), hipbuf::usage_error);
}

}  // namespace descriptor_test
