/// @file
/// A kernel of a program, and its limits.
#pragma once

#include <algorithm>
#include <hipbuf/detail/rtc/api.hpp>
#include <hipbuf/device.hpp>
#include <memory>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE {

/// What one kernel may use, and does use, on one device.
struct kernel_limits {
  std::size_t max_threads_per_block = 0;     ///< Its registers or `__launch_bounds__` may put this below the device's.
  std::size_t max_dynamic_shared_bytes = 0;  ///< What a launch may ask for.
  std::size_t static_shared_bytes = 0;       ///< Its `__shared__` variables.
  std::size_t registers = 0;                 ///< For each thread.
  std::size_t local_bytes = 0;               ///< Each thread's stack and spilt registers.
};

/// A kernel from `program::kernel`, for `launch` on any device. Copies are cheap and share the code, which stays
/// loaded until they and the program are gone. Unloading waits for the device.
///
/// A member that takes a device first compiles and loads the kernel for it if need be, and so may throw what
/// `program::kernel` does. All but `bool` throw usage_error if the kernel is empty.
class compiled_kernel {
 public:
  /// An empty one, to assign to.
  compiled_kernel() noexcept = default;

  /// @cond
  compiled_kernel(detail::from_parts, std::shared_ptr<detail::rtc::unit> unit, std::size_t index) noexcept
      : unit_(std::move(unit)), index_(index) {}
  friend const detail::rtc::loaded_kernel& loaded_on(const compiled_kernel& k, int id, call_site where) {
    return detail::rtc::kernel_on(k.open(where), k.index_, id, where);
  }
  friend void launch_kernel_of(const compiled_kernel& k, const launch_config& config, const detail::located_stream& s,
                               std::span<const detail::rtc::argument> arguments) {
    detail::rtc::launch_described(k.open(s.where), k.index_, config, s, arguments);
  }
  /// @endcond

  /// False if it was moved from, or never set.
  explicit operator bool() const noexcept { return unit_ != nullptr; }

  /// The name that it was asked for by.
  [[nodiscard]] const std::string& name(call_site where = call_site::here()) const {
    return detail::rtc::name_of(open(where), index_);
  }

  /// Its limits on a device.
  [[nodiscard]] kernel_limits limits(device d = device::current(), call_site where = call_site::here()) const {
    const detail::rtc::loaded_kernel& k = loaded_on(*this, d.id(), where);
    const std::size_t shared = detail::limits_of(d.id(), where).shared_memory_per_block;
    return {k.max_threads, shared - std::min(shared, k.static_shared_bytes), k.static_shared_bytes, k.registers,
            k.local_bytes};
  }

  /// The block size that keeps most threads resident, if each block has that much dynamic shared memory.
  /// @throws bounds_error if a block cannot have that much.
  [[nodiscard]] std::size_t suggested_block_size(detail::count shared_bytes = 0, device d = device::current(),
                                                 call_site where = call_site::here()) const {
    const kernel_limits most = limits(d, where);
    if (shared_bytes > most.max_dynamic_shared_bytes) {
      detail::fail<bounds_error>(where, "kernel %s can have at most %zu bytes of dynamic shared memory, not %zu",
                                 name().c_str(), most.max_dynamic_shared_bytes, shared_bytes.value);
    }
    const detail::device_scope scope(d.id(), where);
    detail::check_call(detail::bind_driver(d.id()), "hipSetDevice", where);
    int grid = 0;
    int block = 0;
    detail::check_call(hipModuleOccupancyMaxPotentialBlockSize(&grid, &block, native(d, where), shared_bytes,
                                                               static_cast<int>(most.max_threads_per_block)),
                       "hipModuleOccupancyMaxPotentialBlockSize", where);
    return static_cast<std::size_t>(block);
  }

  /// HIP's handle on a device. It is valid while this kernel lives, until `shutdown`.
  [[nodiscard]] hipFunction_t native(device d = device::current(), call_site where = call_site::here()) const {
    return loaded_on(*this, d.id(), where).native;
  }

 private:
  [[nodiscard]] detail::rtc::unit& open(call_site where) const {
    if (unit_ == nullptr) detail::fail<usage_error>(where, "the kernel is empty: it was moved from, or never set");
    return *unit_;
  }

  std::shared_ptr<detail::rtc::unit> unit_;
  std::size_t index_ = 0;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
