/// @file
/// Sharing device memory with PyTorch, JAX, CuPy and others through DLPack, with no copy.
/// It needs `dlpack/dlpack.h`, 0.6 or later. From 1.0 on, `Managed` may be `DLManagedTensorVersioned`.
#pragma once

#include <dlpack/dlpack.h>

#include <array>
#include <complex>
#include <cstdint>
#include <hipbuf/buffer.hpp>
#include <memory>
#include <type_traits>
#include <utility>

namespace hipbuf {
namespace detail {

template <class T>
constexpr DLDataType builtin_dlpack_type() noexcept {
  constexpr bool complex = std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;
  constexpr bool real = std::is_same_v<T, float> || std::is_same_v<T, double>;
  static_assert(complex || real || std::is_integral_v<T>, "hipbuf: specialise dlpack_type for this element type");
  std::uint8_t code = std::is_signed_v<T> ? kDLInt : kDLUInt;
  if (real) code = kDLFloat;
  if (complex) code = kDLComplex;
  if (std::is_same_v<T, bool>) code = 6;  // kDLBool, which has no name before DLPack 0.8
  return {code, static_cast<std::uint8_t>(8 * sizeof(T)), 1};
}

template <class Managed>
concept versioned = requires(Managed m) { m.version; };

inline constexpr DLDeviceType dlpack_gpu = on_nvidia ? kDLCUDA : kDLROCM;
inline constexpr std::uint64_t dlpack_read_only = 1;

inline bool is_on_gpu(DLDevice d) noexcept {
  return d.device_type == dlpack_gpu || (on_nvidia && d.device_type == kDLCUDAManaged);
}

/// Neither side can know the other's streams, so memory changes hands only when the device is idle.
inline void wait_before_release(DLDevice d) noexcept {
  if (!is_on_gpu(d) || the_runtime().gone) return;
  or_report([&] { device(d.device_id).synchronize(); });
}

}  // namespace detail

/// What DLPack calls the element type `T`. It covers `bool`, integers, `float`, `double` and `std::complex` of those
/// two; specialise it for others, such as half precision.
template <class T>
inline constexpr DLDataType dlpack_type = detail::builtin_dlpack_type<T>();

/// Owns a DLPack tensor, from another library or from `to_dlpack`. Destroying it waits for the tensor's device, as
/// `hipFree` does, and then calls the tensor's deleter.
template <class Managed = DLManagedTensor>
class dlpack_tensor {
 public:
  /// Owns nothing.
  dlpack_tensor() noexcept = default;
  /// Takes over `managed`, which may be null. Work that the producer has queued on it may still be running.
  explicit dlpack_tensor(Managed* managed) noexcept : managed_(managed) {}

  /// Whether it owns a tensor.
  explicit operator bool() const noexcept { return managed_ != nullptr; }
  /// The tensor, still owned by this object, or null.
  [[nodiscard]] Managed* get() const noexcept { return managed_.get(); }
  /// Gives up the tensor to a consumer, which must call its deleter.
  [[nodiscard]] Managed* release() noexcept { return managed_.release(); }

  /// The device that holds the elements.
  /// @throws usage_error if there is no tensor, or it is of an unknown version or not on this platform's GPU.
  [[nodiscard]] hipbuf::device device(call_site where = call_site::here()) const {
    return hipbuf::device(open(where).device.device_id, where);
  }

  /// The elements, with the tensor's extents and strides. The view is valid while this object owns the tensor.
  /// @throws usage_error as `device` does, or if `T` is not the tensor's type, or is not const and the tensor is
  ///         read-only.
  /// @throws bounds_error if `Rank` is not the tensor's, or the elements are not aligned for `T`.
  template <class T, std::size_t Rank>
  [[nodiscard]] device_view<T, Rank> view(call_site where = call_site::here()) const& {
    const DLTensor& tensor = open(where);
    const DLDataType has = tensor.dtype;
    const DLDataType wanted = dlpack_type<std::remove_const_t<T>>;
    if (has.code != wanted.code || has.bits != wanted.bits || has.lanes != wanted.lanes) {
      detail::fail<usage_error>(where,
                                "the tensor's type has code %d, %d bits and %d lanes; the view's has %d, %d and %d",
                                has.code, has.bits, has.lanes, wanted.code, wanted.bits, wanted.lanes);
    }
    if constexpr (detail::versioned<Managed> && !std::is_const_v<T>) {
      if ((managed_->flags & detail::dlpack_read_only) != 0) {
        detail::fail<usage_error>(where, "the tensor is read-only; ask for a view of const elements");
      }
    }
    if (tensor.ndim != static_cast<int>(Rank)) {
      detail::fail<bounds_error>(where, "the tensor has rank %d, and the view has rank %zu", tensor.ndim, Rank);
    }
    const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset;
    if (address % alignof(T) != 0) {
      detail::fail<bounds_error>(where, "the tensor does not have the %zu-byte alignment of its type", alignof(T));
    }

    constexpr std::size_t slots = detail::shape<Rank>::slots;
    std::size_t extents[slots] = {};
    for (std::size_t i = 0; i != Rank; ++i) extents[i] = detail::count(tensor.shape[i], where);
    auto shape = detail::shape<Rank>::packed(row_major, extents, sizeof(T), where);  // what no strides stand for
    for (std::size_t i = 0; tensor.strides != nullptr && i != Rank; ++i) shape.strides[i] = tensor.strides[i];
    return device_view<T, Rank>(reinterpret_cast<T*>(address), shape.extents, shape.strides, where);
  }
  /// A view of a temporary would dangle.
  template <class T, std::size_t Rank>
  void view(call_site = {}) const&& = delete;

 private:
  struct deleter {
    void operator()(Managed* managed) const noexcept {
      if (is_readable(*managed)) detail::wait_before_release(managed->dl_tensor.device);
      if (managed->deleter != nullptr) managed->deleter(managed);
    }
  };

  // Another major version keeps only the deleter in its place.
  static bool is_readable([[maybe_unused]] const Managed& managed) noexcept {
    if constexpr (detail::versioned<Managed>) {
      return managed.version.major == 1;
    } else {
      return true;
    }
  }

  [[nodiscard]] const DLTensor& open(call_site where) const {
    if (!managed_) detail::fail<usage_error>(where, "the dlpack_tensor is empty");
    if (!is_readable(*managed_)) detail::fail<usage_error>(where, "the tensor is not of DLPack's major version 1");
    const DLTensor& tensor = managed_->dl_tensor;
    if (!detail::is_on_gpu(tensor.device)) {
      detail::fail<usage_error>(where, "the tensor is on DLPack device type %d, and this platform's GPU is type %d",
                                static_cast<int>(tensor.device.device_type), static_cast<int>(detail::dlpack_gpu));
    }
    return tensor;
  }

  std::unique_ptr<Managed, deleter> managed_;
};

namespace detail {

/// The device that `address` is on. No address is on the current one.
inline int device_of_export(const void* address, call_site where) {
  int id = current_device(where);
  if (address == nullptr) return id;
  memory_kind kind{};
  check_call(query_address(address, kind, id), "hipPointerGetAttributes", where);
  if (kind != memory_kind::device && kind != memory_kind::managed) {
    fail<usage_error>(where, "the view to export is not of device memory");
  }
  return id;
}

/// Moves from `owner` only once nothing can fail.
template <class Managed, class T, std::size_t Rank, class Owner>
dlpack_tensor<Managed> export_tensor(device_view<T, Rank> view, Owner& owner, int id, call_site where) {
  static_assert(versioned<Managed> || !std::is_const_v<T>, "hipbuf: only DLManagedTensorVersioned can be read-only");
  struct exported {
    Owner owner;
    Managed managed{};
    std::array<std::int64_t, Rank> extents{};
    std::array<std::int64_t, Rank> strides{};
  };
  synchronize_device(id, where);
  auto* const e = new exported{std::move(owner)};
  for (std::size_t i = 0; i != Rank; ++i) {
    e->extents[i] = static_cast<std::int64_t>(view.extent(i));
    e->strides[i] = view.stride(i);
  }
  e->managed.dl_tensor = {const_cast<std::remove_const_t<T>*>(view.data()),
                          {dlpack_gpu, id},
                          static_cast<int>(Rank),
                          dlpack_type<std::remove_const_t<T>>,
                          e->extents.data(),
                          e->strides.data(),
                          0};
  if constexpr (versioned<Managed>) {
    e->managed.version = {1, 0};
    e->managed.flags = std::is_const_v<T> ? dlpack_read_only : 0;
  }
  e->managed.manager_ctx = e;
  e->managed.deleter = [](Managed* self) {
    wait_before_release(self->dl_tensor.device);
    delete static_cast<exported*>(self->manager_ctx);
  };
  return dlpack_tensor<Managed>(&e->managed);
}

}  // namespace detail

/// A tensor of the view's elements, which keeps `owner` alive until its consumer is done.
/// It waits for the device, so the consumer may use any stream; the tensor's deleter waits again.
/// @throws usage_error if the view is not of device memory, and hip_error if the runtime fails.
template <class Managed = DLManagedTensor, class T, std::size_t Rank>
[[nodiscard]] dlpack_tensor<Managed> to_dlpack(device_view<T, Rank> view, std::shared_ptr<const void> owner,
                                               call_site where = call_site::here()) {
  const int id = detail::device_of_export(view.empty() ? nullptr : view.data(), where);
  return detail::export_tensor<Managed>(view, owner, id, where);
}

/// A tensor of rank 1 that takes over the buffer. It waits in the same way.
/// @throws hip_error if the runtime fails, which leaves the buffer with the caller.
template <class Managed = DLManagedTensor, class T>
[[nodiscard]] dlpack_tensor<Managed> to_dlpack(device_buffer<T>&& buffer, call_site where = call_site::here()) {
  return detail::export_tensor<Managed>(buffer.view(buffer.size()), buffer,
                                        detail::device_of_export(buffer.data(), where), where);
}

}  // namespace hipbuf
