// The three owners and pinned_region: making, moving, resizing and freeing them.
#include <algorithm>
#include <cstdint>
#include <limits>
#include <ranges>
#include <span>
#include <utility>

#include "support/gate.hpp"
#include "support/testing.hpp"

namespace buffer_test {

using hipbuf::bounds_error;
using hipbuf::device_buffer;
using hipbuf::hazard_error;
using hipbuf::managed_buffer;
using hipbuf::pinned_buffer;
using hipbuf::usage_error;
using testing::counting;
using ints = std::vector<int>;

template <class Owner>
constexpr bool move_only = !std::is_copy_constructible_v<Owner> && !std::is_copy_assignable_v<Owner> &&
                           std::is_nothrow_move_constructible_v<Owner> && std::is_nothrow_move_assignable_v<Owner> &&
                           std::is_nothrow_destructible_v<Owner>;
static_assert(move_only<device_buffer<int>> && move_only<pinned_buffer<int>> && move_only<managed_buffer<int>> &&
              move_only<hipbuf::pinned_region<int>>);
static_assert(!std::ranges::range<device_buffer<int>> && !std::ranges::range<hipbuf::device_span<int>>);
static_assert(std::ranges::contiguous_range<pinned_buffer<int>> && std::ranges::contiguous_range<managed_buffer<int>>);
static_assert(!std::is_convertible_v<int, device_buffer<int>>);
static_assert(std::is_trivially_copyable_v<hipbuf::device_span<int>>);
static_assert(std::is_same_v<decltype(std::declval<const device_buffer<int>&>().data()), const int*>);
static_assert(
    std::is_same_v<decltype(std::declval<const device_buffer<int>&>().first(1)), hipbuf::device_span<const int>>);
static_assert(std::is_same_v<decltype(std::declval<pinned_buffer<int>&>().first(1)), hipbuf::host_span<int>>);
static_assert(std::is_same_v<decltype(std::declval<managed_buffer<int>&>().first(1)), hipbuf::device_span<int>>);

template <class Owner>
Owner holding(const ints& values) {
  Owner owner(values.size());
  owner.copy_from(values);
  return owner;
}

std::uintptr_t address(const void* p) { return reinterpret_cast<std::uintptr_t>(p); }

hipbuf::detail::memory_kind kind_at(const void* p) {
  hipbuf::detail::memory_kind kind{};
  int device = 0;
  hipbuf::check(hipbuf::detail::query_address(p, kind, device));
  return kind;
}

#define OWNERS device_buffer<int>, pinned_buffer<int>, managed_buffer<int>

TEMPLATE_TEST_CASE("an owner has the size, device and contents that it was given", "", OWNERS) {
  const hipbuf::stream s;
  TestType owner(5, hipbuf::device::current());
  CHECK(owner.size() == 5);
  CHECK(owner.size_bytes() == 20);
  CHECK(!owner.empty());
  CHECK(address(owner.data()) % 256 == 0);
  CHECK(owner.device() == hipbuf::device::current());

  owner.copy_from(counting(5));
  CHECK(owner.to_host() == counting(5));
  owner.copy_from(counting(3, 7), s);
  CHECK(owner.to_host(s) == ints{7, 8, 9, 3, 4});
  ints out(6, -1);
  owner.copy_to(out);
  CHECK(out == ints{7, 8, 9, 3, 4, -1});
  owner.copy_to(std::span(out).last(5), s);
  CHECK(out == ints{7, 7, 8, 9, 3, 4});
}

TEMPLATE_TEST_CASE("an empty owner is null, and everything works on it", "", OWNERS) {
  TestType unset;
  TestType zero(0);
  auto emptied = holding<TestType>({1, 2});
  emptied.reset();
  for (TestType* owner : {&unset, &zero, &emptied}) {
    CHECK((owner->empty() && owner->size_bytes() == 0 && owner->data() == nullptr));
    CHECK(owner->to_host().empty());
    CHECK(owner->clone().data() == nullptr);
    owner->resize(2);
    owner->copy_from(counting(2));
    CHECK(owner->to_host() == counting(2));
  }
}

TEMPLATE_TEST_CASE("moving an owner hands over its memory, and keeps its spans valid", "", OWNERS) {
  auto first = holding<TestType>(counting(4));
  const auto all = first.span();
  TestType second(std::move(first));
  CHECK(first.data() == nullptr);  // NOLINT(bugprone-use-after-move)
  CHECK(second.data() == all.data());

  auto third = holding<TestType>(counting(9));
  const auto replaced = third.span();
  third = std::move(second);
  CHECK(second.empty());  // NOLINT(bugprone-use-after-move)
  TestType& same = third;
  third = std::move(same);
  CHECK(third.size() == 4);

  ints out(9);
  hipbuf::copy(all, out);
  CHECK(out == ints{0, 1, 2, 3, 0, 0, 0, 0, 0});
  CHECK_REFUSED(hazard_error, "stale view", hipbuf::copy(replaced, out));
}

TEMPLATE_TEST_CASE("resize keeps the elements that fit", "", OWNERS) {
  const hipbuf::stream s = testing::non_blocking();
  auto owner = holding<TestType>(counting(4));
  const auto before = owner.span();
  owner.resize(4);
  CHECK(owner.data() == before.data());

  owner.resize(6);
  hipbuf::fill(owner.last(2), 9);
  CHECK(owner.to_host() == ints{0, 1, 2, 3, 9, 9});
  CHECK_REFUSED(hazard_error, "freed or resized", hipbuf::fill(before, 0));
  owner.resize(3, s);
  CHECK(owner.to_host() == counting(3));
  CHECK_REFUSED(bounds_error, "-1 is negative", owner.resize(-1));
  CHECK(owner.to_host() == counting(3));
  owner.resize(0);
  owner.shrink_to_fit();
  CHECK(owner.data() == nullptr);
}

TEMPLATE_TEST_CASE("a clone has the same elements in memory of its own", "", OWNERS) {
  const hipbuf::stream s = testing::non_blocking();
  auto owner = holding<TestType>(counting(4));
  const TestType plain = owner.clone();
  const TestType on_stream = owner.clone(s);
  hipbuf::fill(owner, 0);
  CHECK(plain.to_host() == counting(4));
  CHECK(on_stream.to_host() == counting(4));
  CHECK(kind_at(plain.data()) == kind_at(owner.data()));
}

TEMPLATE_TEST_CASE("a count that is negative or overflows is refused", "", OWNERS) {
  constexpr std::size_t most = std::numeric_limits<std::ptrdiff_t>::max() / sizeof(int);
  CHECK_REFUSED(bounds_error, "-3 is negative", TestType(-3));
  CHECK_REFUSED(bounds_error, "overflow", TestType(most + 1));
  CHECK_REFUSED(bounds_error, "overflow", TestType(SIZE_MAX / sizeof(int) + 2));  // its bytes wrap to 4
}

#undef OWNERS

TEST_CASE("each owner has its own kind of memory") {
  using hipbuf::detail::memory_kind;
  CHECK(kind_at(device_buffer<int>(1).data()) == memory_kind::device);
  CHECK(kind_at(pinned_buffer<int>(1).data()) == memory_kind::pinned);
  CHECK(kind_at(managed_buffer<int>(1).data()) == memory_kind::managed);
}

TEST_CASE("a count may have any integer type") {
  CHECK(device_buffer<int>(static_cast<signed char>(3)).size() == 3);
  CHECK(device_buffer<int>(std::uint16_t{65535}).size() == 65535);
  CHECK(device_buffer<int>(3LL).size() == 3);
  CHECK_REFUSED(bounds_error, "-128 is negative", device_buffer<int>(static_cast<signed char>(-128)));
  CHECK_REFUSED(bounds_error, "negative", device_buffer<char>(INT64_MIN));
}

TEST_CASE("a request that no device can serve says what was asked and what there is") {
  constexpr std::size_t pebibyte = std::size_t{1} << 50;
  CHECK_REFUSED(hipbuf::out_of_memory, "asked for 1.0 PiB; ", device_buffer<char>(pebibyte));
  auto kept = hipbuf::to_device(counting(4));
  CHECK_REFUSED(hipbuf::out_of_memory, " free of ", kept.resize(pebibyte));
  CHECK(kept.to_host() == counting(4));
}

template <class Owner>
void round_trip_blobs() {
  using element = typename Owner::value_type;
  std::vector<element> values;
  values.reserve(5);
  for (std::size_t i = 0; i < 5; ++i) values.push_back(element::numbered(i));
  std::vector<Owner> owners;  // several at once, so that none is aligned by luck
  for (int i = 0; i < 4; ++i) {
    Owner& owner = owners.emplace_back(5);
    owner.copy_from(values);
    const std::uintptr_t first = address(owner.data());
    owner.resize(4);
    CHECK((first | address(owner.data())) % alignof(element) == 0);
    CHECK((owner.to_host() == std::vector(values.begin(), values.end() - 1)));
  }
}

TEST_CASE("elements that are aligned beyond what the runtime gives are aligned") {
  using page = testing::blob<4096, 4096>;
  round_trip_blobs<device_buffer<page>>();
  round_trip_blobs<pinned_buffer<page>>();
  round_trip_blobs<managed_buffer<page>>();
}

TEST_CASE("elements of an odd size make the round trip") { round_trip_blobs<device_buffer<testing::blob<7>>>(); }

struct labelled {
  explicit labelled(int v) : value(v) {}
  int value;
};

TEST_CASE("elements need no default constructor, and may be bool") {
  CHECK(hipbuf::to_device(std::vector{labelled(4), labelled(5)}).to_host().at(1).value == 5);
  const bool flags[] = {true, false, true};
  CHECK(hipbuf::to_device(flags).to_host() == std::vector{true, false, true});
}

TEST_CASE("an owner has the members of a span") {
  auto owner = hipbuf::to_device(counting(10));
  const auto& constant = owner;
  const auto is = [&](hipbuf::device_span<const int> part, int offset, std::size_t n) {
    return part.data() == owner.data() + offset && part.size() == n;
  };
  CHECK((is(owner, 0, 10) && is(constant, 0, 10) && is(owner.span(), 0, 10)));
  CHECK((is(owner.subspan(2, 3), 2, 3) && is(constant.subspan(2, 3), 2, 3)));
  CHECK((is(owner.subspan(7), 7, 3) && is(constant.subspan(10), 10, 0)));
  CHECK((is(owner.first(4), 0, 4) && is(constant.first(4), 0, 4)));
  CHECK((is(owner.last(4), 6, 4) && is(constant.last(4), 6, 4)));
  CHECK((owner.as_bytes().size() == 40 && constant.as_bytes().size() == 40));
  CHECK((owner.as<double>().size() == 5 && constant.as<short>().size() == 20));

  CHECK_REFUSED(bounds_error, "3 elements at offset 8 do not lie inside a span of 10", owner.subspan(8, 3));
  CHECK_REFUSED(bounds_error, "do not lie inside", owner.subspan(2, SIZE_MAX));
  CHECK_REFUSED(bounds_error, "do not lie inside", owner.first(11));
  CHECK_REFUSED(bounds_error, "do not lie inside", owner.last(11));
  CHECK_REFUSED(bounds_error, "not a whole number", owner.as<testing::blob<7>>());
  CHECK_REFUSED(bounds_error, "alignment", owner.subspan(1, 2).as<double>());
}

TEST_CASE("the host indexes pinned and managed memory, within bounds") {
  pinned_buffer<int> pinned(3);
  managed_buffer<int> managed(3);
  std::iota(pinned.begin(), pinned.end(), 1);
  pinned[2] = 7;
  hipbuf::copy(pinned, managed);
  CHECK(testing::as_vector(std::as_const(managed)) == ints{1, 2, 7});
  CHECK(std::as_const(managed)[1] == 2);
  CHECK_REFUSED(bounds_error, "index 3 is out of range", pinned[3]);
  CHECK_REFUSED(bounds_error, "index -1 is out of range", managed[-1]);
}

TEST_CASE("to_device takes a range, with a device or a stream") {
  const hipbuf::stream s = testing::non_blocking();
  const auto original = hipbuf::to_device(counting(3), hipbuf::device::current());
  CHECK(original.to_host() == counting(3));
  CHECK(hipbuf::to_device(counting(4), s).to_host() == counting(4));
  CHECK(hipbuf::to_device(original.last(2)).to_host() == ints{1, 2});
  CHECK(hipbuf::to_device(ints()).data() == nullptr);
}

TEST_CASE("a span is known to be stale after its address is reused") {
  device_buffer<int> first(100);
  const auto stale = first.span();
  first.reset();
  const auto second = hipbuf::to_device(counting(100));
  CHECK_REFUSED(hazard_error, "stale view", hipbuf::fill(stale, -1));
  CHECK(second.to_host() == counting(100));
}

TEST_CASE("clone and resize come after queued work on the buffer") {
  const hipbuf::stream s = testing::non_blocking();
  auto owner = hipbuf::to_device(counting(4));
  for (const int value : {5, 6}) {
    testing::gate busy(s);
    hipbuf::fill_async(owner, value, s);
    busy.open_soon();
    value == 5 ? void(owner = owner.clone()) : owner.resize(2);
    CHECK(owner.to_host() == ints(owner.size(), value));
  }
}

TEST_CASE("a buffer outlives the streams that it was used on, ours or foreign") {
  device_buffer<int> owner(4);
  {
    const hipbuf::stream ours = testing::non_blocking();
    hipbuf::fill_async(owner, 3, ours);
  }
  CHECK(owner.to_host() == ints(4, 3));
  {
    const testing::foreign_stream theirs;
    hipbuf::fill(owner, 4, theirs.ref());
  }
  CHECK(owner.to_host() == ints(4, 4));
}

TEST_CASE("a pinned source that is dropped while its upload is queued still arrives") {
  const hipbuf::stream s = testing::non_blocking();
  device_buffer<int> target(1000);
  auto source = holding<pinned_buffer<int>>(counting(1000));
  testing::gate busy(s);
  hipbuf::copy_async(source, target, s);
  busy.open_soon();
  source.reset();
  const auto successor = holding<pinned_buffer<int>>(ints(1000, -1));
  CHECK(target.to_host(s) == counting(1000));
}

constexpr std::size_t region_size = 1 << 16;

TEST_CASE("a region pins the caller's memory for as long as it lives") {
  using hipbuf::detail::memory_kind;
  ints memory = counting(region_size);
  hipbuf::pinned_region first(memory);
  CHECK((first.data() == memory.data() && first.size() == region_size && first[5] == 5));
  CHECK(kind_at(&memory.back()) == memory_kind::pinned);

  hipbuf::pinned_region second(std::move(first));
  first.reset();  // NOLINT(bugprone-use-after-move)
  CHECK(kind_at(memory.data()) == memory_kind::pinned);
  const auto stale = second.span();
  second = {};
  CHECK(kind_at(memory.data()) == memory_kind::pageable);
  CHECK_REFUSED(hazard_error, "stale view", hipbuf::fill(stale, 0));
  CHECK((memory == counting(region_size)));
  CHECK(hipbuf::pinned_region(std::span<int>()).empty());
}

TEST_CASE("a range cannot be pinned twice, and the first pin stays valid") {
  ints memory = counting(region_size);
  const std::span all(memory);
  const auto middle = all.subspan(region_size / 4, region_size / 2);
  const hipbuf::pinned_region region(middle);
  for (const auto again :
       {middle, middle.subspan(10, 10), all.first(region_size / 2), all.last(region_size / 2), all}) {
    CHECK_REFUSED(usage_error, "pinned already", hipbuf::pinned_region(again));
  }
  CHECK(kind_at(middle.data()) == hipbuf::detail::memory_kind::pinned);
  CHECK((hipbuf::to_device(region).to_host() == testing::as_vector(middle)));
}

TEST_CASE("memory that others pinned, or that is a device's, cannot be pinned") {
  pinned_buffer<int> pinned(4);
  device_buffer<int> on_device(4);
  CHECK_REFUSED(usage_error, "pinned already", hipbuf::pinned_region(pinned));
  CHECK_REFUSED(usage_error, "not host memory", hipbuf::pinned_region(std::span(on_device.data(), 4)));
}

TEST_CASE("dropping a region waits for transfers of its memory, by whatever name") {
  const hipbuf::stream s = testing::non_blocking();
  const auto source = hipbuf::to_device(counting(region_size));
  ints memory(region_size);
  hipbuf::pinned_region region(memory);
  testing::gate busy(s);
  hipbuf::copy_async(source, memory, s);
  CHECK(busy.never_waited());
  busy.open_soon();
  region.reset();
  CHECK((memory == counting(region_size)));
}

}  // namespace buffer_test
