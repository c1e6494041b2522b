// What the templates of gather and scatter pass on.
#pragma once

#include <hipbuf/detail/batch/number_type.hpp>
#include <hipbuf/detail/view/section.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// A gather or a scatter, between spans.
struct indexed_copy {
  section values;
  section indices;
  section packed;
  std::size_t element;
  std::size_t index_bytes;
  bool is_signed;
  bool scatters;
  number_type adds{};  ///< For a scatter that adds: numbers of 4 or 8 bytes.
};

constexpr const char* name_of_indexed_copy(bool scatters, bool adds, bool waits) noexcept {
  if (adds) return waits ? "scatter_add" : "scatter_add_async";
  return scatters ? (waits ? "scatter" : "scatter_async") : (waits ? "gather" : "gather_async");
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
