// Fills contiguous memory with a value of any size.
#pragma once

#include <algorithm>
#include <cstring>
#include <hipbuf/detail/copy/linear_copy.hpp>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// The bytes of a value, cut to the shortest part that repeats: one byte for 0.0, four for {1.f, 1.f}.
struct pattern {
  const std::byte* bytes;
  std::size_t size;

  pattern(const void* value, std::size_t value_size) noexcept : bytes(static_cast<const std::byte*>(value)), size(1) {
    while (value_size % size != 0 || std::memcmp(bytes, bytes + size, value_size - size) != 0) ++size;
  }
};

inline void fill_on_host(std::byte* to, std::size_t bytes, pattern value) noexcept {
  if (value.size == 1) return void(std::memset(to, static_cast<int>(*value.bytes), bytes));
  std::memmove(to, value.bytes, value.size);  // the value may be one of the elements
  std::size_t source = value.size;
  for (std::size_t done = source; done < bytes;) {
    const std::size_t n = std::min(source, bytes - done);
    std::memcpy(to + done, to, n);
    done += n;
    if (source < 16 * kibibyte) source = done;  // so that it stays in the cache
  }
}

/// Fills with the runtime's own calls, which take values of 1, 2 and 4 bytes at an address aligned for them.
inline void set_memory(std::byte* to, std::size_t bytes, const std::byte* value, std::size_t size, const stream_info& s,
                       call_site where) {
  int bits = 0;
  std::memcpy(&bits, value, size);
  if (size != 1) check_call(bind_driver(s.device), "hipSetDevice", where);
  for (std::size_t done = 0, n = 0; done + size <= bytes; done += n * size) {
    n = within_mapping(to + done, std::min(largest_call, bytes - done)) / size;
    const auto address = driver_address(to + done);
    check_call(size == 1   ? hipMemsetAsync(to + done, bits, n, s.native)
               : size == 2 ? hipMemsetD16Async(address, static_cast<unsigned short>(bits), n, s.native)
                           : hipMemsetD32Async(address, bits, n, s.native),
               "hipMemsetAsync", where);
  }
}

/// Fills through the kernel with the first `size` bytes of `value`, which repeat every `period` words.
inline void launch_fill(const kernel_table& kernels, std::byte* to, std::size_t bytes, const std::byte* value,
                        std::size_t size, std::size_t period, const stream_info& s, call_site where) {
  fill_work work{};
  work.head = static_cast<unsigned>(-reinterpret_cast<std::uintptr_t>(to) % 16);
  work.tail = static_cast<unsigned>((bytes - work.head) % 16);
  work.period = static_cast<unsigned>(period);
  work.body = to + work.head;
  work.words = (bytes - work.head) / 16;
  auto* const laid_out = reinterpret_cast<std::byte*>(work.pattern);
  for (std::size_t i = 0; i < 16 * period; ++i) laid_out[i] = value[(i + work.head) % (16 * period) % size];
  check_call(kernels.fill(work, s.native), "launching the fill kernel", where);
}

/// Queues the filling of device memory. The value travels in the calls' arguments, so the host never waits.
inline void fill_on_device(std::byte* to, std::size_t bytes, pattern value, const stream_info& s, call_site where) {
  const auto settable = [](const std::byte* address, std::size_t size) {
    return (size == 1 || size == 2 || size == 4) && reinterpret_cast<std::uintptr_t>(address) % size == 0;
  };
  if (settable(to, value.size)) return set_memory(to, bytes, value.bytes, value.size, s, where);

  const kernel_table* const kernels = bytes < 16 ? nullptr : library_kernels(where);
  const std::size_t period = value.size / std::min<std::size_t>(value.size & -value.size, 16);
  std::size_t done = 0;
  if (kernels != nullptr && period <= fill_work::max_period) {
    done = bytes <= 16 * largest_call ? bytes : 16 * largest_call / value.size * value.size;  // AMD's grid limit
    launch_fill(*kernels, to, done, value.bytes, value.size, period, s, where);
  }
  while (done < value.size) {  // write one value, a part at a time
    std::size_t n = std::min(value.size - done, 16 * fill_work::max_period);
    if (kernels != nullptr && n >= 16) {
      launch_fill(*kernels, to + done, n, value.bytes + done, n, fill_work::max_period, s, where);
    } else {
      n = n >= 4 && settable(to + done, 4) ? 4 : 1;
      set_memory(to + done, n, value.bytes + done, n, s, where);
    }
    done += n;
  }
  for (; done < bytes; done *= 2) {
    queue_copy(to + done, to, std::min(done, bytes - done), hipMemcpyDeviceToDevice, s, where);
  }
}

/// Queues the fill of one span. `context` is its pattern.
inline void enqueue_span_fill(const operation& op, const pattern& value) {
  const access& target = op.accesses[0];
  std::byte* const to = target.memory.data;
  const std::size_t bytes = target.memory.item_bytes;
  if (target.on_device()) return fill_on_device(to, bytes, value, op.stream, op.where);
  if (op.on_host) return fill_on_host(to, bytes, value);
  const std::string kept(reinterpret_cast<const char*>(value.bytes), value.size);
  enqueue_host_task(make_host_task([=] { fill_on_host(to, bytes, {kept.data(), kept.size()}); }), op.stream, op.where);
}

/// Fills a span that is not empty with a value of `size` bytes.
inline void fill_span(const section& to, const void* value, std::size_t size, const call_options& how) {
  const pattern repeated(value, size);
  access target{to, true};
  run_operation(how, {&target, 1}, [&](const operation& op) { enqueue_span_fill(op, repeated); });
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
