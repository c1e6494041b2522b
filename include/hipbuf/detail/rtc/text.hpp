// Words and blanks in source text, flags and settings. None of this depends on the locale.
#pragma once

#include <algorithm>
#include <hipbuf/detail/base/release.hpp>
#include <string>
#include <string_view>

namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

inline bool contains(std::string_view text, std::string_view part) noexcept {
  return text.find(part) != std::string_view::npos;
}

inline bool is_digit(char c) noexcept { return c >= '0' && c <= '9'; }
inline bool is_ascii(char c) noexcept { return static_cast<unsigned char>(c) < 0x80; }

inline bool is_word_character(char c) noexcept {
  return c == '_' || c == '$' || is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

inline std::string_view trimmed(std::string_view text, std::string_view blanks = " \t") noexcept {
  const std::size_t first = text.find_first_not_of(blanks);
  return first == std::string_view::npos ? std::string_view()
                                         : text.substr(first, text.find_last_not_of(blanks) + 1 - first);
}

inline std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
  return result;
}

inline std::string_view first_word(std::string_view text) noexcept {
  return {text.begin(), std::find_if_not(text.begin(), text.end(), is_word_character)};
}

inline std::string_view last_word(std::string_view text) noexcept {
  return {std::find_if_not(text.rbegin(), text.rend(), is_word_character).base(), text.end()};
}

/// Where `word` next stands with no other word character beside it.
inline std::size_t find_word(std::string_view text, std::string_view word, std::size_t from = 0) noexcept {
  std::size_t at = text.find(word, from);
  while (at != std::string_view::npos &&
         ((at != 0 && is_word_character(text[at - 1])) || first_word(text.substr(at)) != word)) {
    at = text.find(word, at + 1);
  }
  return at;
}

inline bool has_word(std::string_view text, std::string_view word) noexcept {
  return find_word(text, word) != std::string_view::npos;
}

/// Takes all up to the next separator, and the separator, off the front.
inline std::string_view take_field(std::string_view& text, char separator) noexcept {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

/// Whether `item` is in a list that spaces separate.
inline bool is_listed(std::string_view item, std::string_view list) noexcept {
  while (!list.empty()) {
    if (take_field(list, ' ') == item) return true;
  }
  return false;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc
