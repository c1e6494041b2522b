// The members of an owner whose elements the host can reach.
#pragma once

#include <hipbuf/detail/owner/owner_base.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// An owner whose elements the host can reach.
template <class T, class Space>
class host_owner : public owner_base<T, Space> {
 public:
  /// The first element. The host must wait for queued work on the memory before it uses any.
  [[nodiscard]] T* begin() noexcept { return this->data(); }
  [[nodiscard]] const T* begin() const noexcept { return this->data(); }  ///< @overload
  /// One past the last element.
  [[nodiscard]] T* end() noexcept { return begin() + this->size(); }
  [[nodiscard]] const T* end() const noexcept { return begin() + this->size(); }  ///< @overload

  /// Element `i`.
  /// @throws bounds_error if there is none.
  template <integer I>
  T& operator[](I i) {
    check_index(i, this->size());
    return begin()[i];
  }
  /// @overload
  template <integer I>
  const T& operator[](I i) const {
    check_index(i, this->size());
    return begin()[i];
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
