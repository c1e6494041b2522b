// Arguments with their types erased, and their check against the parameters of a kernel compiled at run time.
#pragma once

#include <bit>
#include <cstring>
#include <hipbuf/detail/launch/kernel_argument.hpp>
#include <hipbuf/detail/rtc/signature.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc {

static_assert(std::endian::native == std::endian::little, "a narrow integer is read from the start of a wide one");

/// It points into the value that it describes.
struct argument {
  argument() noexcept = default;
  // With a constructor, compilers do not clear a whole list of these before they fill it in.
  argument(const type& t, const void* value, std::uint64_t as_word = 0, const section& used = {}) noexcept
      : given(t), bytes(value), word(as_word), memory(used) {}

  type given{};                 ///< Untyped bytes have only a size.
  const void* bytes = nullptr;  ///< Null for an index that was never set.
  std::uint64_t word = 0;       ///< An integer, extended by its sign, or the address of the first element.
  section memory;               ///< With null data if it names none.
  bool is_owner = false;
  bool concurrent = false;
  bool holds_bytes = false;  ///< Memory of std::byte, which suits a pointer to anything.
};

template <class X>
concept device_memory = operand<X> && is_device_typed<kernel_view_type_of<X>>;

/// What is kept of an argument: the span or view of device memory, or else a copy.
template <class X>
auto keep(X&& x) {
  using given = std::remove_cvref_t<X>;
  if constexpr (is_concurrent_use<given>) {
    return keep(x.memory);
  } else if constexpr (device_memory<X>) {
    static_assert(lasting<X>, "hipbuf: a temporary owner cannot be a kernel's argument");
    return kernel_view_of(x);
  } else if constexpr (std::is_null_pointer_v<given>) {
    return static_cast<void*>(nullptr);
  } else {
    constexpr bool is_value = std::is_trivially_copyable_v<given> && !std::is_array_v<given>;
    static_assert(!operand<X> || (is_value && !lasting<given>),
                  "hipbuf: host memory cannot be a kernel's device argument; copy it over");
    static_assert(operand<X> || is_value, "hipbuf: a kernel's arguments must be trivially copyable");
    return given(x);
  }
}

/// Describes what `keep` gave for an argument of type `Original`.
template <class Original, class Kept>
inline argument describe(const Kept& kept) noexcept {
  constexpr type given = type_of<Kept>::get();
  if constexpr (is_device_typed<Kept>) {
    argument a(given, &kept, reinterpret_cast<std::uintptr_t>(kept.data()));
    if (!kept.empty()) a.memory = section_of(kept);
    a.is_owner = owner<Original>;
    a.concurrent = is_concurrent_use<std::remove_cvref_t<Original>>;
    a.holds_bytes = std::is_same_v<typename Kept::value_type, std::byte>;
    return a;
  } else if constexpr (std::is_pointer_v<Kept>) {
    return {given, &kept, reinterpret_cast<std::uintptr_t>(kept), access_at(kept, false).memory};
  } else if constexpr (kind_of<Kept>::value == kind::signed_integer) {
    return {given, &kept, static_cast<std::uint64_t>(static_cast<std::int64_t>(kept))};
  } else if constexpr (kind_of<Kept>::value == kind::unsigned_integer) {
    return {given, &kept, static_cast<std::uint64_t>(kept)};
  } else {
    return {given, &kept};
  }
}

inline bool is_integer(kind k) noexcept { return k == kind::signed_integer || k == kind::unsigned_integer; }
inline bool is_memory(kind k) noexcept { return k == kind::pointer || k == kind::span || k == kind::view; }

[[gnu::cold]] inline std::string value_text(kind what, unsigned size) {
  switch (what) {
    case kind::boolean:
      return "bool";
    case kind::signed_integer:
      return format("signed %u-bit integer", 8 * size);
    case kind::unsigned_integer:
      return format("unsigned %u-bit integer", 8 * size);
    case kind::floating:
      return size == sizeof(float) ? "float" : "double";
    case kind::pointer:
      return "pointer";
    case kind::untyped:
      return size == 0 ? "void" : format("%u untyped bytes", size);
    default:
      return format("object of %u bytes", size);
  }
}

[[gnu::cold]] inline std::string type_text(const type& t) {
  if (!is_memory(t.what)) return value_text(t.what, t.size);
  const std::string element = (t.read_only != 0 ? "const " : "") + value_text(t.element, t.element_size);
  if (t.what == kind::pointer) return "pointer to " + element;
  return t.what == kind::span ? "device_span of " + element
                              : format("rank-%u device_view of %s", t.rank, element.c_str());
}

inline bool suits(const argument& a, const type& wanted) noexcept {
  const type& given = a.given;
  if (given.what == kind::untyped) {  // a span or view from bytes would escape the tracking of its memory
    return given.size == wanted.size && wanted.what != kind::span && wanted.what != kind::view;
  }
  if (is_integer(wanted.what)) return is_integer(given.what);
  const bool same_form = given.what == wanted.what && given.size == wanted.size && given.rank == wanted.rank;
  if (!is_memory(wanted.what)) return same_form;
  if (!is_memory(given.what) || given.read_only > wanted.read_only) return false;
  const bool same_element = given.element == wanted.element && given.element_size == wanted.element_size;
  if (wanted.what != kind::pointer) return same_form && same_element;
  return same_element || a.holds_bytes || given.element == kind::untyped || wanted.element == kind::untyped;
}

inline bool is_negative_integer(const argument& a) noexcept {
  return a.given.what == kind::signed_integer && static_cast<std::int64_t>(a.word) < 0;
}

inline bool integer_fits(const argument& a, const type& wanted) noexcept {
  const bool is_signed = wanted.what == kind::signed_integer;
  const std::uint64_t largest = UINT64_MAX >> (64 - 8 * wanted.size + (is_signed ? 1 : 0));
  return is_negative_integer(a) ? is_signed && ~a.word <= largest : a.word <= largest;
}

/// Whether a view that suits its parameter has the stride 1 where that says so.
inline bool has_wanted_stride(const argument& a, const type& wanted) noexcept {
  if (wanted.unit_axis == 0 || a.memory.data == nullptr) return true;
  return a.memory.extents[wanted.unit_axis - 1] == 1 || a.memory.strides[wanted.unit_axis - 1] == 1;
}

/// Says why the argument at `index` does not do for its parameter.
[[noreturn, gnu::cold]] inline void refuse_argument(const argument& a, const type* wanted, std::size_t index,
                                                    const char* kernel, call_site where) {
  const std::string which = format("argument %zu (index %zu) of kernel %s", index + 1, index, kernel);
  if (a.bytes == nullptr || wanted == nullptr) fail<usage_error>(where, "%s was never set", which.c_str());
  if (!suits(a, *wanted)) {
    fail<usage_error>(where, "%s does not match its parameter: given %s, expected %s", which.c_str(),
                      type_text(a.given).c_str(), type_text(*wanted).c_str());
  }
  if (!has_wanted_stride(a, *wanted)) {
    fail<bounds_error>(where, "%s has stride %td along axis %u, where its parameter needs 1", which.c_str(),
                       a.memory.strides[wanted->unit_axis - 1], wanted->unit_axis - 1);
  }
  const bool negative = is_negative_integer(a);
  fail<bounds_error>(where, "%s is %s%llu, which does not fit its parameter: %s", which.c_str(), negative ? "-" : "",
                     static_cast<unsigned long long>(negative ? 0 - a.word : a.word), type_text(*wanted).c_str());
}

/// Where the runtime finds the value for a parameter, or null if the argument does not do for it. `wanted` is null
/// if the kernel's parameters are unknown.
inline const void* address_for(const argument& a, const type* wanted) noexcept {
  if (wanted == nullptr) return a.is_owner ? &a.word : a.bytes;
  if (a.bytes == nullptr || !suits(a, *wanted) || !has_wanted_stride(a, *wanted)) return nullptr;
  if (a.given.what == kind::untyped) return a.bytes;
  if (is_integer(wanted->what)) return integer_fits(a, *wanted) ? &a.word : nullptr;
  return wanted->what == kind::pointer ? &a.word : a.bytes;
}

/// The memory that the kernel may use through an argument that suits its parameter.
inline access access_for(const argument& a, const type* wanted) noexcept {
  const bool writes = (wanted != nullptr ? *wanted : a.given).read_only == 0;
  if (a.given.what != kind::untyped || wanted == nullptr || wanted->what != kind::pointer) {
    return {a.memory, writes, a.given.what == kind::pointer, a.concurrent};
  }
  const void* pointer = nullptr;
  std::memcpy(&pointer, a.bytes, sizeof pointer);
  return access_at(pointer, writes);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc
