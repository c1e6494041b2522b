// The calls about streams, events and timers.
#include "objects.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::c {

extern "C" {

hipbuf_status hipbuf_stream_priority_range(int* lowest, int* highest) {
  return status_of([&](call_site where) {
    int &least = required(lowest, "lowest", where), &most = required(highest, "highest", where);
    const priority_bounds bounds = stream::priority_range(device::current(where), where);
    least = bounds.lowest;
    most = bounds.highest;
  });
}

hipbuf_status hipbuf_stream_create(const char* name, int priority, int non_blocking, hipbuf_stream* s) {
  return give(s, [&](call_site where) {
    return hipbuf_stream{
        streams::make(stream_options{name != nullptr ? name : "", priority, non_blocking != 0}, where)};
  });
}

hipbuf_status hipbuf_stream_wrap(void* native, hipbuf_stream* s) {
  return give(s, [&](call_site where) {
    return hipbuf_stream{
        streams::make(stream_ref(static_cast<hipStream_t>(native), device::current(where), where), where)};
  });
}

hipbuf_status hipbuf_stream_destroy(hipbuf_stream s) {
  return status_of([&](call_site where) { streams::remove(s.id, where); });
}

hipbuf_status hipbuf_stream_native(hipbuf_stream s, void** native) {
  return give(native, [&](call_site where) { return streams::find(s.id, where)->ref.native(where); });
}

hipbuf_status hipbuf_stream_device(hipbuf_stream s, int* id) {
  return give(id, [&](call_site where) { return streams::find(s.id, where)->ref.device(where).id(); });
}

hipbuf_status hipbuf_stream_priority(hipbuf_stream s, int* priority) {
  return give(priority, [&](call_site where) { return streams::find(s.id, where)->ref.priority(where); });
}

hipbuf_status hipbuf_stream_name(hipbuf_stream s, const char** name) {
  return give(name, [&](call_site where) { return streams::find(s.id, where)->name.c_str(); });
}

hipbuf_status hipbuf_stream_equal(hipbuf_stream a, hipbuf_stream b, int* equal) {
  return give(equal,
              [&](call_site where) { return streams::find(a.id, where)->ref == streams::find(b.id, where)->ref; });
}

hipbuf_status hipbuf_stream_synchronize(hipbuf_stream s) {
  return status_of([&](call_site where) { streams::find(s.id, where)->ref.synchronize(where); });
}

hipbuf_status hipbuf_stream_is_done(hipbuf_stream s, int* done) {
  return give(done, [&](call_site where) { return streams::find(s.id, where)->ref.is_done(where); });
}

hipbuf_status hipbuf_stream_wait(hipbuf_stream s, hipbuf_stream other) {
  return status_of(
      [&](call_site where) { streams::find(s.id, where)->ref.wait(streams::find(other.id, where)->ref, where); });
}

hipbuf_status hipbuf_stream_wait_event(hipbuf_stream s, hipbuf_event e) {
  return status_of(
      [&](call_site where) { streams::find(s.id, where)->ref.wait(events::find(e.id, where)->point, where); });
}

hipbuf_status hipbuf_stream_declare_wait(hipbuf_stream s) {
  return status_of([&](call_site where) { declare_wait(streams::find(s.id, where)->ref, where); });
}

hipbuf_status hipbuf_event_create(hipbuf_event* e) {
  return give(e, [](call_site) { return hipbuf_event{events::make()}; });
}

hipbuf_status hipbuf_event_destroy(hipbuf_event e) {
  return status_of([&](call_site where) { events::remove(e.id, where); });
}

hipbuf_status hipbuf_event_record(hipbuf_event e, hipbuf_stream s) {
  return status_of(
      [&](call_site where) { events::find(e.id, where)->point.record(streams::find(s.id, where)->ref, where); });
}

hipbuf_status hipbuf_event_synchronize(hipbuf_event e) {
  return status_of([&](call_site where) { events::find(e.id, where)->point.synchronize(where); });
}

hipbuf_status hipbuf_event_is_done(hipbuf_event e, int* done) {
  return give(done, [&](call_site where) { return events::find(e.id, where)->point.is_done(where); });
}

hipbuf_status hipbuf_event_native(hipbuf_event e, void** native) {
  return give(native, [&](call_site where) { return events::find(e.id, where)->point.native(); });
}

hipbuf_status hipbuf_timer_create(hipbuf_timer* t) {
  return give(t, [](call_site) { return hipbuf_timer{timers::make()}; });
}

hipbuf_status hipbuf_timer_destroy(hipbuf_timer t) {
  return status_of([&](call_site where) { timers::remove(t.id, where); });
}

hipbuf_status hipbuf_timer_start(hipbuf_timer t, hipbuf_stream s) {
  return status_of([&](call_site where) {
    const timers::use found = timers::find(t.id, where);
    const std::lock_guard hold(found->lock);
    found->clock.start(streams::find(s.id, where)->ref, where);
  });
}

hipbuf_status hipbuf_timer_stop(hipbuf_timer t, hipbuf_stream s) {
  return status_of([&](call_site where) {
    const timers::use found = timers::find(t.id, where);
    const std::lock_guard hold(found->lock);
    found->clock.stop(streams::find(s.id, where)->ref, where);
  });
}

hipbuf_status hipbuf_timer_seconds(hipbuf_timer t, double* seconds) {
  return give(seconds, [&](call_site where) {
    const timers::use found = timers::find(t.id, where);
    const std::lock_guard hold(found->lock);
    return found->clock.seconds(where);
  });
}
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::c
