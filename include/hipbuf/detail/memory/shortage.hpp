// What happens between an allocation that fails and out_of_memory.
#pragma once

#include <atomic>
#include <hipbuf/detail/memory/extensions.hpp>
#include <hipbuf/detail/memory/usage_listener.hpp>
#include <hipbuf/detail/runtime/capture.hpp>
#include <hipbuf/detail/runtime/host_task.hpp>
#include <string>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Asks the program's handler whether to try again. Null unless one was ever set.
HIPBUF_DETAIL_SHARED inline constinit std::atomic<bool (*)(int device, std::size_t bytes)> ask_shortage_handler{
    nullptr};

/// One request that could not be served. Its device is current.
class shortage {
 public:
  shortage(memory_kind kind, int device, std::size_t bytes, call_site where, bool optional = false) noexcept
      : kind_(kind), device_(device), bytes_(bytes), where_(where), optional_(optional) {}

  /// Does the next thing that may free memory, for which the caller must hold no lock. False if nothing is left to do.
  /// `at_limit` says that the source may take no more, so that only its own memory is of use.
  [[gnu::cold, gnu::noinline]] bool relieve(bool at_limit = false) {
    if (inside_resource != resource_call::none) return false;
    const int step = steps_++;
    if (step == 1) {
      if (process().queued_tasks != 0) wait_for_device(where_);  // a callback may own buffers
    } else if (step > 1) {
      const auto ask = ask_shortage_handler.load();
      if (optional_ || ask == nullptr || !ask(device_, bytes_)) return false;
    }
    destroy_finished_tasks();
    if (memory_caches* const caches = active_caches; caches != nullptr && at_limit) {
      dispatch<&memory_caches::release_borrowed>(*caches, kind_, device_);
    }
    for (service* s = at_limit ? nullptr : process().services.load(); s != nullptr; s = s->next) {
      dispatch<&service::release_idle>(*s, kind_, device_);
    }
    return true;
  }

  /// Throws for memory that HIP does not have. `holdings` is a clause for the message.
  [[noreturn, gnu::cold, gnu::noinline]] void refuse(const std::string& holdings) const {
    const byte_text asked(bytes_);
    if (kind_ == memory_kind::pinned)
      refuse_with(format("out of pinned host memory: asked for %s%s", asked.text, holdings.c_str()));
    std::size_t free = 0;
    std::size_t total = 0;
    if (hipMemGetInfo(&free, &total) != hipSuccess) {
      (void)hipGetLastError();
      refuse_with(format("out of memory on device %d: asked for %s%s", device_, asked.text, holdings.c_str()));
    }
    refuse_with(format("out of memory on device %d: asked for %s; %s free of %s%s", device_, asked.text,
                       byte_text(free).text, byte_text(total).text, holdings.c_str()));
  }

  /// Throws with that message, and with who holds the memory if that is known.
  [[noreturn, gnu::cold, gnu::noinline]] void refuse_with(const std::string& message) const {
    usage_listener* const listener = active_listener;
    fail<out_of_memory>(where_, "%s%s", message.c_str(),
                        listener != nullptr ? listener->ran_out(kind_, device_).c_str() : "");
  }

 private:
  memory_kind kind_;
  int device_;
  std::size_t bytes_;
  call_site where_;
  bool optional_;
  int steps_ = 0;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
