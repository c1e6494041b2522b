// The source of one buffer whose memory is a resource's.
#pragma once

#include <hipbuf/detail/memory/lifetime.hpp>
#include <hipbuf/detail/memory/record_store.hpp>
#include <hipbuf/detail/memory/resource_calls.hpp>
#include <hipbuf/detail/memory/users.hpp>
#include <hipbuf/detail/runtime/helper_streams.hpp>
#include <memory>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

class resource_source final : public memory_source {
 public:
  explicit resource_source(resource from, const stream_info& s = {}) noexcept
      : memory_source({.name = "device buffer from a resource", .stream_ordered = true}),
        from_(std::move(from)),
        stream_(s) {}

 private:
  /// The record gets a source of its own, which remembers the stream.
  allocation* do_allocate(std::size_t bytes, const request& asked) override {
    if (asked.idle_only) return nullptr;
    const stream_info& s = *asked.stream;
    auto source = std::make_unique<resource_source>(from_, s);
    spare_record<> record = make_record(*source, memory_kind::device, s.device, nullptr, bytes);
    if (bytes != 0) record->base = allocate_or_throw(bytes, asked);
    source->made_at_ = latest_point(s);
    (void)source.release();  // its record has it now
    allocation* const made = record.release();
    try {
      if (bytes != 0) owners_of(made->kind).add(*made);
    } catch (...) {
      made->source->deallocate(*made);
      throw;
    }
    return made;
  }

  void do_deallocate(allocation& record) noexcept override {
    unlist(record);
    bool done = record.bytes == 0;
    try {
      done = done || give_back(record);
      if (!done) return defer([&record] { record.source->deallocate(record); });
    } catch (...) {
      report_current_exception();
      give_back_after_failure(record);
    }
    record_store::give_back(&record);
    delete this;
  }

  const void* origin() const noexcept override { return identity_of(from_); }

  stream_info do_stream_of(allocation& /*record*/) override { return stream_; }

  void do_add_user(allocation& record, const stream_info& s, call_site where) override {
    record.bytes != 0 ? add_ordered_user(record, stream_, made_at_, s, where) : list_user(record, s);
  }

  allocation* do_allocate_like(allocation& /*model*/, std::size_t bytes, const request& asked) override {
    request on_stream = asked;
    if (on_stream.stream == nullptr) on_stream.stream = &stream_;
    return on_stream.stream->closed() ? nullptr : do_allocate(bytes, on_stream);
  }

  void do_require_capturable(const char* operation, call_site where) override {
    fail<usage_error>(where,
                      "%s would capture a resource's memory into a graph, which may run after that has been reused; "
                      "use hipbuf::capture, or give the graph a buffer made without a stream",
                      operation);
  }

  [[nodiscard]] std::byte* allocate_or_throw(std::size_t bytes, const request& asked) const {
    const stream_info& s = *asked.stream;
    const call_site where = asked.where;
    const device_scope scope(s.device, where);
    require_uncaptured(s, "a resource", where);
    const relaxed_capture relaxed(where);
    shortage lack(memory_kind::device, s.device, bytes, where, asked.optional);
    do {
      if (std::byte* const memory = try_resource_allocate(from_, memory_kind::device, bytes, s, where)) return memory;
    } while (lack.relieve());
    lack.refuse_with(format("out of memory in a resource of device %d: asked for %s", s.device, byte_text(bytes).text));
  }

  /// On the allocation's stream, behind the work of all its users. False, with nothing done, during their capture.
  [[nodiscard]] bool give_back(const allocation& record) const {
    const device_scope scope(record.device, {});
    const relaxed_capture relaxed;
    handle keep;
    const stream_info s = keep_alive(stream_, keep) ? stream_ : waiting_stream(record.device, {});
    bool captured = is_capturing(covering_stream(s), {});
    for (const stream_info& user : record.users) captured = captured || is_captured(covering_stream(user), {});
    if (captured) return false;
    for (const stream_info& user : record.users) order_unobserved(s, covering_stream(user), {});
    if (s.native == hipStreamPerThread) synchronize_stream(null_stream(s.device), {});  // it may be another thread's
    from_.deallocate({from_parts{}, s}, record.base, record.bytes);
    return true;
  }

  void give_back_after_failure(const allocation& record) const noexcept {
    const device_scope scope(record.device);
    wait_for_uncovered_users(record);
    (void)hipDeviceSynchronize();
    or_report([&] { from_.deallocate({from_parts{}, null_stream(record.device)}, record.base, record.bytes); });
  }

  resource from_;
  stream_info stream_;
  std::uint64_t made_at_ = 0;
};

inline placement allocate_from_resource(const resource& from, const request& asked) {
  if (!from) fail<usage_error>(asked.where, "the resource is empty: it was moved from, or never set");
  resource_source source(from);
  start_observer(asked.where);
  return allocate_owned(source, asked);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
