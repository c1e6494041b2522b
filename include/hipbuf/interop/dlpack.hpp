/// @file
/// Sharing device and pinned memory with PyTorch, JAX, CuPy and others through DLPack, with no copy.
/// It needs `dlpack/dlpack.h`, 0.6 or later. From 1.0 on, `Managed` may be `DLManagedTensorVersioned`.
#pragma once

#include <array>
#include <hipbuf/detail/memory/exported_memory.hpp>
#include <hipbuf/interop/dlpack_tensor.hpp>
#include <memory>
#include <mutex>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE {
namespace detail {

/// Any device can work on pinned memory. To wait for one that the process does not use would start the runtime on it,
/// so this waits for the current one and for those on which the library has seen a stream.
inline void wait_for_other_devices(int done) {
  std::array<bool, max_devices> used{};
  used.at(static_cast<std::size_t>(current_device({}))) = true;
  {
    const std::lock_guard lock(process().lock);
    for (const stream_state* s = process().streams; s != nullptr; s = s->next) {
      used.at(static_cast<std::size_t>(s->info.device)) = true;
    }
  }
  for (int device = 0; device < static_cast<int>(used.size()); ++device) {
    if (device != done && used.at(static_cast<std::size_t>(device))) synchronize_device(device, {});
  }
}

/// Moves from `owner` only once nothing can fail. `consumer` may be null, and `device` is that of an empty view.
template <class Managed, class View, class Owner>
dlpack_tensor<Managed> export_tensor(const View& view, Owner& owner, int device, const stream_ref* consumer,
                                     call_site where) {
  using element = typename View::element_type;
  constexpr std::size_t rank = View::rank();
  static_assert(versioned<Managed> || !std::is_const_v<element>,
                "hipbuf: only DLManagedTensorVersioned can be read-only");
  struct exported : export_context {
    exported_memory memory;
    Owner owner;
    stream_info consumer;
    Managed managed{};
    std::array<std::int64_t, rank> extents{};
    std::array<std::int64_t, rank> strides{};
  };
  const stream_info s = consumer != nullptr ? info_of(*consumer) : stream_info{};
  if (consumer != nullptr) require_open(s, where);
  exported_memory memory(section_of(view), view.empty(), device, s, where);
  auto* const e = new exported{{}, std::move(memory), std::move(owner), s};
  for (std::size_t i = 0; i != rank; ++i) {
    e->extents[i] = static_cast<std::int64_t>(view.extent(i));
    e->strides[i] = view.stride(i);
  }
  DLTensor& tensor = e->managed.dl_tensor;  // nvcc 12.9 crashes on one list of these
  tensor.data = view.empty() ? nullptr : as_address(view.data());
  // PyTorch takes pinned memory only as the CPU's, which knows no streams.
  tensor.device.device_type = is_device_typed<View> ? dlpack_gpu : consumer != nullptr ? dlpack_pinned : kDLCPU;
  tensor.device.device_id = is_device_typed<View> ? e->memory.device() : 0;
  tensor.ndim = static_cast<int>(rank);
  tensor.dtype = dlpack_type<std::remove_const_t<element>>;
  tensor.shape = e->extents.data();
  tensor.strides = e->strides.data();
  if constexpr (versioned<Managed>) {
    e->managed.version = {1, 0};
    e->managed.flags = std::is_const_v<element> ? dlpack_read_only : 0;
  }
  e->managed.manager_ctx = static_cast<export_context*>(e);
  e->managed.deleter = &end_exported_tensor<Managed>;
  if (s.foreign() && (!e->memory.is_tracked() || e->memory.lists_consumer())) e->needed_stream = s;
  e->end = [](export_context* context) {
    auto* const dying = static_cast<exported*>(context);
    if (dying->consumer.device >= 0 && !dying->memory.is_tracked()) {
      return release_after(dying->consumer, [dying] { delete dying; });
    }
    if (dying->consumer.device < 0 && !process().exiting) {
      or_report([&] {
        synchronize_device(dying->memory.device(), {});
        if (!is_device_typed<View>) wait_for_other_devices(dying->memory.device());
      });
    }
    delete dying;
  };
  return {&e->managed, stream_ref(from_parts{}, s)};
}

template <class Managed, class Buffer>
dlpack_tensor<Managed> export_buffer(Buffer& buffer, const stream_ref* consumer, call_site where) {
  return export_tensor<Managed>(buffer.view(buffer.size()), buffer, buffer.device(where).id(), consumer, where);
}

}  // namespace detail

/// A tensor of the view's elements, which keeps `owner` alive until its consumer is done. It keeps the memory of a
/// hipbuf owner too, even if that is resized, reset or assigned to.
/// It waits for the device, so the consumer may use any stream; the tensor's deleter waits again.
/// @throws usage_error if the view is not of device memory.
/// @throws hazard_error if the view is stale, and hip_error if the runtime fails.
template <class Managed = DLManagedTensor, class T, std::size_t Rank>
[[nodiscard]] dlpack_tensor<Managed> to_dlpack(device_view<T, Rank> view, std::shared_ptr<const void> owner,
                                               call_site where = call_site::here()) {
  return detail::export_tensor<Managed>(view, owner, -1, nullptr, where);
}

/// The same for a consumer that uses the stream `consumer` alone, as `__dlpack__(stream=...)` names it. That stream
/// waits for the library's work on the memory, and the host waits for nothing, now or in the deleter.
/// @throws usage_error also if that stream, or one with such work, is being captured.
template <class Managed = DLManagedTensor, class T, std::size_t Rank>
[[nodiscard]] dlpack_tensor<Managed> to_dlpack(device_view<T, Rank> view, std::shared_ptr<const void> owner,
                                               const stream_ref& consumer, call_site where = call_site::here()) {
  return detail::export_tensor<Managed>(view, owner, -1, &consumer, where);
}

/// A tensor of pinned host memory, in the same two ways. With no stream its device type is `kDLCPU`, and its deleter
/// waits for each device on which the library has seen a stream. With one it is `kDLROCMHost` or `kDLCUDAHost`.
/// @throws usage_error if the view is not wholly in one piece of pinned memory.
template <class Managed = DLManagedTensor, class T, std::size_t Rank>
[[nodiscard]] dlpack_tensor<Managed> to_dlpack(host_view<T, Rank> view, std::shared_ptr<const void> owner,
                                               call_site where = call_site::here()) {
  return detail::export_tensor<Managed>(view, owner, -1, nullptr, where);
}
/// @overload
template <class Managed = DLManagedTensor, class T, std::size_t Rank>
[[nodiscard]] dlpack_tensor<Managed> to_dlpack(host_view<T, Rank> view, std::shared_ptr<const void> owner,
                                               const stream_ref& consumer, call_site where = call_site::here()) {
  return detail::export_tensor<Managed>(view, owner, -1, &consumer, where);
}

/// A tensor of rank 1 that takes over the buffer, in the same two ways. If it throws, the caller keeps the buffer.
template <class Managed = DLManagedTensor, class T>
[[nodiscard]] dlpack_tensor<Managed> to_dlpack(device_buffer<T>&& buffer, call_site where = call_site::here()) {
  return detail::export_buffer<Managed>(buffer, nullptr, where);
}
/// @overload
template <class Managed = DLManagedTensor, class T>
[[nodiscard]] dlpack_tensor<Managed> to_dlpack(device_buffer<T>&& buffer, const stream_ref& consumer,
                                               call_site where = call_site::here()) {
  return detail::export_buffer<Managed>(buffer, &consumer, where);
}
/// @overload
template <class Managed = DLManagedTensor, class T>
[[nodiscard]] dlpack_tensor<Managed> to_dlpack(pinned_buffer<T>&& buffer, call_site where = call_site::here()) {
  return detail::export_buffer<Managed>(buffer, nullptr, where);
}
/// @overload
template <class Managed = DLManagedTensor, class T>
[[nodiscard]] dlpack_tensor<Managed> to_dlpack(pinned_buffer<T>&& buffer, const stream_ref& consumer,
                                               call_site where = call_site::here()) {
  return detail::export_buffer<Managed>(buffer, &consumer, where);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE
