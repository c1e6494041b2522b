// What the handles stand for.
#pragma once

#include <hipbuf/hipbuf.hpp>
#include <hipbuf/rtc.hpp>
#include <shared_mutex>
#include <variant>

#include "handles.hpp"
#include "open_capture.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::c {

struct stream_object {
  static constexpr unsigned number = 1;
  static constexpr const char *noun = "stream", *ended = "destroyed";

  stream_object(const stream_options& options, call_site where)
      : owner(std::in_place, options, where), ref(*owner), name(options.name) {}
  stream_object(const stream_ref& borrowed, call_site where) : ref(borrowed), name(ref.name(where)) {}

  std::optional<stream> owner;
  stream_ref ref;
  std::string name;
};
using streams = handle_table<stream_object>;

/// A stream that may be absent, as a copy or an allocation takes it.
class optional_stream {
 public:
  [[gnu::always_inline]] optional_stream(const hipbuf_stream* s, call_site where) {
    if (s == nullptr) return;
    use_ = streams::find(s->id, where);
    require_open(*info(), where);
  }

  optional_stream(const optional_stream&) = delete;
  optional_stream& operator=(const optional_stream&) = delete;
  [[gnu::always_inline]] ~optional_stream() = default;

  [[nodiscard]] const stream_info* info() const noexcept { return use_ ? &info_of(use_->ref) : nullptr; }

 private:
  streams::use use_;
};

struct pool_object {
  static constexpr unsigned number = 2;
  static constexpr const char *noun = "pool", *ended = "destroyed";

  template <class Pool>
  explicit pool_object(Pool owned) : owner(std::move(owned)), core(source_of(std::get<Pool>(owner), {})) {}
  explicit pool_object(memory_pool* borrowed) : core(source_of(*borrowed, {})) {}

  std::variant<std::monostate, memory_pool, pinned_pool, managed_pool> owner;
  memory_source& core;

  [[nodiscard]] pool_base& base() const noexcept { return static_cast<pool_base&>(core); }
};
using pools = handle_table<pool_object>;

struct buffer_object {
  static constexpr unsigned number = 3;
  static constexpr const char *noun = "buffer", *ended = "freed";

  buffer_object(memory_source& source, const request& asked, memory_kind wanted)
      : kind(wanted), device(asked.device), element(asked.element), made_at(asked.where) {
    if (*asked.label != '\0') name = asked.label;
    if (asked.bytes == 0) return;
    start_observer(asked.where);
    hold(allocate_owned(source, asked), asked.bytes);
  }
  /// `count` elements from the source of `old`, with a copy of its first `kept`.
  buffer_object(const buffer_object& old, std::size_t count, std::size_t kept, const call_options& how)
      : kind(old.kind),
        device(old.device),
        element(old.element),
        name(old.name),
        made_at(*how.where.file_name() != '\0' ? how.where : old.made_at) {
    const std::size_t bytes = checked_bytes(count, element, how.where), had = old.all.item_bytes / element;
    if (old.all.tag.record != nullptr && old.all.tag.record->source->traits.preexisting)
      fail<usage_error>(how.where, "memory that was pinned in place is the caller's, and cannot be resized");
    if (bytes == 0) return;
    buffer_facts facts{old.all, had, element, 1, kind, device, nullptr, name.c_str()};
    facts.elements.item_bytes = std::min({kept, count, had}) * element;
    hold(make_room(facts, room_for::resizing, count, how).memory, bytes);
  }
  buffer_object(const buffer_object&) = delete;
  buffer_object& operator=(const buffer_object&) = delete;
  ~buffer_object() {
    if (all.tag.record != nullptr) free_allocation(*all.tag.record, freed_at);
  }

  section all;
  memory_kind kind;
  int device;
  std::size_t element;
  std::string name;
  call_site made_at, freed_at;

 private:
  void hold(const placement& memory, std::size_t bytes) noexcept {
    all = {memory.data, bytes};
    all.tag = {memory.record, memory.record->generation.load(std::memory_order_relaxed)};
    kind = memory.record->kind;
    all.typed_device = kind != memory_kind::pinned;
  }
};
using buffers = handle_table<buffer_object>;

struct event_object {
  static constexpr unsigned number = 4;
  static constexpr const char *noun = "event", *ended = "destroyed";

  event point;
};
using events = handle_table<event_object>;

struct batch_object {
  static constexpr unsigned number = 5;
  static constexpr const char *noun = "batch", *ended = "destroyed";

  std::shared_ptr<batch_members> members = make_batch();
  std::shared_mutex lock;
};
using batches = handle_table<batch_object>;

struct program_object {
  static constexpr unsigned number = 6;
  static constexpr const char *noun = "program", *ended = "destroyed";

  explicit program_object(program made) noexcept : source(std::move(made)) {}

  program source;
};
using programs = handle_table<program_object>;

struct kernel_object {
  static constexpr unsigned number = 7;
  static constexpr const char *noun = "kernel", *ended = "destroyed";

  explicit kernel_object(compiled_kernel made) noexcept : code(std::move(made)) {}

  void set(int index, rtc::argument described, const void* value, call_site where) {
    if (index < 0 || index >= 4096) fail<bounds_error>(where, "there is no argument with the index %d", index);
    const auto i = static_cast<std::size_t>(index);
    std::vector bytes(static_cast<const std::byte*>(value),
                      static_cast<const std::byte*>(value) + described.given.size);
    const std::lock_guard hold(lock);
    values.resize(std::max(values.size(), i + 1));
    arguments.resize(values.size());
    described.bytes = (values[i] = std::move(bytes)).data();
    arguments[i] = described;
  }

  compiled_kernel code;
  std::mutex lock;
  std::vector<rtc::argument> arguments;
  std::vector<std::vector<std::byte>> values;
};
using kernels = handle_table<kernel_object>;

struct timer_object {
  static constexpr unsigned number = 8;
  static constexpr const char *noun = "timer", *ended = "destroyed";

  timer clock;
  std::mutex lock;
};
using timers = handle_table<timer_object>;

struct graph_object {
  static constexpr unsigned number = 9;
  static constexpr const char *noun = "graph", *ended = "destroyed";

  graph_object(const stream_ref& s, call_site where) : capturing(std::make_unique<open_capture>(s, where)) {}

  std::unique_ptr<open_capture> capturing;
  graph work;
  std::shared_mutex lock;
};
using graphs = handle_table<graph_object>;

struct loan_object {
  static constexpr unsigned number = 10;
  static constexpr const char *noun = "loan", *ended = "ended";

  explicit loan_object(handle memory) noexcept : held(std::move(memory)) {}

  handle held;
};
using loans = handle_table<loan_object>;

/// An exchange, a halo or a redistribution, whose type is in mpi/plans.hpp.
struct plan_object {
  static constexpr unsigned number = 11;
  static constexpr const char *noun = "plan", *ended = "destroyed";

  explicit plan_object(handle made) noexcept : plan(std::move(made)) {}

  handle plan;
};
using plans = handle_table<plan_object>;

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::c
