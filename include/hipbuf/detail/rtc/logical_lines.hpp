// The first phases of translation: joins spliced lines and drops comments, as far as all compilers agree on them.
#pragma once

#include <hipbuf/detail/base/release.hpp>
#include <hipbuf/detail/rtc/text.hpp>
#include <optional>

namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc {

inline constexpr std::string_view line_blanks = " \t\f\v";

/// The text with no splices, and with \n for its line ends. Nothing if its lines or directives depend on the compiler
/// or the standard, as with a lone CR, a NUL, a trigraph, or blanks between a backslash and the end of a line.
inline std::optional<std::string> joined_lines(std::string_view text) {
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  for (std::size_t at = text.find("??"); at != std::string_view::npos; at = text.find("??", at + 1)) {
    if (is_listed(text.substr(at + 2, 1), "= / '")) return std::nullopt;
  }
  if (text.find('\0') != std::string_view::npos) return std::nullopt;
  std::string joined;
  joined.reserve(text.size() + 1);
  for (bool spliced = false; !text.empty();) {
    std::string_view line = take_field(text, '\n');
    if (spliced && line.starts_with('\r')) return std::nullopt;  // clang takes LF CR for one line end
    if (line.ends_with('\r')) line.remove_suffix(1);
    spliced = line.ends_with('\\');
    if (contains(line, "\r") || (!spliced && trimmed(line, line_blanks).ends_with('\\'))) return std::nullopt;
    joined.append(line.substr(0, line.size() - (spliced ? 1 : 0))).append(spliced ? "" : "\n");
  }
  return joined += '\n';
}

/// The length of the string or character literal at the front, or 0 if its line does not close it.
inline std::size_t literal_length(std::string_view text) noexcept {
  for (std::size_t i = 1; i < text.size() && text[i] != '\n'; i += text[i] == '\\' ? 2U : 1U) {
    if (text[i] == text[0]) return i + 1;
  }
  return 0;
}

/// Joined lines without their comments, except those in directives, where a header's name or a message may only look
/// like one. Nothing where that takes a full lexer, as with raw strings and digit separators.
inline std::optional<std::string> without_comments(std::string_view text) {
  constexpr std::size_t none = std::string_view::npos;
  const auto is_special = [](char c) { return c == '/' || c == '"' || c == '\'' || c == '#' || c == '%'; };
  std::string code;
  code.reserve(text.size());
  while (true) {
    const std::string_view plain(text.begin(), std::find_if(text.begin(), text.end(), is_special));
    code += plain;
    text.remove_prefix(plain.size());
    if (text.empty()) return code;

    std::size_t kept = 1;
    std::size_t dropped = 0;
    if (text.starts_with("//") || text.starts_with("/*")) {
      const std::size_t end = text.find(text[1] == '/' ? "\n" : "*/", 2);
      if (end == none) return std::nullopt;
      kept = 0;
      dropped = text[1] == '/' ? end : end + 2;
    } else if (text[0] == '"' || text[0] == '\'') {
      kept = literal_length(text);
      if (kept == 0 || (text[0] == '"' ? plain.ends_with('R') : !last_word(plain).empty())) return std::nullopt;
    } else if (text[0] == '#' || text.starts_with("%:")) {
      std::string_view line = text.substr(0, text.find('\n'));
      if (const std::size_t at = line.find_first_of("/\"'<"); at != none && line.substr(at).starts_with("//")) {
        dropped = line.size() - at;
        line = line.substr(0, at);
      }
      const std::size_t opened = line.rfind("/*");
      if (contains(line, "R\"") || (opened != none && line.find("*/", opened + 2) == none)) return std::nullopt;
      kept = line.size();
    }
    code.append(text.substr(0, kept)).append(dropped != 0 ? " " : "");
    text.remove_prefix(kept + dropped);
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc
