/// @file
/// Sharing device memory between the processes of one node.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <hipbuf/buffer.hpp>
#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/detail/memory/foreign_source.hpp>
#include <hipbuf/detail/memory/tracking.hpp>
#include <memory>
#include <mutex>
#include <random>
#include <tuple>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Names some device memory to another process of the same node. It is trivially copyable: send its bytes.
class ipc_handle {
 public:
  /// Names no memory, and maps to an empty span.
  ipc_handle() noexcept = default;

  /// The number of bytes that it names.
  [[nodiscard]] std::size_t size_bytes() const noexcept { return parts_.bytes; }

  /// @cond
  struct parts {
    hipIpcMemHandle_t native{};  ///< Of the whole allocation.
    std::uint64_t base = 0;      ///< Where that starts in the exporting process.
    std::uint64_t allocation_id = 0;
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
    std::uint64_t element = 0;
    std::uint64_t token = 0;  ///< See process_token.
    std::int32_t process = 0;
    std::uint32_t read_only = 0;
  };
  explicit ipc_handle(const parts& given) noexcept : parts_(given) {}
  friend const parts& parts_of(const ipc_handle& h) noexcept { return h.parts_; }
  /// @endcond

 private:
  parts parts_;
};

namespace detail {

/// Random, since processes in other containers or on other nodes may have the same id.
HIPBUF_DETAIL_SHARED inline std::uint64_t process_token() {
  static const std::uint64_t token = std::uint64_t{std::random_device()()} << 32U | std::random_device()();
  return token;
}

inline bool is_own(const ipc_handle::parts& p) { return p.process == getpid() && p.token == process_token(); }

inline ipc_handle share_section(const section& memory, std::size_t element, bool read_only, call_site where) {
  access a{memory};
  locate(a, "share", -1, where);
  if (a.kind != memory_kind::device)
    fail<usage_error>(where, "only device memory can be shared, and this is managed or pinned");
  const device_scope scope(a.device, where);  // a handle remembers the current device
  if (a.record != nullptr && a.record->is_stream_ordered()) {
    synchronize_stream(a.record->source->stream_of(*a.record), where);  // the memory's last owner may have work there
  }
  const relaxed_capture relaxed(where);
  check_call(bind_driver(a.device), "hipSetDevice", where);
  hipDeviceptr_t base{};
  std::size_t size = 0;
  check_call(hipMemGetAddressRange(&base, &size, driver_address(memory.data)), "hipMemGetAddressRange", where);
  auto* const start = reinterpret_cast<std::byte*>(base);
  ipc_handle::parts p{{},
                      reinterpret_cast<std::uintptr_t>(start),
                      0,
                      magnitude(memory.data - start),
                      memory.element,
                      element,
                      process_token(),
                      getpid(),
                      read_only};
  check_call(hipPointerGetAttribute(&p.allocation_id, HIP_POINTER_ATTRIBUTE_BUFFER_ID, base), "hipPointerGetAttribute",
             where);
  const hipError_t status = p.offset + p.bytes <= size ? hipIpcGetMemHandle(&p.native, start) : hipErrorInvalidValue;
  if (status == hipErrorInvalidValue || status == hipErrorNotSupported) {
    (void)hipGetLastError();
    fail<usage_error>(where,
                      "HIP cannot share the memory at %p: it must lie in one allocation of hipMalloc's, and so in no "
                      "pool backed by malloc_async or virtual_memory",
                      static_cast<void*>(memory.data));
  }
  check_call(status, "hipIpcGetMemHandle", where);
  return ipc_handle(p);
}

/// The start of another process's allocation, as mapped on the current device. Its parts share one mapping.
HIPBUF_DETAIL_SHARED inline handle map_allocation(const ipc_handle::parts& p, int device, call_site where) {
  if (is_own(p)) return {handle(), reinterpret_cast<void*>(p.base)};  // HIP would refuse
  struct mappings {
    std::mutex lock;
    detail::map<std::tuple<std::uint64_t, std::int32_t, std::uint64_t, std::uint64_t, int>, std::weak_ptr<void>> open;
  };
  static auto* const all = new mappings;
  const std::lock_guard lock(all->lock);
  std::erase_if(all->open, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<void>& known = all->open[{p.token, p.process, p.base, p.allocation_id, device}];
  if (handle mapped = known.lock()) return mapped;
  const relaxed_capture relaxed(where);
  void* base = nullptr;
  if (const hipError_t status = hipIpcOpenMemHandle(&base, p.native, hipIpcMemLazyEnablePeerAccess);
      status != hipSuccess) {
    throw_hip_error(
        status,
        format("mapping memory of process %d, which must be on this node and still have it,", p.process).c_str(),
        where);
  }
  handle mapped =
      own_handle(base, [](void* address) { return hipIpcCloseMemHandle(address); }, "hipIpcCloseMemHandle", device);
  known = mapped;
  return mapped;
}

}  // namespace detail

/// A handle to the elements of a device buffer or span, pooled or not. Keep the owner, unresized, until every mapping
/// of it is gone. For a buffer that was made on a stream it waits for that stream, so the other process may write at
/// once. It orders no other work: the processes must tell each other when theirs is complete.
/// @throws usage_error if HIP cannot share that memory, hazard_error if the span is stale, and hip_error if it fails.
template <detail::operand Memory>
[[nodiscard]] ipc_handle share(Memory&& memory, call_site where = call_site::here()) {
  using span = detail::view_type_of<Memory>;
  static_assert(detail::is_span<span> && detail::is_device_typed<span>, "hipbuf: share takes a device buffer or span");
  static_assert(detail::lasting<Memory>, "hipbuf: a temporary owner cannot be shared");
  const span elements = detail::view_of(memory);
  if (elements.empty()) return {};
  return detail::share_section(detail::section_of(elements), sizeof(typename span::value_type),
                               std::is_const_v<typename span::element_type>, where);
}

/// Owns a mapping of memory that a process shared, and gives its span. It is move-only. Destroying it waits for the
/// device. With a const `T`, it only reads.
template <class T>
class ipc_mapping {
  using buffer = device_buffer<std::remove_const_t<T>>;

 public:
  /// Maps nothing.
  ipc_mapping() noexcept = default;

  /// Maps the memory on the current device, which must be able to reach the device that holds it.
  /// @throws usage_error if it was shared with elements of another size, or as const and `T` is not; bytes suit all.
  /// @throws hip_error if the runtime fails, as it does if the memory is gone or on another node.
  explicit ipc_mapping(const ipc_handle& shared, call_site where = call_site::here()) {
    const ipc_handle::parts& p = parts_of(shared);
    if (p.bytes == 0) return;
    const bool fits = p.bytes % sizeof(T) == 0 && (p.base + p.offset) % alignof(T) == 0;
    // NOLINTNEXTLINE(misc-redundant-expression): for bytes, it is
    if (!fits || (p.element != sizeof(T) && p.element != 1 && sizeof(T) != 1)) {
      detail::fail<usage_error>(where,
                                "%zu bytes were shared as elements of %zu, and cannot be mapped as elements of %zu",
                                std::size_t{p.bytes}, std::size_t{p.element}, sizeof(T));
    }
    if (p.read_only != 0 && !std::is_const_v<T>)
      detail::fail<usage_error>(where, "the memory was shared as const; map it as const");
    int id = detail::current_device(where);
    detail::handle mapped = detail::map_allocation(p, id, where);
    std::byte* const data = static_cast<std::byte*>(mapped.get()) + p.offset;
    if (detail::is_own(p)) detail::identify_address(data, id, id, where);
    auto unmap = [kept = std::move(mapped)](std::byte* /*address*/) mutable { kept.reset(); };
    const detail::request asked{p.bytes, sizeof(T), 1, where, id, nullptr, data};
    elements_ = {detail::from_parts{},
                 detail::foreign_source<decltype(unmap)>::hold("mapping of shared memory", asked,
                                                               detail::memory_kind::device, std::move(unmap)),
                 p.bytes / sizeof(T), id};
  }

  /// The elements.
  [[nodiscard]] device_span<T> span() const& noexcept { return const_cast<buffer&>(elements_).span(); }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return elements_.size(); }
  /// Whether there are none.
  [[nodiscard]] bool empty() const noexcept { return elements_.empty(); }
  /// Ends the mapping.
  void reset(call_site where = call_site::here()) noexcept { elements_.reset(where); }

  /// @cond
  void span() const&& = delete;  // a view of a temporary owner would dangle
  friend device_span<T> contents_of(const ipc_mapping& m) noexcept { return m.span(); }
  /// @endcond

 private:
  buffer elements_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
