// Work for the tests of several devices.
#pragma once

#include "testing.hpp"

namespace testing {

/// The device that the runtime says an address is on.
inline int device_at(const void* address) {
  hipPointerAttribute_t attributes{};
  hipbuf::check(hipPointerGetAttributes(&attributes, address));
  return attributes.device;
}

/// Uses much of the library on `d`, without making it current. True if every result is right.
inline bool work_on(hipbuf::device d) {
  const hipbuf::stream s(d, {.non_blocking = true});
  const hipbuf::stream_set set(2, d);
  hipbuf::timer t;
  hipbuf::pinned_buffer<int> pinned(4, d);
  hipbuf::managed_buffer<int> managed(4, d);
  auto buffer = hipbuf::to_device(counting(4), d);
  hipbuf::device_buffer<double> pooled(4, s);
  t.start(s);
  hipbuf::copy_async(counting(4, 1), buffer, s);
  hipbuf::fill_async(pooled, 0.1, s);
  hipbuf::copy_async(buffer, pinned, s);
  s.enqueue([] {});
  t.stop(s);
  set[0].wait(s.record());
  set[1].wait(set[0]);
  hipbuf::copy(pinned, managed, set[1]);
  buffer.resize(2);
  hipbuf::fill(pinned, 0);
  hipbuf::stream_ref(nullptr, d).synchronize();
  d.synchronize();
  return t.seconds() >= 0 && s.is_done() && d.memory().free > 0 && buffer.clone().to_host() == std::vector{1, 2} &&
         managed.to_host() == counting(4, 1) && pooled.to_host() == std::vector(4, 0.1) &&
         device_at(buffer.data()) == d.id();
}

}  // namespace testing
