// Bytes in each kind of memory, and views of them.
#pragma once

#include <array>
#include <utility>

#include "layouts.hpp"
#include "testing.hpp"

namespace testing {

enum class place { device, pooled, managed, pinned, registered, pageable };
inline constexpr place places[] = {place::device, place::pooled,     place::managed,
                                   place::pinned, place::registered, place::pageable};

inline std::string name(place where) {
  return std::array{"device", "pooled", "managed", "pinned", "registered", "pageable"}[static_cast<std::size_t>(where)];
}

/// Bytes in any kind of memory.
class memory {
 public:
  memory(place where, std::size_t n, const hipbuf::stream_ref& s) {
    constexpr std::size_t page = 4096;
    if (where == place::device) on_device_ = device_ = hipbuf::device_buffer<unsigned char>(n);
    if (where == place::pooled) on_device_ = device_ = hipbuf::device_buffer<unsigned char>(n, s);
    if (where == place::managed) on_device_ = managed_ = hipbuf::managed_buffer<unsigned char>(n);
    if (where == place::pinned) on_host_ = pinned_ = hipbuf::pinned_buffer<unsigned char>(n);
    if (where != place::registered && where != place::pageable) return;
    heap_.resize(n + 2 * page);  // pinning takes whole pages, which nothing else may share
    on_host_ = {heap_.data() + -reinterpret_cast<std::uintptr_t>(heap_.data()) % page, n};
    if (where == place::registered) region_ = hipbuf::pinned_region(on_host_);
  }

  /// Calls `use` with its span, whose type depends on the place.
  template <class Use>
  void visit(Use use) {
    on_host_.empty() ? use(on_device_) : use(on_host_);
  }

  void write(const bytes& values) {
    visit([&](auto span) { hipbuf::copy(values, span); });
  }
  bytes read(std::size_t n) {
    bytes values(n);
    visit([&](auto span) { hipbuf::copy(span.first(n), values); });
    return values;
  }
  bool holds(const bytes& values) { return read(values.size()) == values; }

 private:
  hipbuf::device_buffer<unsigned char> device_;
  hipbuf::managed_buffer<unsigned char> managed_;
  hipbuf::pinned_buffer<unsigned char> pinned_;
  bytes heap_;
  hipbuf::pinned_region<unsigned char> region_;
  hipbuf::device_span<unsigned char> on_device_;
  hipbuf::host_span<unsigned char> on_host_;
};

template <class T, class Span, std::size_t... Axis>
auto view_in(Span span, const layout& a, std::index_sequence<Axis...> /*axes*/) {
  return span.subspan(a.start, a.end() - a.start)
      .template as<T>()
      .view({a.extents[Axis]...}, {a.strides[Axis]...}, a.reach(-1));
}

template <class T, class Span>
auto view_in(Span span, const layout& a) {
  return view_in<T>(span, a, std::make_index_sequence<layout::rank>{});
}

}  // namespace testing
