/// @file
/// Sharing device memory between the processes of one node.
#pragma once

#include <unistd.h>
#include <hipbuf/detail/ipc/shares.hpp>

#include <cstdint>
#include <hipbuf/buffer.hpp>
#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/detail/memory/foreign_source.hpp>
#include <hipbuf/detail/memory/tracking.hpp>
#include <memory>
#include <mutex>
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
    std::uint64_t token = 0;      ///< See process_token.
    std::uint64_t record = 0;     ///< In the exporting process.
    detail::share_ticket ticket;  ///< Of no buffer, if the memory is not the library's.
    std::int32_t process = 0;
    std::uint32_t read_only = 0;
    std::int32_t device = 0;  ///< As the exporting process numbers it. Newer releases of ROCm keep that in the handle.
  };
  explicit ipc_handle(const parts& given) noexcept : parts_(given) {}
  friend const parts& parts_of(const ipc_handle& h) noexcept { return h.parts_; }
  /// @endcond

 private:
  parts parts_;
};

namespace detail {

inline bool is_own(const ipc_handle::parts& p) { return p.token == process_token(); }

/// Waits for the library's work on device memory, and for that of its last owner.
inline void finish_work_on(const access& a, call_site where) {
  if (a.record == nullptr || !a.record->is_stream_ordered()) synchronize_device(a.device, where);
  if (a.record == nullptr) return;
  require_no_captured_work(*a.record, true, "share", where);
  wait_for_users(*a.record, -1, where);
}

inline ipc_handle share_section(const section& memory, std::size_t element, bool read_only, call_site where) {
  access a{memory};
  locate(a, "share", -1, where);
  if (a.kind != memory_kind::device)
    fail<usage_error>(where, "only device memory can be shared, and this is managed or pinned, or the host's");
  const device_scope scope(a.device, where);  // a handle remembers the current device
  finish_work_on(a, where);
  raise_faults_after(
      {.name = "share", .accesses = {&a, 1}, .stream = null_stream(a.device), .where = where, .streamless = true});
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
                      memory.item_bytes,
                      element,
                      process_token(),
                      reinterpret_cast<std::uintptr_t>(a.record),
                      {},
                      getpid(),
                      read_only,
                      a.device};
  check_call(hipPointerGetAttribute(&p.allocation_id, HIP_POINTER_ATTRIBUTE_BUFFER_ID, base), "hipPointerGetAttribute",
             where);
  const hipError_t status = p.offset + p.bytes <= size ? hipIpcGetMemHandle(&p.native, start) : hipErrorInvalidValue;
  if (status == hipErrorInvalidValue || status == hipErrorNotSupported) {
    (void)hipGetLastError();
    fail<usage_error>(where,
                      "HIP cannot share the memory at %p: it must lie in one allocation of hipMalloc's, and so in no "
                      "pool backed by malloc_async or virtual_memory%s",
                      static_cast<void*>(memory.data),
                      on_nvidia ? "" : ". If it does, HSA_ENABLE_IPC_MODE_LEGACY may not suit this node's driver");
  }
  check_call(status, "hipIpcGetMemHandle", where);
  if (a.record != nullptr) p.ticket = shares::all().open(*a.record, where);
  return ipc_handle(p);
}

/// Keeps the exporting process from reusing the memory, for as long as the result lives.
inline handle hold_shared(const ipc_handle::parts& p, call_site where) {
  if (p.ticket.serial == 0) return {};
  const share_file file(p.token, false);
  if (!file && errno != ENOENT) fail<error>(where, "cannot open %s: %s", file.path().c_str(), std::strerror(errno));
  if (handle held = file ? file.hold(p.ticket, where) : handle()) return held;
  fail<hazard_error>(where,
                     "the buffer that process %d shared cannot be mapped: it has been freed or moved, or that process "
                     "has ended or does not have the /dev/shm of this node",
                     p.process);
}

/// The start of another process's allocation, as mapped on the current device. Its parts share one mapping.
HIPBUF_DETAIL_SHARED inline handle map_allocation(const ipc_handle::parts& p, int device, call_site where) {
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
    const std::string what =
        p.device >= require_devices(where)
            ? format(
                  "mapping memory of process %d, whose device %d this process must see too (give both the same visible "
                  "devices),",
                  p.process, p.device)
            : format("mapping memory of process %d, which must be on this node and still have it,", p.process);
    throw_hip_error(status, what.c_str(), where);
  }
  handle mapped =
      own_handle(base, [](void* address) { return hipIpcCloseMemHandle(address); }, "hipIpcCloseMemHandle", device);
  known = mapped;
  return mapped;
}

}  // namespace detail

/// A handle to the elements of a device buffer or span, pooled or not. It waits for the library's work on the memory,
/// so the other process may read or write at once. The processes must tell each other when later work is complete.
///
/// If the owner is freed or moves, mappings that exist keep the old memory, and no more can be made.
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

/// Owns a mapping of memory that a process shared, and gives its span. It is move-only. Destroying one of another
/// process's memory waits for the device. With a const `T`, it only reads.
template <class T>
class ipc_mapping {
  using buffer = device_buffer<std::remove_const_t<T>>;

 public:
  /// Maps nothing.
  ipc_mapping() noexcept = default;

  /// Maps the memory on the current device, which must be able to reach the device that holds it.
  /// @throws usage_error if it was shared with elements of another size, or as const and `T` is not; bytes suit all.
  /// @throws hazard_error if its owner has gone or is on another node, and hip_error if the runtime fails.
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
    held_ = detail::hold_shared(p, where);
    detail::is_own(p) ? view_own(p, where) : map_other(p, where);
  }

  /// Leaves `other` empty.
  ipc_mapping(ipc_mapping&& other) noexcept
      : held_(std::move(other.held_)),
        mapped_(std::move(other.mapped_)),
        elements_(std::exchange(other.elements_, {})) {}
  /// Ends this mapping, and leaves `other` empty.
  ipc_mapping& operator=(ipc_mapping&& other) noexcept {
    mapped_ = std::move(other.mapped_);
    held_ = std::move(other.held_);
    elements_ = std::exchange(other.elements_, {});
    return *this;
  }
  ~ipc_mapping() = default;

  /// The elements.
  [[nodiscard]] device_span<T> span() const& noexcept { return elements_; }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return elements_.size(); }
  /// Whether there are none.
  [[nodiscard]] bool empty() const noexcept { return elements_.empty(); }
  /// Ends the mapping.
  void reset(call_site where = call_site::here()) noexcept {
    mapped_.reset(where);
    *this = {};
  }

  /// @cond
  void span() const&& = delete;  // a view of a temporary owner would dangle
  friend device_span<T> contents_of(const ipc_mapping& m) noexcept { return m.span(); }
  /// @endcond

 private:
  /// HIP would refuse to map it. With the owner's own tag, work through either is ordered as work on one buffer.
  void view_own(const ipc_handle::parts& p, call_site where) {
    auto* const record = reinterpret_cast<detail::allocation*>(p.record);
    const detail::view_tag tag = held_ ? detail::shares::all().find(p.ticket, record) : detail::view_tag();
    if (held_ && tag.record == nullptr) detail::refuse_stale_view({}, "ipc_mapping", where);
    elements_ = {detail::from_parts{}, reinterpret_cast<T*>(p.base + p.offset), p.bytes / sizeof(T), tag};
  }

  void map_other(const ipc_handle::parts& p, call_site where) {
    const int id = detail::current_device(where);
    detail::handle all = detail::map_allocation(p, id, where);
    std::byte* const data = static_cast<std::byte*>(all.get()) + p.offset;
    auto unmap = [kept = std::move(all), held = std::move(held_)](std::byte* /*address*/) mutable {
      kept.reset();
      held.reset();
    };
    const detail::request asked{p.bytes, sizeof(T), 1, where, id, nullptr, data};
    mapped_ = {detail::from_parts{},
               detail::foreign_source<decltype(unmap)>::hold("mapping of shared memory", asked,
                                                             detail::memory_kind::device, std::move(unmap)),
               p.bytes / sizeof(T), id};
    elements_ = mapped_.span();
  }

  detail::handle held_;  ///< For memory of this process.
  buffer mapped_;        ///< For that of another.
  device_span<T> elements_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
