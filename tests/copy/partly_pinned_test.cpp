// Host ranges that are pinned in part or in pieces, by the library or by raw HIP.
#include <memory>
#include <span>

#include "support/gate.hpp"
#include "support/testing.hpp"

namespace partly_pinned_test {

constexpr std::size_t parts = 3;
constexpr std::size_t part = 4096 / sizeof(int);
constexpr std::size_t n = parts * part;

/// Three pages, each of them pageable (0), in a pinned_region (1), or registered with raw HIP (2).
class patchwork {
 public:
  /// `ways` has a digit in base 3 for each page.
  explicit patchwork(int ways) {
    for (std::size_t i = 0; i < parts; ++i, ways /= 3) {
      const std::span<int> page = all().subspan(i * part, part);
      if (ways % 3 == 1) regions_.emplace_back(page);
      if (ways % 3 != 2) continue;
      hipbuf::check(hipHostRegister(page.data(), page.size_bytes(), hipHostRegisterMapped));
      registered_.push_back(page.data());
    }
  }
  patchwork(const patchwork&) = delete;
  patchwork& operator=(const patchwork&) = delete;
  ~patchwork() {
    for (int* page : registered_) (void)hipHostUnregister(page);
  }

  [[nodiscard]] std::span<int> all() const { return pages_->values; }

 private:
  struct alignas(4096) pages {
    int values[n];
  };
  std::unique_ptr<pages> pages_ = std::make_unique<pages>();
  std::vector<hipbuf::pinned_region<int>> regions_;
  std::vector<int*> registered_;
};

TEST_CASE("a host range is copied right however its pages are pinned") {
  const hipbuf::stream s;
  hipbuf::device_buffer<int> device(n);
  const std::vector<int> numbers = testing::counting(n, 1);
  for (int ways = 0; ways < 27; ++ways) {
    CAPTURE(ways);
    const patchwork host(ways);
    hipbuf::copy(numbers, host.all());
    hipbuf::fill(device, 0);
    hipbuf::copy_async(host.all(), device, s);
    CHECK(device.to_host(s) == numbers);

    hipbuf::fill(host.all(), 0);
    hipbuf::copy(device, host.all(), s);
    CHECK(testing::as_vector(host.all()) == numbers);

    const auto column = hipbuf::view(host.all(), 2 * parts, part / 2).slice(hipbuf::whole, 1);
    hipbuf::copy(device.view(2 * parts), column, s);
    CHECK((column(0) == 1 && column(3) == 4 && column(5) == 6 && host.all()[2] == 3));
    hipbuf::copy(column, device.last(2 * parts).view(2 * parts), s);
    CHECK(device.to_host().back() == 6);
  }
}

TEST_CASE("a copy with no stream comes after the work on every pinned piece of its range") {
  const hipbuf::stream s = testing::non_blocking();
  const patchwork host(1 + 0 * 3 + 1 * 9);
  const auto device = hipbuf::to_device(std::vector(part, 5));
  testing::gate busy(s);
  hipbuf::copy_async(device, host.all().last(part), s);
  busy.open_soon();
  std::vector<int> found(n);
  hipbuf::copy(host.all(), found);
  CHECK(found.back() == 5);
}

}  // namespace partly_pinned_test
