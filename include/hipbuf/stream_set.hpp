/// @file
/// A fixed set of numbered streams.
#pragma once

#include <hipbuf/stream.hpp>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Streams numbered from 0, all on one device. Given the name "halo", they are "halo[0]", "halo[1]" and so on.
class stream_set {
 public:
  /// `n` streams on the current device.
  /// @throws bounds_error if `n` is negative, and hip_error if the runtime fails.
  explicit stream_set(detail::count n, const stream_options& options = {}) {
    if (n != 0) *this = stream_set(n, device::current(n.where), options);
  }

  /// `n` streams on that device.
  stream_set(detail::count n, device d, const stream_options& options = {}) {
    stream_options each = options;
    for (std::size_t i = 0; i < n; ++i) {
      each.name = detail::format("%s[%zu]", options.name.empty() ? "stream" : options.name.c_str(), i);
      streams_.push_back(stream(d, each, n.where));
    }
  }

  /// Leaves the other set empty.
  stream_set(stream_set&&) noexcept = default;
  /// Destroys this set's streams, and leaves `other` empty.
  stream_set& operator=(stream_set&& other) noexcept {
    streams_ = std::vector<stream>(std::move(other.streams_));
    return *this;
  }
  ~stream_set() = default;

  /// The number of streams.
  [[nodiscard]] std::size_t size() const noexcept { return streams_.size(); }

  /// Stream `i`.
  /// @throws bounds_error if there is none.
  [[nodiscard]] const stream& operator[](detail::count i) const {
    if (i >= size()) detail::fail<bounds_error>(i.where, "there is no stream %zu in a set of %zu", i.value, size());
    return streams_[i];
  }

  /// The first stream.
  [[nodiscard]] const stream* begin() const noexcept { return streams_.data(); }
  /// One past the last stream.
  [[nodiscard]] const stream* end() const noexcept { return begin() + size(); }

  /// Waits for all the streams.
  /// @throws hip_error if the runtime fails.
  void synchronize(call_site where = call_site::here()) const {
    for (const stream& s : *this) s.synchronize(where);
  }

 private:
  std::vector<stream> streams_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
