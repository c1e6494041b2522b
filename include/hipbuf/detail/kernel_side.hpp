// What kernels see of hipbuf: device_span, device_view and grid_stride, with the few types they stand on.
// Run-time compilers have no standard library, so this header includes nothing. Ahead-of-time code gets the
// HIPBUF_DETAIL_ macros from platform.hpp first.
#ifndef HIPBUF_DETAIL_KERNEL_SIDE_HPP
#define HIPBUF_DETAIL_KERNEL_SIDE_HPP

#ifndef HIPBUF_DETAIL_HOST_DEVICE
#define HIPBUF_DETAIL_RUN_TIME
#define HIPBUF_DETAIL_HOST_DEVICE __device__
#define HIPBUF_DETAIL_DEVICE __device__
#define HIPBUF_DETAIL_KERNEL_ONLY() void()
#endif

namespace hipbuf {

/// The file and line that a call was made from. Functions take one as a defaulted last parameter; a wrapper of your
/// own can do the same and pass it on, so that errors name the wrapper's caller.
class call_site {
 public:
  /// No known place.
  constexpr call_site() noexcept = default;

  /// The place of this call or, as a default argument, of the call that it is an argument of.
  // std::source_location gives the wrong line under clang 15.
  HIPBUF_DETAIL_HOST_DEVICE static constexpr call_site here(const char* file = __builtin_FILE(),
                                                            unsigned line = __builtin_LINE()) noexcept {
    call_site site;
    site.file_ = file;
    site.line_ = line;
    return site;
  }

  /// The file as the compiler was given it, or "" if unknown.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr const char* file_name() const noexcept { return file_; }
  /// The line, or 0 if unknown.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr unsigned line() const noexcept { return line_; }

 private:
  const char* file_ = "";
  unsigned line_ = 0;
};

namespace detail {

using size_t = decltype(sizeof 0);
using ptrdiff_t = decltype(static_cast<char*>(nullptr) - static_cast<char*>(nullptr));

/// No object is larger, so that a distance between any two of its bytes is a ptrdiff_t.
inline constexpr size_t max_bytes = ~size_t{0} / 2;
inline constexpr size_t max_rank = 15;

template <class A, class B>
inline constexpr bool same = false;
template <class A>
inline constexpr bool same<A, A> = true;

/// `To` is `From`, or `From` made const.
template <class From, class To>
concept adds_const = same<From, To> || same<const From, To>;

template <class T, class U>
struct like {
  using plain = T;
  using type = U;
};
template <class T, class U>
struct like<const T, U> {
  using plain = T;
  using type = const U;
};

template <class I>
concept integer = !__is_class(I) && !same<I, bool> && requires(I i) { i % i; };

/// In ROCm 5, `threadIdx.x` and its kin are empty objects that convert to an integer, which unary plus gives.
template <class I>
concept coordinate = __is_class(I) && __is_empty(I) && requires(I i) { requires integer<decltype(+i)>; };

template <class I>
concept subscript = integer<I> || coordinate<I>;

#ifdef HIPBUF_DETAIL_RUN_TIME
using byte = unsigned char;
#else
using byte = std::byte;
// Defined in error.hpp.
[[noreturn]] inline void throw_bounds_error(call_site where, const char* format, size_t a, size_t b, size_t c);
[[noreturn]] inline void refuse_host_indexing();
#endif

/// Throws bounds_error on the host; in a kernel, prints and stops it. `format` takes up to three %llu or %lld.
HIPBUF_DETAIL_HOST_DEVICE inline void refuse([[maybe_unused]] call_site where, const char* format, size_t a = 0,
                                             size_t b = 0, size_t c = 0) {
#if defined(HIPBUF_DETAIL_RUN_TIME) || defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#ifdef HIPBUF_CHECK_INDICES  // printf costs every kernel that holds it registers and a stack
  printf(format, a, b, c);
  printf("\n");
#else
  (void)format, (void)a, (void)b, (void)c;
#endif
#ifdef __CUDA_ARCH__
  __trap();
#else
  __builtin_trap();
#endif
#else
  throw_bounds_error(where, format, a, b, c);
#endif
}

template <integer I>
HIPBUF_DETAIL_HOST_DEVICE constexpr bool is_negative(I value) noexcept {
  return value != I{} && !(value > I{});
}

/// A parameter that takes any integer type, and refuses a negative or oversized value. It notes its call site.
struct count {
  template <integer I>
  HIPBUF_DETAIL_HOST_DEVICE constexpr count(I n, call_site site = call_site::here())
      : value(static_cast<size_t>(n)), where(site) {
    if (is_negative(n)) refuse(site, "a count, offset or index of %lld is negative", value);
    if (static_cast<I>(value) != n) refuse(site, "a count, offset or index does not fit in 64 bits");
  }
  template <coordinate I>
  HIPBUF_DETAIL_HOST_DEVICE constexpr count(I n, call_site site = call_site::here()) : count(+n, site) {}
  HIPBUF_DETAIL_HOST_DEVICE constexpr operator size_t() const noexcept { return value; }

  size_t value;
  call_site where;
};

/// The same for a value that may be negative.
struct signed_count {
  template <integer I>
  HIPBUF_DETAIL_HOST_DEVICE constexpr signed_count(I n, call_site site = call_site::here())
      : value(static_cast<ptrdiff_t>(n)) {
    if (static_cast<I>(value) != n || (value < 0) != is_negative(n) || value < -static_cast<ptrdiff_t>(max_bytes)) {
      refuse(site, "%llu does not fit in a signed 64-bit stride or bound", static_cast<size_t>(n));
    }
  }
  template <coordinate I>
  HIPBUF_DETAIL_HOST_DEVICE constexpr signed_count(I n) : signed_count(+n) {}
  HIPBUF_DETAIL_HOST_DEVICE constexpr operator ptrdiff_t() const noexcept { return value; }

  ptrdiff_t value;
};

/// The bytes in `n` elements of `size` bytes each, if an object can have that many.
HIPBUF_DETAIL_HOST_DEVICE constexpr size_t checked_bytes(size_t n, size_t size, call_site where) {
  if (n > max_bytes / size) {
    refuse(where, "%llu elements of %llu bytes overflow: at most %llu fit", n, size, max_bytes / size);
  }
  return n * size;
}

template <integer I>
HIPBUF_DETAIL_HOST_DEVICE constexpr void check_index(I index, size_t extent) {
  if (is_negative(index) || static_cast<size_t>(index) >= extent) {
    refuse({}, "index %lld is out of range for an extent of %llu", static_cast<size_t>(index), extent);
  }
}

struct allocation;

/// Says which allocation a view is of. Records are recycled and never freed, so a view is stale exactly when the
/// record's generation has moved on. Views of raw pointers have no record.
struct view_tag {
  allocation* record = nullptr;
  unsigned generation = 0;
};

/// Selects the constructors that take a view's parts as they are.
struct from_parts {};

}  // namespace detail

template <class T>
class device_span;
template <class T>
class host_span;
template <class T, detail::size_t Rank>
class device_view;
template <class T, detail::size_t Rank>
class host_view;

/// The order of a packed array's elements.
enum class order : unsigned char {
  row_major,     ///< The last index varies fastest, as in C.
  column_major,  ///< The first index varies fastest, as in Fortran.
};
/// Short for order::row_major.
inline constexpr order row_major = order::row_major;
/// Short for order::column_major.
inline constexpr order column_major = order::column_major;

/// The type of `whole`.
enum class whole_t : unsigned char {};
/// In `slice`, keeps all of an axis.
inline constexpr whole_t whole{};

/// In `slice`, keeps the indices from `begin` up to but not including `end`, `step` apart.
/// A negative step walks down: `range{n - 1, -1, -1}` reverses an axis of extent n.
struct range {
  /// @throws bounds_error if `by` is 0.
  HIPBUF_DETAIL_HOST_DEVICE constexpr range(detail::signed_count from, detail::signed_count to,
                                            detail::signed_count by = 1, call_site where = call_site::here())
      : begin(from), end(to), step(by) {
    if (step == 0) detail::refuse(where, "a range cannot have a step of 0");
  }

  detail::ptrdiff_t begin;  ///< The first index.
  detail::ptrdiff_t end;    ///< The index to stop at, which is left out.
  detail::ptrdiff_t step;   ///< The distance from each index to the next.
};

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

template <class S>
concept slicer = subscript<S> || same<S, whole_t> || same<S, range>;

/// Anything with the interface of a strided std::mdspan.
template <class M>
concept mdspan_like = requires(const M& m) {
  typename M::element_type;
  M::rank();
  m.data_handle();
  m.extent(0);
  m.stride(0);
};

/// How many elements a shape that is not empty reaches above its origin (`sign` 1) or below it (-1).
HIPBUF_DETAIL_HOST_DEVICE constexpr size_t reach(const size_t* extents, const ptrdiff_t* strides, size_t rank,
                                                 ptrdiff_t sign) noexcept {
  size_t sum = 0;
  for (size_t i = 0; i != rank; ++i) {
    if (strides[i] * sign > 0) sum += static_cast<size_t>(strides[i] * sign) * (extents[i] - 1);
  }
  return sum;
}

/// The extents and strides of a view, in elements.
template <size_t Rank>
struct shape {
  static_assert(Rank <= max_rank, "hipbuf: a view has at most 15 axes");
  static constexpr size_t slots = Rank == 0 ? 1 : Rank;

  size_t extents[slots] = {};
  ptrdiff_t strides[slots] = {};

  HIPBUF_DETAIL_HOST_DEVICE static constexpr shape packed(order layout, const size_t (&sizes)[slots], size_t element,
                                                          call_site where) {
    shape result;
    size_t stride = 1;
    for (size_t i = 0; i != Rank; ++i) {
      const size_t axis = layout == order::column_major ? i : Rank - 1 - i;
      result.extents[axis] = sizes[axis];
      result.strides[axis] = static_cast<ptrdiff_t>(stride);
      if (sizes[axis] > max_bytes / element / stride) {
        refuse(where, "the shape overflows at extent %llu of axis %llu", sizes[axis], axis);
      }
      if (sizes[axis] != 0) stride *= sizes[axis];
    }
    return result;
  }

  template <class Extents, class Strides>
  HIPBUF_DETAIL_HOST_DEVICE static constexpr shape strided(const Extents& sizes, const Strides& steps, size_t element,
                                                           call_site where) {
    size_t checked[slots] = {};
    for (size_t i = 0; i != Rank; ++i) checked[i] = count(+sizes[i], where);
    shape result = packed(order::row_major, checked, element, where);
    size_t room = max_bytes / element - 1;
    for (size_t i = 0; i != Rank; ++i) {
      const ptrdiff_t stride = result.strides[i] = signed_count(+steps[i], where);
      const auto magnitude = static_cast<size_t>(stride < 0 ? -stride : stride);
      if (checked[i] < 2) continue;
      if (magnitude > room / (checked[i] - 1)) {
        refuse(where, "the shape overflows at stride %lld of axis %llu", static_cast<size_t>(stride), i);
      }
      room -= magnitude * (checked[i] - 1);
    }
    return result;
  }

  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr size_t size() const noexcept {
    size_t product = 1;
    for (size_t i = 0; i != Rank; ++i) product *= extents[i];
    return product;
  }

  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr size_t reach(ptrdiff_t sign) const noexcept {
    return detail::reach(extents, strides, Rank, sign);
  }
};

/// The members that device_span and host_span share.
template <class T, class Space>
class span_base {
  template <class U>
  using span = typename Space::template span<U>;
  template <class U>
  using as_const_as_t = typename like<T, U>::type;
  template <size_t Rank>
  using view_type = typename Space::template view<T, Rank>;

 public:
  using element_type = T;                         ///< `T`, with its const.
  using value_type = typename like<T, T>::plain;  ///< `T` without const.

  /// An empty span.
  constexpr span_base() noexcept = default;

  /// The `size` elements at a raw pointer. The library cannot tell when that memory is freed.
  /// @throws bounds_error if `size` is negative or overflows, or is not 0 and `data` is null.
  HIPBUF_DETAIL_HOST_DEVICE constexpr span_base(T* data, count size) : data_(data), size_(size) {
    checked_bytes(size, sizeof(T), size.where);
    if (data == nullptr && size_ != 0) refuse(size.where, "a span of %llu elements at a null pointer", size_);
  }

  /// A span of const elements from one of mutable elements.
  template <adds_const<T> U>
  HIPBUF_DETAIL_HOST_DEVICE constexpr span_base(const span_base<U, Space>& other) noexcept
      : data_(other.data()), size_(other.size()), tag_(tag_of(other)) {}

  /// @cond
  HIPBUF_DETAIL_HOST_DEVICE constexpr span_base(from_parts, T* data, size_t size, view_tag tag) noexcept
      : data_(data), size_(size), tag_(tag) {}
  HIPBUF_DETAIL_HOST_DEVICE friend constexpr view_tag tag_of(const span_base& s) noexcept { return s.tag_; }
  /// @endcond

  /// The address of the first element.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr T* data() const noexcept { return data_; }
  /// The number of elements.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr size_t size() const noexcept { return size_; }
  /// The number of bytes.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr size_t size_bytes() const noexcept { return size_ * sizeof(T); }
  /// Whether there are no elements.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr bool empty() const noexcept { return size_ == 0; }

  /// The `n` elements from `offset` on.
  /// @throws bounds_error if they do not all lie inside this span.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr span<T> subspan(count offset, count n) const {
    if (offset > size_ || n > size_ - offset) {
      refuse(n.where, "%llu elements at offset %llu do not lie inside a span of %llu", n, offset, size_);
    }
    return {from_parts{}, data_ + offset.value, n, tag_};
  }
  /// The elements from `offset` to the end.
  /// @throws bounds_error if `offset` is past the end.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr span<T> subspan(count offset) const {
    return subspan(offset, {offset < size_ ? size_ - offset : 0, offset.where});
  }
  /// The first `n` elements.
  /// @throws bounds_error if there are fewer.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr span<T> first(count n) const { return subspan(0, n); }
  /// The last `n` elements.
  /// @throws bounds_error if there are fewer.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr span<T> last(count n) const {
    return subspan(n < size_ ? size_ - n : 0, n);
  }

  /// The same memory as elements of type `U`, const if `T` is.
  /// @throws bounds_error if it is not a whole number of them, or not aligned for them.
  template <class U>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE span<as_const_as_t<U>> as(call_site where = call_site::here()) const {
    static_assert(__is_trivially_copyable(U), "hipbuf: elements must be trivially copyable");
    if (size_bytes() % sizeof(U) != 0) {
      refuse(where, "%llu bytes are not a whole number of %llu-byte elements", size_bytes(), sizeof(U));
    }
    if (const size_t past = reinterpret_cast<size_t>(data_) % alignof(U); past != 0) {
      refuse(where, "the span starts %llu bytes past the %llu-byte alignment of its new type", past, alignof(U));
    }
    return {from_parts{}, reinterpret_cast<as_const_as_t<U>*>(data_), size_bytes() / sizeof(U), tag_};
  }
  /// The same memory as `std::byte`, const if `T` is.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE span<as_const_as_t<byte>> as_bytes() const { return as<byte>(); }

  /// The start of this span as a packed array with the given order and extents.
  /// @throws bounds_error if the span is too short.
  template <integer... I>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr auto view(order layout, count n, I... rest) const {
    return fit(shape<1 + sizeof...(I)>::packed(layout, {n, count(rest, n.where)...}, sizeof(T), n.where), 0, n.where);
  }
  /// The same in row-major order.
  template <integer... I>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr auto view(count n, I... rest) const {
    return view(order::row_major, n, rest...);
  }
  /// The first element as a view of rank 0.
  /// @throws bounds_error if the span is empty.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr auto view(call_site where = call_site::here()) const {
    return fit(shape<0>{}, 0, where);
  }
  /// An array with explicit strides, in elements, whose index (0, 0, ...) is this span's element `origin`.
  /// @throws bounds_error if any of its elements lies outside the span.
  template <size_t Rank>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr auto view(const count (&extents)[Rank],
                                                              const signed_count (&strides)[Rank],
                                                              count origin = 0) const {
    const call_site where = extents[0].where;
    return fit(shape<Rank>::strided(extents, strides, sizeof(T), where), origin, where);
  }

 private:
  template <size_t Rank>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr view_type<Rank> fit(const shape<Rank>& s, size_t origin,
                                                                        call_site where) const {
    if (s.size() == 0) return {from_parts{}, data_, s, tag_};
    if (s.reach(-1) > origin) {
      refuse(where, "the view reaches %llu elements before the start of its span", s.reach(-1) - origin);
    }
    if (origin >= size_ || s.reach(1) >= size_ - origin) {
      refuse(where, "the view needs %llu elements, and its span has %llu", origin + s.reach(1) + 1, size_);
    }
    return {from_parts{}, data_ + origin, s, tag_};
  }

  T* data_ = nullptr;
  size_t size_ = 0;
  view_tag tag_;
};

/// The members that device_view and host_view share.
template <class T, size_t Rank, class Space>
class view_base {
  template <size_t R>
  using view_type = typename Space::template view<T, R>;
  static constexpr size_t slots = shape<Rank>::slots;

 public:
  using element_type = T;                         ///< `T`, with its const.
  using value_type = typename like<T, T>::plain;  ///< `T` without const.

  /// An empty view.
  constexpr view_base() noexcept = default;

  /// A packed array at a raw pointer. The library cannot tell when that memory is freed.
  /// @throws bounds_error if an extent is negative, the size overflows, or there are elements and `data` is null.
  template <integer... I>
    requires(1 + sizeof...(I) == Rank)
  HIPBUF_DETAIL_HOST_DEVICE constexpr view_base(T* data, order layout, count n, I... rest)
      : view_base(data, shape<Rank>::packed(layout, {n, count(rest, n.where)...}, sizeof(T), n.where), n.where) {}
  /// The same in row-major order.
  template <integer... I>
    requires(1 + sizeof...(I) == Rank)
  HIPBUF_DETAIL_HOST_DEVICE constexpr view_base(T* data, count n, I... rest)
      : view_base(data, order::row_major, n, rest...) {}
  /// The one element at a raw pointer.
  HIPBUF_DETAIL_HOST_DEVICE constexpr explicit view_base(T* data, call_site where = call_site::here())
    requires(Rank == 0)
      : view_base(data, shape<Rank>{}, where) {}
  /// An array with explicit strides, in elements, whose index (0, 0, ...) is at a raw pointer.
  HIPBUF_DETAIL_HOST_DEVICE constexpr view_base(T* data, const count (&extents)[slots],
                                                const signed_count (&strides)[slots],
                                                call_site where = call_site::here())
      : view_base(data, shape<Rank>::strided(extents, strides, sizeof(T), where), where) {}
  /// The same with the extents and strides in arrays of integers, such as `std::array`.
  template <class Extents, class Strides>
    requires requires(const Extents& e, const Strides& s) { count(e[0]), signed_count(s[0]); }
  HIPBUF_DETAIL_HOST_DEVICE constexpr view_base(T* data, const Extents& extents, const Strides& strides,
                                                call_site where = call_site::here())
      : view_base(data, shape<Rank>::strided(extents, strides, sizeof(T), where), where) {
    static_assert(sizeof extents == slots * sizeof extents[0] && sizeof strides == slots * sizeof strides[0],
                  "hipbuf: extents and strides are fixed-size arrays with one entry for each axis");
  }

#ifndef HIPBUF_DETAIL_RUN_TIME
  /// The elements of a `std::mdspan`, or of anything with its interface, which the caller knows to be in this
  /// kind of memory.
  /// @throws bounds_error if its layout has no strides.
  template <mdspan_like M>
    requires(M::rank() == Rank && adds_const<typename M::element_type, T>)
  explicit view_base(const M& m, call_site where = call_site::here()) {
    size_t extents[slots] = {};
    ptrdiff_t strides[slots] = {};
    if constexpr (requires { m.is_strided(); }) {
      if (!m.is_strided()) refuse(where, "the layout of the mdspan is not strided");
    }
    if constexpr (Rank != 0) {  // the standard's layouts of rank 0 have no `stride`
      for (size_t i = 0; i != Rank; ++i) {
        extents[i] = count(m.extent(i), where);
        strides[i] = signed_count(m.stride(i), where);
      }
    }
    *this = view_base(m.data_handle(), extents, strides, where);
  }
#endif

  /// A view of const elements from one of mutable elements.
  template <adds_const<T> U>
  HIPBUF_DETAIL_HOST_DEVICE constexpr view_base(const view_base<U, Rank, Space>& other) noexcept
      : data_(other.data()), tag_(tag_of(other)), shape_(shape_of(other)) {}

  /// @cond
  HIPBUF_DETAIL_HOST_DEVICE constexpr view_base(from_parts, T* data, const shape<Rank>& s, view_tag tag) noexcept
      : data_(data), tag_(tag), shape_(s) {}
  HIPBUF_DETAIL_HOST_DEVICE friend constexpr view_tag tag_of(const view_base& v) noexcept { return v.tag_; }
  HIPBUF_DETAIL_HOST_DEVICE friend constexpr const shape<Rank>& shape_of(const view_base& v) noexcept {
    return v.shape_;
  }
  /// @endcond

  /// The number of axes.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE static constexpr size_t rank() noexcept { return Rank; }
  /// The address of the element at index (0, 0, ...), which under a negative stride is not the lowest.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr T* data() const noexcept { return data_; }
  /// The number of elements.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr size_t size() const noexcept {
    return Rank == 0 && data_ == nullptr ? 0 : shape_.size();
  }
  /// The number of bytes in the elements, not counting gaps.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr size_t size_bytes() const noexcept { return size() * sizeof(T); }
  /// Whether there are no elements.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr bool empty() const noexcept { return size() == 0; }

  /// The number of indices along `axis`.
  /// @throws bounds_error if there is no such axis.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr size_t extent(count axis) const {
    return shape_.extents[checked_axis(axis)];
  }
  /// The distance in elements between neighbours along `axis`.
  /// @throws bounds_error if there is no such axis.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr ptrdiff_t stride(count axis) const {
    return shape_.strides[checked_axis(axis)];
  }

  /// Whether the elements are packed with no gaps, in that order.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr bool is_contiguous(order layout = order::row_major) const {
    const auto packed = shape<Rank>::packed(layout, shape_.extents, sizeof(T), {});
    for (size_t i = 0; i != Rank; ++i) {
      if (shape_.extents[i] != 1 && shape_.strides[i] != packed.strides[i]) return empty();
    }
    return true;
  }

  /// A section. Each axis gets `whole`, a `range`, or one index, which drops the axis.
  /// @throws bounds_error if an index or range does not lie inside its axis.
  template <slicer... S>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr auto slice(S... slicers) const {
    static_assert(sizeof...(S) == Rank, "hipbuf: slice takes one argument for each axis");
    constexpr size_t kept = (size_t{0} + ... + (subscript<S> ? 0 : 1));
    cursor<kept> c;
    (cut(c, slicers), ...);
    return view_type<kept>(from_parts{}, c.result.size() == 0 ? data_ : data_ + c.offset, c.result, tag_);
  }

  /// The same elements with the axes reordered: axis i of the result is axis `axes[i]` of this view.
  /// @throws bounds_error unless each axis is named once.
  template <integer... I>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr view_type<Rank> permute(count axis, I... rest) const {
    static_assert(1 + sizeof...(I) == Rank, "hipbuf: permute takes one argument for each axis");
    const size_t axes[] = {checked_axis(axis), checked_axis({rest, axis.where})...};
    shape<Rank> result;
    unsigned seen = 0;
    for (size_t i = 0; i != Rank; ++i) {
      if ((seen >> axes[i] & 1U) != 0) refuse(axis.where, "permute names axis %llu twice", axes[i]);
      seen |= 1U << axes[i];
      result.extents[i] = shape_.extents[axes[i]];
      result.strides[i] = shape_.strides[axes[i]];
    }
    return {from_parts{}, data_, result, tag_};
  }

  /// The same elements with other extents, both shapes being packed in that order.
  /// @throws bounds_error if this view is not contiguous in that order, or the sizes differ.
  template <integer... I>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr auto reshape(order layout, count n, I... rest) const {
    if (!is_contiguous(layout)) refuse(n.where, "only a view that is contiguous in the given order can be reshaped");
    const auto result = shape<1 + sizeof...(I)>::packed(layout, {n, count(rest, n.where)...}, sizeof(T), n.where);
    if (result.size() != size()) refuse(n.where, "reshape of %llu elements into %llu", size(), result.size());
    return view_type<1 + sizeof...(I)>(from_parts{}, data_, result, tag_);
  }
  /// The same in row-major order.
  template <integer... I>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr auto reshape(count n, I... rest) const {
    return reshape(order::row_major, n, rest...);
  }

 protected:
  /// @cond
  template <bool Checked, integer... I>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr T& element(I... indices) const {
    static_assert(sizeof...(I) == Rank, "hipbuf: a view takes one index for each axis");
    if constexpr (Checked && Rank == 0) {
      if (empty()) refuse({}, "the view of rank 0 is empty");
    }
    [[maybe_unused]] size_t axis = 0;
    if constexpr (Checked) (check_index(indices, shape_.extents[axis++]), ...);
    axis = 0;
    ptrdiff_t offset = 0;
    ((offset += static_cast<ptrdiff_t>(indices) * shape_.strides[axis++]), ...);
    return data_[offset];
  }
  /// @endcond

 private:
  HIPBUF_DETAIL_HOST_DEVICE constexpr view_base(T* data, const shape<Rank>& s, call_site where)
      : data_(data), shape_(s) {
    if (data == nullptr && s.size() != 0) refuse(where, "a view of %llu elements at a null pointer", s.size());
  }

  HIPBUF_DETAIL_HOST_DEVICE static constexpr size_t checked_axis(count axis) {
    if (axis + 1 > Rank || axis > max_rank) refuse(axis.where, "a view of rank %llu has no axis %llu", Rank, axis);
    return axis;
  }

  /// A slice in the making.
  template <size_t Kept>
  struct cursor {
    shape<Kept> result;
    ptrdiff_t offset = 0;
    size_t from = 0;
    size_t to = 0;
  };

  template <size_t Kept, slicer S>
  HIPBUF_DETAIL_HOST_DEVICE constexpr void cut(cursor<Kept>& c, S s) const {
    size_t n = shape_.extents[c.from];
    ptrdiff_t stride = shape_.strides[c.from++];
    if constexpr (subscript<S>) {
      check_index(+s, n);
      c.offset += static_cast<ptrdiff_t>(+s) * stride;
    } else {
      if constexpr (same<S, range>) {
        const bool up = s.step > 0;
        const ptrdiff_t low = up ? s.begin : s.end;
        const ptrdiff_t high = up ? s.end : s.begin;
        if (s.step == 0 || low > high || low < (up ? 0 : -1) || high > static_cast<ptrdiff_t>(n) - (up ? 0 : 1)) {
          refuse({}, "the range from %lld to %lld runs against its step or outside an extent of %llu",
                 static_cast<size_t>(s.begin), static_cast<size_t>(s.end), n);
        }
        n = low == high ? 0 : static_cast<size_t>((high - low - 1) / (up ? s.step : -s.step) + 1);
        if (n > 0) c.offset += s.begin * stride;
        if (n > 1) stride *= s.step;
      }
      c.result.extents[c.to] = n;
      c.result.strides[c.to++] = stride;
    }
  }

  T* data_ = nullptr;
  view_tag tag_;
  shape<Rank> shape_;
};

#ifdef HIPBUF_CHECK_INDICES
#define HIPBUF_DETAIL_CHECKS_INDICES true
#else
#define HIPBUF_DETAIL_CHECKS_INDICES false
#endif

}  // namespace detail

/// Contiguous elements in device memory that something else owns. It is cheap to copy and to pass to a kernel.
/// It has no `begin` and `end`, with which it would pass for a host range.
template <class T>
class device_span : public detail::span_base<T, detail::device_space> {
 public:
  using detail::span_base<T, detail::device_space>::span_base;

  /// Element `i`, in a kernel. The index is checked where `HIPBUF_CHECK_INDICES` is defined.
#ifdef HIPBUF_DETAIL_DEVICE
  template <detail::subscript I, bool Checked = HIPBUF_DETAIL_CHECKS_INDICES>
  HIPBUF_DETAIL_DEVICE T& operator[](I i) const {
    HIPBUF_DETAIL_KERNEL_ONLY();
    if constexpr (Checked) detail::check_index(+i, this->size());
    return this->data()[+i];
  }
#else
  template <detail::integer I>
  T& operator[](I i) const = delete;  // device memory cannot be indexed on the host
#endif
};

/// Deduces the element type from a raw pointer.
template <class T, detail::integer I>
device_span(T*, I) -> device_span<T>;

/// An array of `Rank` axes with signed strides, in device memory that something else owns.
template <class T, detail::size_t Rank>
class device_view : public detail::view_base<T, Rank, detail::device_space> {
 public:
  using detail::view_base<T, Rank, detail::device_space>::view_base;

  /// The element at these indices, in a kernel. They are checked where `HIPBUF_CHECK_INDICES` is defined.
#ifdef HIPBUF_DETAIL_DEVICE
  template <bool Checked = HIPBUF_DETAIL_CHECKS_INDICES, detail::subscript... I>
  HIPBUF_DETAIL_DEVICE T& operator()(I... indices) const {
    HIPBUF_DETAIL_KERNEL_ONLY();
    return this->template element<Checked>(+indices...);
  }
#else
  template <detail::integer... I>
  T& operator()(I... indices) const = delete;  // device memory cannot be indexed on the host
#endif
};

#ifdef HIPBUF_DETAIL_DEVICE
/// This thread's share of the indices below `n`, so that a kernel is right for any grid along x:
/// `for (std::size_t i : grid_stride(n))`.
class grid_stride {
 public:
  /// @cond
  struct iterator {
    detail::size_t index;
    HIPBUF_DETAIL_DEVICE detail::size_t operator*() const { return index; }
    HIPBUF_DETAIL_DEVICE void operator++() { index += detail::size_t{gridDim.x} * blockDim.x; }
    HIPBUF_DETAIL_DEVICE bool operator!=(iterator last) const { return index < last.index; }
  };
  /// @endcond

  /// A negative `n` gives no indices.
  template <detail::integer I>
  HIPBUF_DETAIL_DEVICE explicit grid_stride(I n) : size_(detail::is_negative(n) ? 0 : static_cast<detail::size_t>(n)) {}

  /// This thread's first index.
  [[nodiscard]] HIPBUF_DETAIL_DEVICE static iterator begin() {
    return {detail::size_t{blockIdx.x} * blockDim.x + threadIdx.x};
  }
  /// The bound.
  [[nodiscard]] HIPBUF_DETAIL_DEVICE iterator end() const { return {size_}; }

 private:
  detail::size_t size_;
};
#endif

}  // namespace hipbuf

#endif
