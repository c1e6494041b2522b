// Checked mode: follows what the library tells its observer, and refuses what is a bug.
#pragma once

#include <algorithm>
#include <cstddef>
#include <hipbuf/detail/check/buffer_table.hpp>
#include <hipbuf/detail/check/clocks.hpp>
#include <hipbuf/detail/check/findings.hpp>
#include <hipbuf/detail/check/guards.hpp>
#include <hipbuf/detail/memory/observer.hpp>
#include <hipbuf/detail/runtime/device_queries.hpp>
#include <mutex>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE::detail::checking {

/// How often the calling thread has waited.
HIPBUF_DETAIL_SHARED inline std::size_t& waits_of_thread() noexcept {
  static thread_local std::size_t waits = 0;
  return waits;
}

/// Its lock is never held while the program's work is waited for.
class checker final : public observer, public service {
 public:
  [[gnu::cold]] void operate(const operation& op) override {
    // Work on a foreign stream is ordered in ways that we do not see, and captured work runs who knows when.
    const bool followed = op.on_host || op.streamless || !(op.stream.foreign() || is_captured(op.stream, op.where));
    if (followed) require_written(op);
    const std::lock_guard lock(lock_);
    judge(op, followed);
    enter(op, followed);
  }

  [[gnu::cold]] void record(const operation& op, handle& notes) override {
    if (op.stream.foreign()) return;
    const std::lock_guard lock(lock_);
    if (!notes)
      notes = {new captured_accesses, [](void* all) noexcept { delete static_cast<captured_accesses*>(all); }};
    captured_accesses& captured = *static_cast<captured_accesses*>(notes.get());
    const vector_clock order = captured_time_.before(op.stream);
    for (const access& a : op.accesses) {
      const buffer_state* const s = buffer_of(op, a);
      const past_access* const other = s != nullptr ? captured.of(s->serial).conflict(a, order) : nullptr;
      if (other != nullptr) found_race(op, a, s->buffer, *other);
    }
    const timestamp now = captured_time_.enqueue(op.stream);
    for (const access& a : op.accesses) {
      if (const buffer_state* const s = buffer_of(op, a)) captured.of(s->serial).add(op, a, now, order, captured_time_);
    }
  }

  [[gnu::cold]] void replay(std::span<const operation> work) override {
    const std::lock_guard lock(lock_);
    for (const operation& op : work) judge(op, !op.stream.foreign());
    for (const operation& op : work) enter(op, !op.stream.foreign());
  }

  [[gnu::cold]] void replayed(std::span<const operation> work) override {
    for (const operation& op : work) {
      if (!op.stream.foreign()) require_written(op);
    }
  }

  [[gnu::cold]] void calling_back(const stream_info& s, call_site where) override {
    const std::lock_guard lock(lock_);
    // The function may write to an upload's memory, or tell the program that the upload is complete.
    uploads_.each_oldest([&](watch_link& upload) { verify(static_cast<past_access&>(upload), true, where); });
    if (s.foreign()) {
      foreign_callbacks_ = true;
    } else {
      callbacks_.add(time_.enqueue(s));
    }
  }

  [[gnu::cold]] handle mark(const stream_info& s, bool captured) override {
    const std::lock_guard lock(lock_);
    clocks& time = captured ? captured_time_ : time_;
    if (!s.foreign() && !s.closed()) time.enqueue(s);
    return keep({time.before(s), captured});
  }

  [[gnu::cold]] handle mark_device(int device) override {
    const std::lock_guard lock(lock_);
    return keep({time_.on_device(device), false});
  }

  [[gnu::cold]] void stream_waited(const stream_info& waiter, const handle& mark) override {
    // Of a foreign stream we know only that the null stream comes after an ordinary one.
    if (!mark || (waiter.foreign() && (!waiter.ordinary || point_of(mark).captured))) return;
    const stream_info s = waiter.foreign() ? null_stream(waiter.device) : waiter;
    const std::lock_guard lock(lock_);
    (point_of(mark).captured ? captured_time_ : time_).enqueue(s, point_of(mark).reached);
  }

  [[gnu::cold]] void host_waited(const handle& mark, call_site where) override {
    ++waits_of_thread();
    guards_.collect(false);
    if (!mark || point_of(mark).captured) return;
    const std::lock_guard lock(lock_);
    time_.host_waited(point_of(mark).reached);
    uploads_.each_oldest([&](watch_link& link) {
      auto& upload = static_cast<past_access&>(link);
      if (time_.complete(upload.when)) verify(upload, true, where);
    });
  }

  [[gnu::cold]] void closed(const stream_info& s) override { host_waited(mark(s, false), {}); }

  [[gnu::cold]] void cache_grew(std::byte* base, std::size_t bytes, const stream_info& s, call_site where) override {
    poison(base, bytes, s, where);
  }

  [[gnu::cold]] void cache_shrank(const std::byte* base, std::size_t bytes) noexcept override {
    const std::lock_guard lock(lock_);
    buffers_.left_pool(base, bytes);
  }

  [[gnu::cold]] void allocated(const placement& memory, const request& asked) override {
    allocation& record = *memory.record;
    const bool guarded =
        !record.source->traits.preexisting && !may_be_shared(record) && guards_.prepare(record, asked.where);
    const std::lock_guard lock(lock_);
    buffer_state& s = buffers_.enter(memory, asked);
    s.guarded = guarded;
    if (!guarded && !may_be_shared(record)) s.written.add({0, asked.bytes});
    if (!record.is_stream_ordered() || record.kind != memory_kind::device || record.has_users()) return;
    const stream_info own = record.source->stream_of(record);
    if (!own.foreign()) s.valid_from.push_back(time_.stamp(own));
  }

  [[gnu::cold]] void made_valid(allocation& record, const stream_info& s) override {
    if (record.made_in != &process() || (s.foreign() && !s.ordinary)) return;
    const stream_info follower = s.foreign() ? null_stream(s.device) : s;
    const std::lock_guard lock(lock_);
    buffer_state* const state = state_of(record);
    if (state == nullptr || state->valid_from.empty()) return;
    if (time_.complete(state->valid_from.front())) return state->valid_from.clear();
    state->valid_from.push_back(time_.stamp(follower));
  }

  [[gnu::cold]] void may_write(allocation& record, call_site where) override {
    const std::lock_guard lock(lock_);
    if (record.made_in != &process() || record.observed == nullptr) return;
    const access anything{{}, true};
    verify_uploads(*state_of(record), anything, where);
    state_of(record)->unseen_writes = true;
  }

  // A loan is an access at a time that no clock reaches.
  [[gnu::cold]] std::size_t lent(const operation& op) override {
    const std::lock_guard lock(lock_);
    const timestamp never{0, SIZE_MAX - ++loans_};
    if (buffer_state* const s = buffer_of(op, op.accesses[0])) s->accesses.add(op, op.accesses[0], never, {}, time_);
    return never.tick;
  }

  [[gnu::cold]] void returned(allocation& record, std::size_t loan) noexcept override {
    const std::lock_guard lock(lock_);
    if (record.made_in != &process() || record.observed == nullptr) return;
    for (past_access* p = state_of(record)->accesses.latest(); p != nullptr; p = p->next) {
      if (p->when.tick == loan) p->when = {};
    }
  }

  [[gnu::cold]] void grew(allocation& record, std::size_t bytes) noexcept override {
    if (record.observed == nullptr) return;
    const std::lock_guard lock(lock_);
    buffer_state& s = *state_of(record);
    buffers_.note_growth(s, bytes);
    s.guarded = s.guarded && guards_.idle_memory_is_poisoned();
  }

  [[gnu::cold]] void guards_kept(allocation& record) noexcept override {
    const std::lock_guard lock(lock_);
    if (record.observed != nullptr) state_of(record)->guarded = true;
  }

  [[gnu::cold]] void padded(allocation& record, std::size_t bytes) override {
    const std::lock_guard lock(lock_);
    if (record.observed != nullptr) state_of(record)->buffer.padding = bytes;
  }

  [[gnu::cold]] void resizing(allocation& record, call_site where) noexcept override {
    if (record.observed == nullptr) return;
    const std::lock_guard lock(lock_);
    buffers_.note_resize(record, where);
  }

  [[gnu::cold]] void freeing(allocation& record, call_site where) noexcept override {
    if (record.made_in->forked) return;
    record.attention += 0;  // as a lock would, this orders the end of its life before the look for visitors
    record.wait_for_visitors();
    bool calls_hip = !record.made_in->exiting && !record.source->traits.preexisting;
    if (record.observed == nullptr) {  // a graph had it, and a pool's idle memory must hold the poison
      const bool pooled = record.source->traits.caches && record.kind == memory_kind::device && record.bytes != 0;
      if (calls_hip && pooled) guards_.check_and_poison_later(record, {}, false);
      return;
    }
    const bool plain = !record.is_stream_ordered();
    if (calls_hip && plain) {  // the waits that freeing makes anyway
      wait_for_uncovered_users(record);
      calls_hip = false;  // after a failure work may still be running, which the poison would spoil
      or_report([&] {
        synchronize_device(record.device, where);
        calls_hip = true;
      });
    }
    std::unique_lock lock(lock_);
    buffer_state& s = *state_of(record);
    const access anything{{}, true};
    or_report([&] { verify_uploads(s, anything, where); });
    if (!plain && record.kind == memory_kind::device) or_report([&] { require_known_users(record, where); });
    const bool guarded = s.guarded;
    const buffer_info buffer = buffers_.leave(record, where);
    lock.unlock();

    if (!calls_hip) return;
    if (!plain && record.kind != memory_kind::pinned) return guards_.check_and_poison_later(record, buffer, guarded);
    if (guarded) or_report([&] { guards_.inspect(record, buffer, where); });
    if (record.kind != memory_kind::pinned) or_report([&] { guards_.poison_now(record, where); });
  }

  [[gnu::cold]] std::string describe_freed(view_tag tag, const std::byte* address) override {
    const std::lock_guard lock(lock_);
    if (tag.record == nullptr) return freed_owner_text(buffers_.find_freed({}, address));
    const buffer_state* const kept =
        tag.record->made_in == &process() ? state_of(*tag.record) : nullptr;  // by an export
    const bool is_kept = kept != nullptr && kept->buffer.tag.generation == tag.generation;
    return freed_owner_text(is_kept ? &kept->buffer : buffers_.find_freed(tag, nullptr));
  }

  /// Waits for the devices that have buffers, and throws for the first whose guard zones are damaged.
  [[gnu::cold]] void check_guards(call_site where) {
    bool used[max_devices] = {};
    std::unique_lock lock(lock_);
    const std::size_t newest = buffers_.serial();  // a later buffer's poison may still be on its way
    for (const auto& [base, record] : buffers_.live()) used[record->device] = true;
    lock.unlock();
    for (int device = 0; device < max_devices; ++device) {
      if (!used[device]) continue;
      const device_scope scope(device, where);
      wait_for_device(where);
    }
    guards_.collect(true);
    lock.lock();
    for (const auto& [base, record] : buffers_.live()) {
      buffer_state& s = *state_of(*record);
      if (s.serial > newest || !s.guarded) continue;
      try {
        guards_.inspect(*record, s.buffer, where);
      } catch (const hazard_error&) {
        s.guarded = false;  // so that damage is reported once
        throw;
      }
    }
  }

  [[gnu::cold]] void shut_down() override { guards_.shut_down(); }

  [[gnu::cold]] void at_exit() override {
    destroy_finished_tasks();
    or_report([&] { check_guards({}); });
    shut_down();
  }

  [[gnu::cold]] void program_ended() noexcept override {
    const std::lock_guard lock(lock_);
    for (const site& s : buffers_.sites()) {
      if (s.live != 0 && !s.for_resource) or_report([&] { found_leak(s); });
    }
  }

 private:
  /// What a mark holds.
  struct point {
    vector_clock reached;
    bool captured;
  };
  static handle keep(point&& p) {
    return {new point(std::move(p)), [](void* kept) noexcept { delete static_cast<point*>(kept); }};
  }
  static const point& point_of(const handle& mark) noexcept { return *static_cast<const point*>(mark.get()); }

  /// Looks for what is wrong with an operation, and changes nothing.
  void judge(const operation& op, bool followed) {
    const vector_clock order = time_.before(op.on_host ? stream_info{} : op.stream);
    for (const access& a : op.accesses) {
      buffer_state* const s = buffer_of(op, a);
      if (s == nullptr) continue;
      verify_uploads(*s, a, op.where);
      const auto covered = [&](timestamp when) { return order.covers(when); };
      if (followed && op.declared && !s->valid_from.empty() &&
          std::none_of(s->valid_from.begin(), s->valid_from.end(), covered)) {
        found_early_use(op, a, s->buffer);
      }
      const past_access* const other = followed ? s->accesses.conflict(a, order) : nullptr;
      if (other != nullptr) found_race(op, a, s->buffer, *other);
    }
  }

  void enter(const operation& op, bool followed) {
    const vector_clock order = time_.before(op.on_host ? stream_info{} : op.stream);
    const bool queued = followed && !op.on_host;
    const timestamp now = queued ? time_.enqueue(op.stream) : timestamp{};
    for (const access& a : op.accesses) {
      buffer_state* const s = buffer_of(op, a);
      if (s == nullptr) continue;
      if (a.writes) note_write(op, a, *s, followed);
      if (!queued) continue;
      const bool watch = is_watchable_upload(op, a, *s);
      past_access& entry = s->accesses.add(op, a, now, order, time_);
      if (watch) start_watching(*s, entry);
    }
  }

  /// The buffer that an access is to, or null if it is none of ours.
  buffer_state* buffer_of(const operation& op, const access& a) {
    if (a.memory.tag.record != nullptr) {
      return a.memory.tag.record->made_in == &process() ? state_of(*a.memory.tag.record) : nullptr;
    }
    const allocation* const record = a.partly_pinned ? buffers_.live().find(a.memory.data) : a.record;
    if (record != nullptr && (record->made_in != &process() || record->observed == nullptr)) return nullptr;
    if (record == nullptr) {
      if (a.memory.typed_device) require_not_freed(op, a.memory.data);
      return nullptr;
    }
    const buffer_info& b = state_of(*record)->buffer;
    if (b.data <= a.memory.begin() && a.memory.end() <= b.data + b.bytes) return state_of(*record);
    if (!a.bare_pointer && !record->source->traits.preexisting) found_outside(op, a, b);
    return nullptr;
  }

  void require_not_freed(const operation& op, const std::byte* address) const {
    const buffer_info* const owner = buffers_.find_freed({}, address);
    if (owner == nullptr) return;
    // Raw HIP may have been given the address since.
    memory_kind kind{};
    int device = 0;
    check_call(query_address(address, kind, device), "hipPointerGetAttributes", op.where);
    const bool unusable =
        kind == memory_kind::pageable &&
        device_attribute(hipDeviceAttributePageableMemoryAccess, std::max(op.stream.device, 0), op.where) == 0;
    if (unusable || owner->in_pool) found_stale_pointer(op, *owner);
  }

  /// Refuses the free of a pooled block that has work which the pool will not wait for.
  void require_known_users(allocation& record, call_site where) const {
    vector_clock order = time_.before(record.source->stream_of(record));
    for (const stream_info& user : record.users) order.add(time_.before(user));
    const buffer_info& b = state_of(record)->buffer;
    if (const past_access* user = state_of(record)->accesses.conflict({{b.data, b.bytes}, true}, order)) {
      found_early_free(b, *user, where);
    }
  }

  void note_write(const operation& op, const access& a, buffer_state& s, bool followed) {
    const buffer_info& b = s.buffer;
    const buffer_state* const source = op.intent == purpose::relocation ? buffer_of(op, op.accesses[0]) : nullptr;
    if (source != nullptr) {
      s.written = source->written;
    } else if (a.bare_pointer) {
      s.written.add({0, b.bytes});
    } else {
      s.written.add({magnitude(a.memory.begin() - b.data), magnitude(a.memory.end() - b.data)});
    }
    if (op.intent == purpose::other) s.buffer.last_kernel = op.where;
    s.unseen_writes = s.unseen_writes || !followed || (a.bare_pointer && a.kind == memory_kind::pinned);
    s.writer = op.on_host ? nullptr : &waits_of_thread();
    s.writer_waits = waits_of_thread();
  }

  /// Whether queued work, which may or may not have run, could be changing memory that the host reaches.
  [[nodiscard]] bool may_be_changing(const buffer_state& s, const section& memory) const {
    // Another thread's wait for a shared stream is taken to cover work that was queued just after it.
    if (s.writer == &waits_of_thread() && s.writer_waits == waits_of_thread()) return true;
    return s.unseen_writes || foreign_callbacks_ || !time_.before({}).covers(callbacks_) ||
           s.accesses.conflict({memory}, time_.before({})) != nullptr;
  }

  [[nodiscard]] bool is_watchable_upload(const operation& op, const access& a, const buffer_state& s) const {
    return !a.writes && !a.bare_pointer && !op.streamless && s.buffer.tag.record->kind == memory_kind::pinned &&
           !may_be_changing(s, a.memory);
  }

  void start_watching(buffer_state& s, past_access& upload) {
    upload.record = s.buffer.tag.record;
    upload.checksum = checksum_of(upload.memory);
    uploads_.add(upload, upload.when.slot);
  }

  /// Checks a watched upload. After the `last` check its memory may change.
  static void verify(past_access& upload, bool last, call_site where) {
    const bool changed = checksum_of(upload.memory) != upload.checksum;
    if (changed || last) upload.stop_watching();
    if (changed) found_changed_upload(state_of(*upload.record)->buffer, upload, where);
  }

  /// Checks the uploads that `coming` touches, which with no memory is all.
  static void verify_uploads(buffer_state& s, const access& coming, call_site where) {
    const bool all = coming.memory.data == nullptr || coming.bare_pointer;
    for (past_access* p = s.accesses.latest(); p != nullptr; p = p->next) {
      if (p->is_watched() && (all || overlap(p->memory, coming.memory, 10'000) != verdict::no)) {
        verify(*p, coming.writes, where);
      }
    }
  }

  /// The accesses of a copy are pairs of a source and a destination.
  void require_written(const operation& op) {
    for (std::size_t i = 0; op.intent == purpose::copy && i + 1 < op.accesses.size(); i += 2)
      require_written(op, op.accesses[i]);
  }

  /// Refuses a copy from bytes that the library never saw written, if the poison shows that nothing else wrote them.
  void require_written(const operation& op, const access& source) {
    std::unique_lock lock(lock_);
    for (buffer_state* const s = buffer_of(op, source); s != nullptr;) {
      const buffer_info b = s->buffer;
      const byte_range gap = s->written.unwritten(source.memory, b.data);
      const bool on_host = b.tag.record->kind != memory_kind::device;
      if (gap.end == 0 || (on_host && may_be_changing(*s, source.memory))) return;
      lock.unlock();
      const std::size_t n = std::min(gap.end - gap.begin, std::clamp<std::size_t>(source.memory.item_bytes, 4, 16));
      for (const std::size_t offset : {gap.begin, gap.end - n}) {
        if (on_host && !guards_.holds_poison(b, offset, n, op.where)) continue;
        // Raw work that comes before the copy may be yet to write it.
        if (op.stream.device >= 0) wait_for_stream(op.stream, op.where);
        if (guards_.holds_poison(b, offset, n, op.where)) return found_unwritten(op, b, offset);
      }
      lock.lock();
      s->written.add(gap);
    }
  }

  guard_checker guards_;
  std::mutex lock_;  ///< Guards the rest, and every buffer_state.
  clocks time_;
  clocks captured_time_;  ///< The order within graphs, which says nothing of the streams that they were captured on.
  buffer_table buffers_;
  watched_uploads uploads_;
  vector_clock callbacks_;  ///< The program's host functions.
  bool foreign_callbacks_ = false;
  std::size_t loans_ = 0;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::checking
