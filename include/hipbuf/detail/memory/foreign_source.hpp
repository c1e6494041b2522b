// The source of one buffer whose device memory exists already, and has its own way of being freed.
#pragma once

#include <hipbuf/detail/memory/extensions.hpp>
#include <hipbuf/detail/memory/lifetime.hpp>
#include <hipbuf/detail/memory/owner_index.hpp>
#include <hipbuf/detail/memory/record_store.hpp>
#include <hipbuf/detail/memory/users.hpp>
#include <hipbuf/detail/runtime/exit_watch.hpp>
#include <memory>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// `Dispose` is called with the address once no work uses the memory.
template <class Dispose>
class foreign_source final : public memory_source {
 public:
  /// Holds the request's existing memory. If it throws, `dispose` is not called.
  static placement hold(const char* name, const request& asked, memory_kind kind, Dispose dispose) {
    start_observer(asked.where);
    watch_for_exit();
    std::unique_ptr<foreign_source> source(new foreign_source(name, kind, std::move(dispose)));
    const placement memory = allocate_owned(*source, asked);
    source.release()->owns_ = true;  // its record has it now
    return memory;
  }

 private:
  foreign_source(const char* name, memory_kind kind, Dispose&& dispose)
      : memory_source({.name = name, .preexisting = true, .free_waits_for_device = true}),
        kind_(kind),
        dispose_(std::move(dispose)) {}

  allocation* do_allocate(std::size_t bytes, const request& asked) override {
    spare_record<> record = make_record(*this, kind_, asked.device, asked.existing, bytes);
    if (bytes != 0) owners_of(kind_).add(*record);
    return record.release();
  }

  void do_deallocate(allocation& record) noexcept override {
    unlist(record);
    if (record.has_users()) wait_for_uncovered_users(record);
    std::byte* const base = record.base;
    const int device = record.device;
    record_store::give_back(&record);
    if (!owns_) return;
    const std::unique_ptr<foreign_source> self(this);
    const device_scope scope(device);
    const relaxed_capture relaxed;
    or_report([&] { synchronize_device(device, {}); });
    or_report([&] { dispose_(base); });
  }

  memory_kind kind_;
  bool owns_ = false;
  Dispose dispose_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
