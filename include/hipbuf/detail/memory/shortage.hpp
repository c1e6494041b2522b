// What happens between an allocation that fails and out_of_memory.
#pragma once

#include <hipbuf/detail/memory/extensions.hpp>
#include <hipbuf/detail/memory/shortage_handler.hpp>
#include <hipbuf/detail/memory/usage_listener.hpp>
#include <hipbuf/detail/runtime/capture.hpp>
#include <hipbuf/detail/runtime/host_task.hpp>
#include <string>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// One request that could not be served. Its device is current.
class shortage {
 public:
  shortage(memory_kind kind, int device, std::size_t bytes, call_site where, bool optional = false) noexcept
      : kind_(kind), device_(device), bytes_(bytes), where_(where), optional_(optional) {}

  /// Does the next thing that may free memory, for which the caller must hold no lock. False if nothing is left to do.
  /// `at_limit` says that the source may take no more, so that only its own memory is of use.
  [[gnu::cold]] bool relieve(bool at_limit = false) {
    if (inside_resource != resource_call::none) return false;
    const int step = steps_++;
    if (step > 1) return false;
    if (step == 1 && process().queued_tasks != 0) wait_for_device(where_);  // a callback may own buffers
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
  [[noreturn, gnu::cold]] void refuse(const std::string& holdings) const {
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
  [[noreturn, gnu::cold]] void refuse_with(const std::string& message) const {
    usage_listener* const listener = active_listener;
    const std::string all = message + (listener != nullptr ? listener->ran_out(kind_, device_) : "");
    if (optional_) throw out_of_memory(all, where_);
    throw shortage_error(all, where_, device_, bytes_);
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
