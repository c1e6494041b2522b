// Lets one template give the device's spans and views or the host's.
#pragma once

#include <hipbuf/detail/base/traits.hpp>
#include <hipbuf/order.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// @cond
template <class T>
class device_span;
template <class T>
class host_span;
template <class T, detail::size_t Rank, order... Fastest>
class device_view;
template <class T, detail::size_t Rank>
class host_view;
class stream_ref;
/// @endcond

namespace detail {

struct device_space {
  template <class T>
  using span = device_span<T>;
  template <class T, size_t Rank>
  using view = device_view<T, Rank>;
};

struct host_space {
  template <class T>
  using span = host_span<T>;
  template <class T, size_t Rank>
  using view = host_view<T, Rank>;
};

#ifdef HIPBUF_CHECK_INDICES
#define HIPBUF_DETAIL_CHECKS_INDICES true
#else
#define HIPBUF_DETAIL_CHECKS_INDICES false
#endif

}  // namespace detail

}  // namespace hipbuf::inline HIPBUF_RELEASE
