#include <array>
#include <hipbuf/interop/dlpack.hpp>
#include <memory>
#include <vector>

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
