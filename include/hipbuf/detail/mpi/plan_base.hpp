// What the public plans share, and how their templates list arrays.
#pragma once

#include <hipbuf/detail/mpi/plan.hpp>
#include <memory>

namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging {

/// A stream parameter that notes its call site, for calls whose last parameters are a pack.
struct stream_at {
  stream_at(const stream_ref& on, call_site site = call_site::here()) noexcept : stream(on), where(site) {}

  stream_ref stream;
  call_site where;
};

/// A range of views or owners, which stands for each of them.
template <class X>
concept list_of_arrays = host_range<X> && (is_view<std::remove_const_t<range_element<X>>> ||
                                           is_span<std::remove_const_t<range_element<X>>> || owner<range_element<X>>);

template <std::size_t Rank, bool Written, bool Adds = false, class X>
void list_array(std::vector<array>& arrays, X&& x) {
  using view = view_type_of<X>;
  static_assert(rank_of<view>() == Rank, "hipbuf: an array must have the axes of the box; give it a view");
  static_assert(std::is_trivially_copyable_v<typename view::value_type>, "hipbuf: elements must be trivially copyable");
  static_assert(!Written || !std::is_const_v<typename view::element_type>, "hipbuf: the array is const");
  static_assert(lasting<X>, "hipbuf: a temporary owner cannot be exchanged");
  static_assert(!Adds || element_kind_of<typename view::value_type>() != element_kind::other,
                "hipbuf: only integers, floats, doubles and complex numbers can be summed");
  arrays.push_back(array_of(x, Written));
}

template <std::size_t Rank, bool Adds, class X>
void list_fields(std::vector<array>& arrays, X&& x) {
  if constexpr (list_of_arrays<X>) {
    static_assert(lasting<X> || !owner<range_element<X>>, "hipbuf: a temporary owner cannot be exchanged");
    for (auto& each : x) list_array<Rank, true, Adds>(arrays, each);
  } else {
    list_array<Rank, true, Adds>(arrays, std::forward<X>(x));
  }
}

template <std::size_t Rank, class From, class To, class... Rest>
void list_pairs(std::vector<array>& arrays, From&& from, To&& to, Rest&&... rest) {
  static_assert(same<typename view_type_of<From>::value_type, typename view_type_of<To>::value_type>,
                "hipbuf: the source and the destination have different element types");
  list_array<Rank, false>(arrays, std::forward<From>(from));
  list_array<Rank, true>(arrays, std::forward<To>(to));
  if constexpr (sizeof...(Rest) != 0) list_pairs<Rank>(arrays, std::forward<Rest>(rest)...);
}

/// The members that every plan has.
class plan_base {
 public:
  /// Waits on the host for the messages, and queues the rest on `s`, which may be another stream than that of `start`.
  /// Later work on `s` sees what was received.
  /// @throws usage_error if a peer disagrees on the shapes or types, or has destroyed its plan; hazard_error if the
  /// library's owner of an array has let go of it since `start`; and whatever a peer's `start` threw.
  void finish(const stream_ref& s, call_site where = call_site::here()) {
    made(where).finish([&] { return s; }, where);
  }

  /// How this rank's messages travel: "mapped", "device" or "pinned", two of those with a comma, or "none" if it has no
  /// peer. An exchange knows after its first `start`.
  [[nodiscard]] std::string transport(call_site where = call_site::here()) const { return made(where).transport(); }

 protected:
  /// @cond
  plan_base() noexcept = default;
  plan_base(MPI_Comm comm, const plan_request& request, call_site where)
      : plan_(std::make_unique<plan>(comm, [&] { return request; }, where)) {}

  [[nodiscard]] plan& made(call_site where) const {
    if (!plan_) fail<usage_error>(where, "the plan is empty: it was moved from, or never made");
    return *plan_;
  }

  template <class List>
  void start_with(const stream_at& s, bool adds, List list) {
    made(s.where).start([&](std::vector<array>& arrays) { return list(arrays), s.stream; }, adds, s.where);
  }
  /// @endcond

 private:
  std::unique_ptr<plan> plan_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging
