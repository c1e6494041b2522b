// Checked mode: follows what the library tells its observer, and refuses what is a bug.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <hipbuf/detail/check/clocks.hpp>
#include <hipbuf/detail/check/findings.hpp>
#include <hipbuf/detail/check/guards.hpp>
#include <hipbuf/detail/check/ledger.hpp>
#include <hipbuf/detail/environment.hpp>
#include <hipbuf/detail/observer.hpp>
#include <mutex>
#include <string>
#include <vector>

namespace hipbuf::detail::checking {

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
    const bool followed = op.on_host || op.streamless || !(op.stream.foreign() || captured(op.stream, op.where));
    if (followed && op.intent == purpose::copy && op.accesses.size() == 2) require_written(op);

    const std::lock_guard lock(lock_);
    const horizon order = time_.before(op.on_host ? stream_info{} : op.stream);
    for (const access& a : op.accesses) {
      shadow* const s = shadow_of(op, a);
      if (s == nullptr) continue;
      verify_uploads(*s, &a, op.where);
      if (const past_access* other = followed ? s->accesses.conflict(a, order) : nullptr) {
        refuse_race(op, a, s->buffer, *other);
      }
    }
    const bool queued = followed && !op.on_host;
    const moment now = queued ? time_.enqueue(op.stream) : moment{};
    for (const access& a : op.accesses) {
      shadow* const s = shadow_of(op, a);
      if (s == nullptr) continue;
      if (a.writes) note_write(op, a, *s, followed);
      if (!queued) continue;
      const bool watch = is_steady_upload(op, a, *s);
      past_access& entry = s->accesses.add(op, a, now, order, time_);
      if (watch) start_watching(*s, entry);
    }
  }

  [[gnu::cold]] void calling_back(const stream_info& s, call_site where) override {
    const std::lock_guard lock(lock_);
    // The function may write to an upload's memory, or tell the program that the upload is complete.
    const access anything{{}, true};
    for (allocation* record : watched_) verify_uploads(*record->checked, &anything, where);
    if (s.foreign()) {
      foreign_callbacks_ = true;
    } else {
      callbacks_.add(time_.enqueue(s));
    }
  }

  [[gnu::cold]] handle mark(const stream_info& s) override {
    const std::lock_guard lock(lock_);
    if (!s.foreign() && !s.closed()) time_.enqueue(s);
    return keep(time_.before(s));
  }

  [[gnu::cold]] handle mark_device(int device) override {
    const std::lock_guard lock(lock_);
    return keep(time_.on_device(device));
  }

  [[gnu::cold]] void stream_waited(const stream_info& waiter, const handle& mark) override {
    // Of a foreign stream we know only that the null stream comes after an ordinary one.
    if (!mark || (waiter.foreign() && !waiter.ordinary)) return;
    const stream_info s = waiter.foreign() ? null_stream(waiter.device) : waiter;
    const std::lock_guard lock(lock_);
    time_.enqueue(s, *static_cast<const horizon*>(mark.get()));
  }

  [[gnu::cold]] void host_waited(const handle& mark, call_site where) override {
    ++waits_of_thread();
    guards_.collect(false);
    if (!mark) return;
    const std::lock_guard lock(lock_);
    time_.host_waited(*static_cast<const horizon*>(mark.get()));
    for (std::size_t i = watched_.size(); i-- > 0;) {
      if (!verify_uploads(*watched_[i]->checked, nullptr, where)) erase_among(watched_, watched_[i]);
    }
  }

  [[gnu::cold]] void closed(const stream_info& s) override { host_waited(mark(s), {}); }

  [[gnu::cold]] void pool_grew(std::byte* base, std::size_t bytes, const stream_info& s, call_site where) override {
    poison(base, bytes, s, where);
  }

  [[gnu::cold]] void pool_shrank(const std::byte* base, std::size_t bytes) noexcept override {
    const std::lock_guard lock(lock_);
    ledger_.left_pool(base, bytes);
  }

  [[gnu::cold]] void allocated(const placement& memory, const request& asked) override {
    allocation& record = *memory.record;
    const bool guarded = !record.borrowed && guards_.prepare(record, asked.where);
    const std::lock_guard lock(lock_);
    shadow& s = ledger_.enter(memory, asked);
    s.guarded = guarded;
    if (!guarded) s.written.add({0, asked.bytes});
    if (record.source == nullptr || record.kind != memory_kind::device || record.has_users) return;
    const operation op{allocation_name, {}, record.source->home(record), asked.where};
    s.accesses.add(op, {{memory.data, asked.bytes}, true}, time_.stamp(op.stream), {}, time_);
  }

  [[gnu::cold]] void freeing(allocation& record, call_site where) noexcept override {
    if (record.checked == nullptr || record.owner->forked) return;
    const bool calls_hip = !record.owner->gone && !record.borrowed;
    const bool plain = record.source == nullptr;
    if (calls_hip && plain) {  // the waits that freeing makes anyway
      await_strangers(record);
      or_report([&] { synchronize_device(record.device, where); });
    }
    std::unique_lock lock(lock_);
    shadow& s = *record.checked;
    const access anything{{}, true};
    or_report([&] { verify_uploads(s, &anything, where); });
    if (!plain && record.kind == memory_kind::device) or_report([&] { require_known_users(record, where); });
    erase_among(watched_, &record);
    const bool guarded = s.guarded;
    const identity buffer = ledger_.leave(record, where);
    lock.unlock();

    if (!calls_hip) return;
    if (!plain && record.kind == memory_kind::device) return guards_.retire(record, buffer, guarded);
    if (guarded) or_report([&] { guards_.inspect(record, buffer, where); });
    if (record.kind != memory_kind::pinned) or_report([&] { guards_.poison_now(record, where); });
  }

  [[gnu::cold]] std::string obituary(view_tag tag) override {
    const std::lock_guard lock(lock_);
    return obituary_text(ledger_.find_freed(tag, nullptr));
  }

  /// Waits for the devices that have buffers, and throws for the first whose guard zones are damaged.
  [[gnu::cold]] void check_guards(call_site where) {
    bool used[max_devices] = {};
    std::unique_lock lock(lock_);
    const std::size_t newest = ledger_.serial();  // a later buffer's poison may still be on its way
    for (const allocation* record : ledger_.live()) used[record->device] = true;
    lock.unlock();
    for (int device = 0; device < max_devices; ++device) {
      if (!used[device]) continue;
      const device_scope scope(device, where);
      check_call(hipDeviceSynchronize(), "hipDeviceSynchronize", where);
    }
    guards_.collect(true);
    lock.lock();
    for (const allocation* record : ledger_.live()) {
      shadow& s = *record->checked;
      if (s.serial > newest || !std::exchange(s.guarded, false)) continue;  // so that damage is reported once
      guards_.inspect(*record, s.buffer, where);
      s.guarded = true;
    }
  }

  /// Calls `visit` for each site.
  template <class Visit>
  void each_site(Visit visit) {
    const std::lock_guard lock(lock_);
    for (const site* s = ledger_.sites(); s != nullptr; s = s->next) visit(*s);
  }

  [[gnu::cold]] void shut_down() override { guards_.shut_down(); }

  [[gnu::cold]] void at_exit() override {
    reap_host_tasks();
    or_report([&] { check_guards({}); });
    shut_down();
  }

  [[gnu::cold]] void program_ended() noexcept override {
    each_site([](const site& s) {
      if (s.live != 0) or_report([&] { refuse_leak(s); });
    });
  }

 private:
  [[gnu::noinline]] static handle keep(horizon&& h) {
    struct kept final : handle::holder {
      horizon value;
    };
    auto* const holder = new kept;
    holder->value = std::move(h);
    return handle(&holder->value, holder);
  }

  /// The buffer that an access is to, or null if it is none of ours.
  [[gnu::noinline]] shadow* shadow_of(const operation& op, const access& a) {
    if (a.memory.tag.record != nullptr) {
      return a.memory.tag.record->owner == &the_runtime() ? a.memory.tag.record->checked : nullptr;
    }
    const allocation* const record = find_among(ledger_.live(), a.memory.data, a.memory.data + 1);
    if (record == nullptr) {
      if (a.memory.typed_device) require_not_freed(op, a.memory.data);
      return nullptr;
    }
    const identity& b = record->checked->buffer;
    if (b.data <= a.memory.begin() && a.memory.end() <= b.data + b.bytes) return record->checked;
    if (!a.bare_pointer && !record->borrowed) refuse_outside(op, a, b);
    return nullptr;
  }

  void require_not_freed(const operation& op, const std::byte* address) const {
    const identity* const owner = ledger_.find_freed({}, address);
    if (owner == nullptr) return;
    // Raw HIP may have been given the address since.
    memory_kind kind{};
    int device = 0;
    check_call(query_address(address, kind, device), "hipPointerGetAttributes", op.where);
    if (kind != memory_kind::pageable && !owner->in_pool) return;
    fail<hazard_error>(op.where, "stale pointer: %s uses a raw pointer into memory that has been freed%s", op.name,
                       obituary_text(owner).c_str());
  }

  /// Refuses the free of a pooled block that has work which the pool will not wait for.
  void require_known_users(allocation& record, call_site where) const {
    horizon order = time_.before(record.source->home(record));
    for (const stream_info& user : record.users) order.add(time_.before(user));
    const identity& b = record.checked->buffer;
    if (const past_access* user = record.checked->accesses.conflict({{b.data, b.bytes}, true}, order)) {
      refuse_early_free(b, *user, where);
    }
  }

  void note_write(const operation& op, const access& a, shadow& s, bool followed) {
    const identity& b = s.buffer;
    const shadow* const source = op.intent == purpose::relocation ? shadow_of(op, op.accesses[0]) : nullptr;
    if (source != nullptr) {
      s.written = source->written;
    } else if (a.bare_pointer) {
      s.written.add({0, b.bytes});
    } else {
      s.written.add({magnitude(a.memory.begin() - b.data), magnitude(a.memory.end() - b.data)});
    }
    if (op.intent == purpose::other) s.buffer.last_kernel = op.where;
    s.unseen_writes = s.unseen_writes || !followed;
    s.writer = op.on_host ? nullptr : &waits_of_thread();
    s.writer_waits = waits_of_thread();
  }

  /// Whether queued work, which may or may not have run, could be changing memory that the host reaches.
  [[nodiscard]] bool in_flux(const shadow& s, const section& memory) const {
    // Another thread's wait for a shared stream is taken to cover work that was queued just after it.
    if (s.writer == &waits_of_thread() && s.writer_waits == waits_of_thread()) return true;
    return s.unseen_writes || foreign_callbacks_ || !time_.before({}).covers(callbacks_) ||
           s.accesses.conflict({memory}, time_.before({})) != nullptr;
  }

  [[nodiscard]] bool is_steady_upload(const operation& op, const access& a, const shadow& s) const {
    return !a.writes && !a.bare_pointer && !op.streamless && s.buffer.tag.record->kind == memory_kind::pinned &&
           !in_flux(s, a.memory);
  }

  void start_watching(shadow& s, past_access& upload) {
    allocation* const record = s.buffer.tag.record;
    if (find_among(watched_, record->base, record->base + 1) == nullptr) insert_among(watched_, record);
    upload.checksum = checksum_of(upload.memory);
    upload.watched = true;
  }

  /// Checks the uploads that `coming` touches, which with no memory is all, or with null those that are complete.
  /// Gives whether any is still watched.
  [[gnu::noinline]] bool verify_uploads(shadow& s, const access* coming, call_site where) {
    bool more = false;
    for (past_access* p = s.accesses.latest(); p != nullptr; p = p->next) {
      if (!p->watched) continue;
      const bool due = coming == nullptr ? time_.complete(p->when)
                                         : coming->memory.data == nullptr || coming->bare_pointer ||
                                               overlap(p->memory, coming->memory, 10'000) != verdict::no;
      const bool changed = due && checksum_of(p->memory) != p->checksum;
      const bool settled = due && (changed || coming == nullptr || coming->writes);
      p->watched = !settled;
      if (changed) refuse_changed_upload(s.buffer, *p, where);
      more = more || p->watched;
    }
    return more;
  }

  /// Refuses a copy from bytes that the library never saw written, if the poison shows that nothing else wrote them.
  void require_written(const operation& op) {
    const access& source = op.accesses[0];
    std::unique_lock lock(lock_);
    for (shadow* const s = shadow_of(op, source); s != nullptr;) {
      const identity b = s->buffer;
      const stretch gap = s->written.unwritten(source.memory, b.data);
      const bool on_host = b.tag.record->kind != memory_kind::device;
      if (gap.end == 0 || (on_host && in_flux(*s, source.memory))) return;
      lock.unlock();
      const std::size_t n = lesser(lesser(gap.end - gap.begin, 16), greater(source.memory.element, 4));
      for (const std::size_t offset : {gap.begin, gap.end - n}) {
        if (on_host && !guards_.holds_poison(b, offset, n, op.where)) continue;
        // Raw work that comes before the copy may be yet to write it.
        if (op.stream.device >= 0) wait_unseen(op.stream, op.where);
        if (guards_.holds_poison(b, offset, n, op.where)) refuse_unwritten(op, b, offset);
      }
      lock.lock();
      s->written.add(gap);
    }
  }

  guard_keeper guards_;
  std::mutex lock_;  ///< Guards the rest, and every shadow.
  clocks time_;
  ledger ledger_;
  std::vector<allocation*> watched_;  ///< Pinned buffers that may have watched uploads, by address.
  horizon callbacks_;                 ///< The program's host functions.
  bool foreign_callbacks_ = false;
};

}  // namespace hipbuf::detail::checking

namespace hipbuf::detail {

[[gnu::cold, gnu::noinline]] inline observer* start_checker_if_asked(call_site where) {
  if (number_from_environment("HIPBUF_CHECK", where).value_or(0) == 0) return nullptr;
  observer* const w = start_service<checking::checker>();
  the_runtime().watcher = w;
  return w;
}

/// The observer of checked mode, or null. The first call reads the environment, and comes before any allocation.
HIPBUF_DETAIL_SHARED inline observer* start_checker(call_site where) {
  static observer* const one = start_checker_if_asked(where);
  return one;
}

/// Each file has one, made before any global of its program or library. The last to go ends checked mode.
class program_span {
 public:
  program_span() noexcept { ++open(); }
  program_span(const program_span&) = delete;
  program_span& operator=(const program_span&) = delete;
  ~program_span() {
    if (--open() != 0 || watcher() == nullptr || the_runtime().forked) return;
    watcher()->program_ended();
    // glibc lets an exit handler call exit, and goes on with the other handlers, which flush the program's files.
    if (errors().hazard_printed) std::exit(EXIT_FAILURE);
  }

 private:
  HIPBUF_DETAIL_SHARED static std::atomic<std::size_t>& open() noexcept {
    static std::atomic<std::size_t> files{0};
    return files;
  }
};

static const program_span span_of_this_file __attribute__((init_priority(101)));

}  // namespace hipbuf::detail
