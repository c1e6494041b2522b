// What the templates of gather and scatter pass on.
#pragma once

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
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
