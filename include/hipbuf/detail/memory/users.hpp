// Keeps track of the streams that use an allocation, and waits for them.
#pragma once

#include <hipbuf/detail/memory/observer.hpp>
#include <hipbuf/detail/runtime/stream_order.hpp>
#include <mutex>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

inline std::vector<stream_info> users_of(allocation& record) {
  const std::lock_guard lock(record.lock);
  return record.users;
}

inline bool has_user(allocation& record, const stream_info& s) noexcept {
  const std::lock_guard lock(record.lock);
  for (const stream_info& user : record.users) {
    if (user == s) return true;
  }
  return false;
}

/// Lists `s` as a user of the memory. It takes the place of a closed stream if it can, so the list stays short.
inline void list_user(allocation& record, const stream_info& s) {
  const std::lock_guard lock(record.lock);
  stream_info* vacant = nullptr;
  for (stream_info& user : record.users) {
    if (user == s) return;
    if (user.closed()) vacant = &user;
  }
  if (vacant != nullptr) {
    *vacant = s;
  } else {
    record.users.push_back(s);
  }
  record.set_has_users(true);
}

/// Whether a user is the foreign stream of one exported tensor, which has an id so that it can be taken off the list.
inline bool is_export_consumer(const stream_info& user) noexcept { return user.foreign() && user.id != 0; }

/// Lists `s` as a user of an allocation that is valid in the order of `own`, and orders it after that. `made_at` was
/// the latest point of `own` then. A stream that follows a later one is not made to wait for the work since.
inline void add_ordered_user(allocation& record, const stream_info& own, std::uint64_t made_at, const stream_info& s,
                             call_site where) {
  if (s == own || (has_user(record, s) && s.native != hipStreamPerThread)) return;
  observer* const w = active_observer();  // which may have queued poison since
  const bool must_wait = record.kind == memory_kind::device && (w != nullptr || !follows(s, own, made_at));
  if (awaited_stream first(own); first && must_wait) {
    if (const device_scope scope(record.device, where); is_capturing(own, where)) {
      fail<usage_error>(where, "a %s cannot be first used on another stream while its own is being captured",
                        record.source->traits.name);
    }
    const stream_point point = new_point(own);
    first.precede(s, where);  // before it is listed, since another thread that finds it so adds no wait
    note_followed(s, point);
  }
  if (w != nullptr) w->made_valid(record, s);
  list_user(record, s);
}

/// A stream to wait for in place of a user. The per-thread one may be another thread's, and the null stream comes
/// after them all.
inline stream_info covering_stream(const stream_info& user) {
  return user.native == hipStreamPerThread ? null_stream(user.device) : user;
}

/// Whether the null stream of `device` comes after the work on `s`.
inline bool null_stream_covers(const stream_info& s, int device) noexcept { return s.ordinary && s.device == device; }

/// Whether whoever next waits for or frees memory of the library's is sure to come after work on `s`.
inline bool needs_no_tracking(const allocation& record, const stream_info& s) noexcept {
  return !record.is_stream_ordered() && record.kind == memory_kind::device && null_stream_covers(s, record.device);
}

/// Notes the stream for whoever next waits for or frees the memory, and orders it after a stream-ordered allocation.
inline void note_user(allocation& record, const stream_info& s, call_site where) {
  if (needs_no_tracking(record, s)) return;
  if (record.is_stream_ordered()) return record.source->add_user(record, s, where);
  list_user(record, s.foreign() ? stream_info{.device = s.device, .ordinary = false} : s);
}

/// Waits for the library's work on the memory, but for what the null stream of `device` comes after anyway.
inline void wait_for_users(allocation& record, int device, call_site where) {
  std::vector<stream_info> users = users_of(record);
  if (record.is_stream_ordered()) users.push_back(record.source->stream_of(record));
  for (const stream_info& s : users) {
    if (null_stream_covers(s, device)) continue;
    // A plain buffer may outlive a foreign stream that it was once used on.
    if (s.foreign() && !record.is_stream_ordered()) {
      synchronize_device(s.device, where);
    } else {
      synchronize_stream(s, where);
    }
  }
}

/// Waits for the users that freeing would not wait for by itself.
inline void wait_for_uncovered_users(const allocation& record) noexcept {
  for (const stream_info& s : record.users) {
    if (s.closed() || (s.device == record.device && record.source->traits.free_waits_for_device)) continue;
    try {
      s.foreign() || is_captured(s, {}) ? synchronize_device(s.device, {}) : synchronize_stream(s, {});
    } catch (...) {
      report_current_exception();
      const device_scope scope(s.device);
      (void)hipDeviceSynchronize();
    }
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
