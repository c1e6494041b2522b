/// @file
/// Owning and reading a DLPack tensor. It needs `dlpack/dlpack.h`, 0.6 or later.
#pragma once

#include <dlpack/dlpack.h>

#include <complex>
#include <cstdint>
#include <hipbuf/buffer.hpp>
#include <hipbuf/detail/memory/users.hpp>
#include <memory>
#include <type_traits>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE {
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
inline constexpr DLDeviceType dlpack_pinned = on_nvidia ? kDLCUDAHost : kDLROCMHost;
inline constexpr std::uint64_t dlpack_read_only = 1;

inline bool is_on_gpu(DLDevice d) noexcept {
  return d.device_type == dlpack_gpu || (on_nvidia && d.device_type == kDLCUDAManaged);
}

/// Calls `release` once the work that is now queued on `user` is complete, without making the host wait for it. If it
/// is not complete yet, the next thread that waits or polls makes the call.
template <class Release>
void release_after(const stream_info& user, Release release) noexcept {
  handle keep;
  if (process().exiting || !keep_alive(user, keep)) return release();
  try {
    const stream_info s = covering_stream(user);
    const device_scope scope(s.device, {});
    const relaxed_capture relaxed;
    if (is_capturing(s, {})) {
      wait_for_device({});
    } else if (s != user || !is_idle(s, {})) {  // CUDA does not promise that a poll covers other streams
      // The runtime's thread must not call HIP, which `release` may, so the function only hands it on.
      return enqueue_host_task(make_host_task([release] { defer(release); }), s, {});
    }
  } catch (...) {
    report_current_exception();
    or_report([&] { synchronize_device(user.device, {}); });
  }
  release();
}

/// The context of a tensor that the library exports.
struct export_context {
  /// The foreign stream that `end` uses, if any. Then `end` must not be put off, since the stream may go meanwhile.
  stream_info needed_stream;
  void (*end)(export_context*) = nullptr;
};

template <class Managed>
void end_exported_tensor(Managed* tensor) {
  auto* const context = static_cast<export_context*>(tensor->manager_ctx);
  context->end(context);
}

}  // namespace detail

/// What DLPack calls the element type `T`. It covers `bool`, integers, `float`, `double` and `std::complex` of those
/// two; specialise it for others, such as half precision.
template <class T>
inline constexpr DLDataType dlpack_type = detail::builtin_dlpack_type<T>();

/// Owns a DLPack tensor, from another library or from `to_dlpack`. Destroying it calls the tensor's deleter, after the
/// work on its stream or, with no stream, after waiting for its device as `hipFree` does.
template <class Managed = DLManagedTensor>
class dlpack_tensor {
 public:
  /// Owns nothing.
  dlpack_tensor() noexcept = default;
  /// Takes over `managed`, which may be null. Work that the producer has queued on it may still be running.
  explicit dlpack_tensor(Managed* managed) noexcept : managed_(managed) {}
  /// The same for a tensor that is valid in the order of `s`, as `__dlpack__(stream=...)` gives one, and that is used
  /// only there. Destroying it then waits for nothing: if `s` is still busy, the deleter is called by the first thread
  /// that waits or polls once that work is complete. An empty `s` counts as none.
  dlpack_tensor(Managed* managed, const stream_ref& s) noexcept : managed_(managed, deleter{info_of(s)}) {}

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
    return elements<device_view<T, Rank>>(open(where), where);
  }

  /// The same for a tensor in pinned host memory.
  /// @throws usage_error also if it is in any other.
  template <class T, std::size_t Rank>
  [[nodiscard]] hipbuf::host_view<T, Rank> pinned_view(call_site where = call_site::here()) const& {
    return elements<hipbuf::host_view<T, Rank>>(open(where, true), where);
  }

  /// A view of a temporary would dangle.
  template <class T, std::size_t Rank>
  void view(call_site = {}) const&& = delete;
  /// A view of a temporary would dangle.
  template <class T, std::size_t Rank>
  void pinned_view(call_site = {}) const&& = delete;

 private:
  template <class View, class T = typename View::element_type, std::size_t Rank = View::rank()>
  [[nodiscard]] View elements(const DLTensor& tensor, call_site where) const {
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
    return View(reinterpret_cast<T*>(address), shape.extents, shape.strides, where);
  }

  struct deleter {
    detail::stream_info stream;

    void operator()(Managed* managed) const noexcept {
      const auto release = [managed] {
        if (managed->deleter != nullptr) managed->deleter(managed);
      };
      if (stream.device >= 0 && managed->deleter == &detail::end_exported_tensor<Managed> &&
          static_cast<detail::export_context*>(managed->manager_ctx)->needed_stream == stream) {
        return release();
      }
      if (stream.device >= 0) return detail::release_after(stream, release);
      if (is_readable(*managed) && !detail::process().exiting) detail::or_report([&] { wait_for(managed->dl_tensor); });
      release();
    }
  };

  // PyTorch calls pinned memory the CPU's.
  static bool is_pinned(const DLTensor& tensor) {
    if (tensor.device.device_type != kDLCPU) return tensor.device.device_type == detail::dlpack_pinned;
    detail::memory_kind kind{};
    int device = 0;
    return tensor.data == nullptr ||
           (detail::query_address(tensor.data, kind, device) == hipSuccess && kind == detail::memory_kind::pinned);
  }

  // With no stream, neither side can know the other's, so memory changes hands only when the device is idle.
  static void wait_for(const DLTensor& tensor) {
    if (detail::is_on_gpu(tensor.device)) {
      detail::synchronize_device(hipbuf::device(tensor.device.device_id, {}).id(), {});
    } else if (is_pinned(tensor)) {
      detail::synchronize_device(detail::current_device({}), {});
    }
  }

  // Another major version keeps only the deleter in its place.
  static bool is_readable([[maybe_unused]] const Managed& managed) noexcept {
    if constexpr (detail::versioned<Managed>) {
      return managed.version.major == 1;
    } else {
      return true;
    }
  }

  [[nodiscard]] const DLTensor& open(call_site where, bool pinned = false) const {
    if (!managed_) detail::fail<usage_error>(where, "the dlpack_tensor is empty");
    if (!is_readable(*managed_)) detail::fail<usage_error>(where, "the tensor is not of DLPack's major version 1");
    const DLTensor& tensor = managed_->dl_tensor;
    if (pinned ? !is_pinned(tensor) : !detail::is_on_gpu(tensor.device)) {
      detail::fail<usage_error>(where, "the tensor is on DLPack device type %d, and this platform's %s is type %d",
                                static_cast<int>(tensor.device.device_type), pinned ? "pinned memory" : "GPU",
                                static_cast<int>(pinned ? detail::dlpack_pinned : detail::dlpack_gpu));
    }
    return tensor;
  }

  std::unique_ptr<Managed, deleter> managed_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
