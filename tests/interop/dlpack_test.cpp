#include <array>
#include <hipbuf/interop/dlpack.hpp>
#include <memory>
#include <thread>
#include <vector>

#include "support/gate.hpp"
#include "support/testing.hpp"

namespace dlpack_test {

using hipbuf::range;

const DLDeviceType gpu = hipbuf::platform() == "nvidia" ? kDLCUDA : kDLROCM;

std::vector<int> elements(hipbuf::device_view<const int, 2> v) {
  std::vector<int> result(v.size());
  hipbuf::copy(v, hipbuf::view(result, v.extent(0), v.extent(1)));
  return result;
}

/// Another library's 3 x 4 tensor of the numbers from 0.
struct producer {
  hipbuf::device_buffer<int> memory = hipbuf::to_device(testing::counting(12));
  std::array<std::int64_t, 2> extents{3, 4};
  std::array<std::int64_t, 2> strides{};
  int deletions = 0;
  DLManagedTensor managed{{memory.data(), {gpu, memory.device().id()}, 2, {kDLInt, 32, 1}, extents.data(), nullptr, 0},
                          &deletions,
                          [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
};

TEST_CASE("an exported buffer is described in place") {
  hipbuf::device_buffer<std::complex<double>> buffer(5);
  const void* const address = buffer.data();
  const auto tensor = hipbuf::to_dlpack(std::move(buffer));

  const DLTensor& t = tensor.get()->dl_tensor;
  CHECK(t.data == address);
  CHECK(t.device.device_type == gpu);
  CHECK(t.device.device_id == hipbuf::device::current().id());
  CHECK(t.dtype.code == kDLComplex);
  CHECK(t.dtype.bits == 128);
  REQUIRE(t.ndim == 1);
  CHECK(t.shape[0] == 5);
  CHECK(t.strides[0] == 1);
}

TEST_CASE("element types have DLPack's codes") {
  CHECK(hipbuf::dlpack_type<float>.code == kDLFloat);
  CHECK(hipbuf::dlpack_type<std::int16_t>.code == kDLInt);
  CHECK(hipbuf::dlpack_type<std::int16_t>.bits == 16);
  CHECK(hipbuf::dlpack_type<std::uint8_t>.code == kDLUInt);
  CHECK(hipbuf::dlpack_type<bool>.code == 6);
}

TEST_CASE("an exported section keeps its owner until the consumer calls the deleter") {
  auto owner = std::make_shared<hipbuf::device_buffer<int>>(hipbuf::to_device(testing::counting(12)));
  const std::weak_ptr watch = owner;
  DLManagedTensor* const managed =
      hipbuf::to_dlpack(owner->view(3, 4).slice(range{2, -1, -1}, range{1, 4, 2}), owner).release();
  owner.reset();
  {
    const hipbuf::dlpack_tensor consumer(managed);
    CHECK(elements(consumer.view<const int, 2>()) == std::vector{9, 11, 5, 7, 1, 3});
    CHECK_FALSE(watch.expired());
  }
  CHECK(watch.expired());
}

TEST_CASE("memory changes hands only after queued work") {
  const hipbuf::stream s({.non_blocking = true});
  hipbuf::device_buffer<int> buffer(1000, s);
  hipbuf::fill_async(buffer, 7, s);
  bool reached = false;

  s.enqueue([&] { reached = true; });
  DLManagedTensor* const exported = hipbuf::to_dlpack(std::move(buffer)).release();
  CHECK(std::exchange(reached, false));

  s.enqueue([&] { reached = true; });
  exported->deleter(exported);
  CHECK(std::exchange(reached, false));

  producer other;
  s.enqueue([&] { reached = true; });
  (void)hipbuf::dlpack_tensor(&other.managed);
  CHECK(reached);
}

TEST_CASE("an empty buffer makes an empty tensor") {
  const auto tensor = hipbuf::to_dlpack(hipbuf::device_buffer<float>());
  CHECK(tensor.view<float, 1>().empty());
}

TEST_CASE("an empty tensor has null data, and the device of its buffer") {
  const hipbuf::device last(hipbuf::device::count() - 1);
  const auto owner = std::make_shared<hipbuf::device_buffer<int>>(4, last);
  const hipbuf::stream s(last);
  const hipbuf::dlpack_tensor<> tensors[] = {hipbuf::to_dlpack(hipbuf::device_buffer<int>(0, last)),
                                             hipbuf::to_dlpack(hipbuf::device_buffer<int>(0, s)),
                                             hipbuf::to_dlpack(owner->view(0, 4), owner)};
  for (const auto& tensor : tensors) {
    CHECK(tensor.get()->dl_tensor.data == nullptr);
    CHECK(tensor.device() == last);
  }
}

TEST_CASE("a tensor keeps its values whatever is done to the owner") {
  const hipbuf::stream s;
  hipbuf::memory_pool pool;
  const auto make = [&, pooled = GENERATE(false, true)](int value) {
    auto buffer = pooled ? hipbuf::device_buffer<int>(12, s, pool) : hipbuf::device_buffer<int>(12);
    hipbuf::fill(buffer, value, s);
    return buffer;
  };
  auto owner = std::make_shared<hipbuf::device_buffer<int>>(make(5));
  const auto old_view = owner->view(3, 4);
  auto first = hipbuf::to_dlpack(old_view, owner);
  auto second = hipbuf::to_dlpack(old_view, nullptr, s);
  const int way = GENERATE(0, 1, 2, 3);
  if (way == 0) owner->resize(1000);
  if (way == 1) owner->reset();
  if (way == 2) *owner = make(6);
  if (way == 3) (void)hipbuf::device_buffer<int>(std::move(*owner));

  CHECK_REFUSED(hipbuf::hazard_error, "stale view", hipbuf::to_dlpack(old_view, owner));
  owner.reset();
  first = {};
  {
    const auto other = make(9);
    CHECK(elements(second.view<int, 2>()) == std::vector(12, 5));
  }
  second = {};
  s.synchronize();
  CHECK(pool.stats().used == 0);
}

TEST_CASE("an export to a stream orders it, and makes the host wait for nothing") {
  const hipbuf::stream producer_stream = testing::non_blocking();
  const hipbuf::stream consumer = testing::non_blocking();
  hipbuf::memory_pool pool;
  const auto owner = std::make_shared<hipbuf::device_buffer<int>>(
      GENERATE(false, true) ? hipbuf::device_buffer<int>(4, consumer, pool) : hipbuf::device_buffer<int>(4));
  hipbuf::fill(*owner, 0, consumer);
  hipbuf::pinned_buffer<int> found(4);
  testing::gate busy(producer_stream);
  hipbuf::fill_async(*owner, 7, producer_stream);

  DLManagedTensor* const managed = hipbuf::to_dlpack(owner->view(4), owner, consumer).release();
  hipbuf::check(hipMemcpyAsync(found.data(), managed->dl_tensor.data, found.size_bytes(), hipMemcpyDeviceToHost,
                               consumer.native()));
  managed->deleter(managed);
  CHECK(busy.never_waited());
  busy.open_soon();
  consumer.synchronize();
  CHECK(testing::as_vector(found) == std::vector(4, 7));
}

TEST_CASE("a block that was exported to a stream is not reused under the consumer's work") {
  const hipbuf::stream s = testing::non_blocking();
  const hipbuf::stream consumer = testing::non_blocking();
  hipbuf::memory_pool pool;
  DLManagedTensor* const managed = hipbuf::to_dlpack(hipbuf::device_buffer<int>(4, s, pool), consumer).release();
  testing::gate busy(consumer);
  hipbuf::check(hipMemsetAsync(managed->dl_tensor.data, 0, 4 * sizeof(int), consumer.native()));
  managed->deleter(managed);

  hipbuf::device_buffer<int> fresh(4, s, pool);
  hipbuf::fill(fresh, 1, s);
  busy.open();
  consumer.synchronize();
  CHECK(fresh.to_host(s) == std::vector(4, 1));
}

TEST_CASE("an import with a stream is deleted after that stream's work, with no wait") {
  const hipbuf::stream s = testing::non_blocking();
  producer other;
  hipbuf::pinned_buffer<int> found(12);
  testing::gate busy(s);
  {
    const hipbuf::dlpack_tensor tensor(&other.managed, s);
    hipbuf::copy_async(tensor.view<const int, 2>(), found.view(3, 4), s);
  }
  CHECK(busy.never_waited());
  CHECK(other.deletions == 0);
  busy.open_soon();
  s.synchronize();
  CHECK(other.deletions == 1);
  CHECK(testing::as_vector(found) == testing::counting(12));

  (void)hipbuf::dlpack_tensor(&other.managed, s);
  CHECK(other.deletions == 2);
}

TEST_CASE("pinned memory is exported after its transfers, and imported again") {
  const hipbuf::stream s = testing::non_blocking();
  const auto source = hipbuf::to_device(testing::counting(12));
  hipbuf::pinned_buffer<int> pinned(12);
  testing::gate busy(s);
  hipbuf::copy_async(source, pinned, s);
  busy.open_soon();
  const auto tensor = hipbuf::to_dlpack(std::move(pinned));
  CHECK(tensor.get()->dl_tensor.device.device_type == kDLCPU);
  CHECK(tensor.pinned_view<int, 1>()(11) == 11);
  CHECK_REFUSED(hipbuf::usage_error, "this platform's GPU", tensor.view<int, 1>());

  std::vector<int> pageable(4);
  CHECK_REFUSED(hipbuf::usage_error, "not of pinned memory", hipbuf::to_dlpack(hipbuf::view(pageable, 4), nullptr));
  const hipbuf::pinned_region region(pageable);
  CHECK(hipbuf::to_dlpack(hipbuf::view(pageable, 2, 2), nullptr, s).get()->dl_tensor.data == pageable.data());
}

TEST_CASE("a consumer may destroy its stream once it has called the deleter") {
  const hipbuf::stream s = testing::non_blocking();
  const testing::reported_errors reported;
  auto owner = std::make_shared<hipbuf::device_buffer<char>>(4, s);
  hipbuf::fill(*owner, 'a', s);
  {
    const testing::foreign_stream theirs;
    const auto tensor = hipbuf::to_dlpack(owner->view(4), owner, theirs.ref());
    hipbuf::check(hipMemsetAsync(owner->data(), 'b', 4, theirs.ref().native()));
  }
  CHECK(owner->element(3) == 'b');
  owner.reset();
  CHECK(reported.text().empty());
}

TEST_CASE("a tensor on the per-thread stream is deleted after that stream's work, whichever thread drops it") {
  const hipbuf::stream_ref mine(hipStreamPerThread, hipbuf::device::current());
  producer other;
  hipbuf::dlpack_tensor tensor(&other.managed, mine);
  testing::gate busy(mine);
  hipbuf::check(hipMemsetAsync(other.memory.data(), 0, sizeof(int), hipStreamPerThread));
  std::thread([&] { tensor = {}; }).join();
  CHECK(other.deletions == 0);
  busy.open_soon();
  hipbuf::device::current().synchronize();
  CHECK(other.deletions == 1);
}

TEST_CASE("the deleter of a pinned tensor with no stream waits for another device's work") {
  SKIP_IF(hipbuf::device::count() < 2, "it takes two devices");
  const hipbuf::stream far(hipbuf::device(1));
  hipbuf::device_buffer<int> source(4, far.device());
  hipbuf::fill(source, 7);
  const auto owner = std::make_shared<hipbuf::pinned_buffer<int>>(4);
  (*owner)[3] = 0;
  {
    const auto tensor = hipbuf::to_dlpack(owner->view(4), owner);
    hipbuf::check(
        hipMemcpyAsync(owner->data(), source.data(), source.size_bytes(), hipMemcpyDeviceToHost, far.native()));
  }
  CHECK((*owner)[3] == 7);
}

TEST_CASE("host memory is not exported as a device's") {
  std::vector<int> host(4);
  CHECK_THROWS_AS(hipbuf::to_dlpack(hipbuf::device_view<int, 1>(host.data(), 4), nullptr), hipbuf::usage_error);
}

TEST_CASE("an imported tensor is row-major unless it has strides, and starts at its offset") {
  producer other;
  const hipbuf::dlpack_tensor tensor(&other.managed);
  CHECK(tensor.device() == other.memory.device());
  CHECK(elements(tensor.view<int, 2>()) == testing::counting(12));

  other.extents = {2, 2};
  other.strides = {2, 4};
  other.managed.dl_tensor.strides = other.strides.data();
  other.managed.dl_tensor.byte_offset = sizeof(int);
  CHECK(elements(tensor.view<int, 2>()) == std::vector{1, 5, 3, 7});
}

TEST_CASE("an imported tensor is deleted once, by its last owner") {
  producer other;
  hipbuf::dlpack_tensor first(&other.managed);
  auto second = std::move(first);
  first = {};
  CHECK(other.deletions == 0);
  second = {};
  CHECK(other.deletions == 1);
  CHECK_THROWS_AS((second.view<int, 2>()), hipbuf::usage_error);
}

TEST_CASE("a view that does not match its tensor is refused, and the tensor is still deleted") {
  producer other;
  {
    const hipbuf::dlpack_tensor tensor(&other.managed);
    CHECK_THROWS_AS((tensor.view<float, 2>()), hipbuf::usage_error);
    CHECK_THROWS_AS((tensor.view<int, 3>()), hipbuf::bounds_error);
    other.managed.dl_tensor.byte_offset = 2;
    CHECK_THROWS_AS((tensor.view<int, 2>()), hipbuf::bounds_error);
    other.managed.dl_tensor.byte_offset = 0;
    other.extents[1] = -4;
    CHECK_THROWS_AS((tensor.view<int, 2>()), hipbuf::bounds_error);
    other.managed.dl_tensor.device.device_type = kDLCPU;
    CHECK_THROWS_AS((tensor.view<int, 2>()), hipbuf::usage_error);
  }
  CHECK(other.deletions == 1);
}

#ifdef DLPACK_MAJOR_VERSION
TEST_CASE("a versioned tensor of const elements is read-only") {
  const auto owner = std::make_shared<const hipbuf::device_buffer<int>>(hipbuf::to_device(testing::counting(12)));
  const auto tensor = hipbuf::to_dlpack<DLManagedTensorVersioned>(owner->view(3, 4), owner);
  CHECK((tensor.get()->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0);
  CHECK(elements(tensor.view<const int, 2>()) == testing::counting(12));
  CHECK_THROWS_AS((tensor.view<int, 2>()), hipbuf::usage_error);

  tensor.get()->version.major = 2;
  CHECK_THROWS_AS((tensor.view<const int, 2>()), hipbuf::usage_error);
}
#endif

}  // namespace dlpack_test
