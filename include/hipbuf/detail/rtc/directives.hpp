// Reads from source text what else it makes a compiler depend on. It touches no file.
//
// It errs towards too much: it follows dead branches of #if, and comments that it cannot be sure of. That costs at
// most a needless compile, where too little would run stale code.
#pragma once

#include <array>
#include <hipbuf/detail/base/release.hpp>
#include <hipbuf/detail/rtc/logical_lines.hpp>
#include <map>
#include <set>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc {

/// Takes the texts of one program in any order, since a macro of one may be used in another.
class directive_reader {
 public:
  /// `definitions` are the macros of the program's options, and must outlive this.
  explicit directive_reader(const std::map<std::string, std::string>& definitions) : definitions_(&definitions) {
    for (const auto& [macro, value] : definitions) {
      if (contains(value, "/*")) sure_ = false;  // it may end in the source
      read(std::string(macro).append(" ").append(value));
    }
  }

  /// The names of the headers that the text includes or asks about.
  std::vector<std::string> read(std::string_view text) {
    std::optional<std::string> joined = joined_lines(text);
    if (!joined) {
      sure_ = false;
      joined = text;  // its plain includes still matter, for their byte-order marks
    }
    std::optional<std::string> bare = without_comments(*joined);
    const std::string_view code = texts_.emplace_back(std::move(bare ? *bare : *joined));
    std::vector<std::string> names;
    for (const std::string_view sign : {"#", "%:"}) {
      for (std::size_t at = code.find(sign); at != none; at = code.find(sign, at + 1)) {
        if (may_start_directive(line_before(code, at))) read_directive(code.substr(at + sign.size()), names);
      }
    }
    for (const std::string_view word : {"__has_include", "__has_include_next"}) {
      for (std::size_t at = find_word(code, word); at != none; at = find_word(code, word, at + 1)) {
        read_query(line_before(code, at), code.substr(at + word.size()), names);
      }
    }
    return names;
  }

  /// Whether the texts so far depend on nothing but the headers that were named.
  [[nodiscard]] bool sure() const {
    const auto is_redefined = [&](const std::string& macro) { return defined_macros_.contains(macro); };
    return sure_ && std::none_of(followed_macros_.begin(), followed_macros_.end(), is_redefined) &&
           !may_spell_outside_input() && !any_text(has_file_pragma) &&
           !(any_text(has_assembly) && any_text(may_include_in_assembly));
  }

 private:
  static constexpr std::size_t none = std::string_view::npos;

  [[nodiscard]] bool any_text(bool (*holds)(std::string_view)) const {
    return std::any_of(texts_.begin(), texts_.end(), holds);
  }

  static std::string_view line_before(std::string_view text, std::size_t at) noexcept {
    text = text.substr(0, at);
    return text.substr(text.rfind('\n') + 1);
  }

  /// Blanks may be Unicode's, also written as escapes, and a comment may have begun on an earlier line.
  static bool may_start_directive(std::string_view lead) noexcept {
    if (const std::size_t end = lead.rfind("*/"); end != none) lead.remove_prefix(end + 2);
    return contains(lead, "\\u") || contains(lead, "\\U") || contains(lead, "\\N") ||
           std::none_of(lead.begin(), lead.end(), [](char c) { return c > ' ' && c <= '~'; });
  }

  static void skip_blanks(std::string_view& text) noexcept {
    while (true) {
      text.remove_prefix(std::min(text.find_first_not_of(line_blanks), text.size()));
      if (!text.starts_with("/*")) return;
      text.remove_prefix(std::min(text.find("*/", 2), text.size() - 2) + 2);
    }
  }

  std::string_view take_word(std::string_view& text) noexcept {
    skip_blanks(text);
    const std::string_view word = first_word(text);
    text.remove_prefix(word.size());
    if (!text.empty() && (!is_ascii(text[0]) || text[0] == '\\')) sure_ = false;  // a blank, or more of the word
    return word;
  }

  void read_directive(std::string_view rest, std::vector<std::string>& names) {
    const std::string_view directive = take_word(rest);
    if (directive == "define") defined_macros_.emplace(take_word(rest));
    if (directive == "embed") sure_ = false;
    if (is_listed(directive, "include include_next import")) read_name(rest, names);
  }

  /// `__has_include` is understood only in a condition. From a macro it would look beside the macro's user.
  void read_query(std::string_view lead, std::string_view rest, std::vector<std::string>& names) {
    if (is_listed(last_word(trimmed(lead, " \t(")), "defined ifdef ifndef elifdef elifndef")) return;
    lead = trimmed(lead);
    skip_blanks(rest);
    if (lead.starts_with('#') && !contains(lead, "*/") && is_listed(first_word(trimmed(lead.substr(1))), "if elif") &&
        rest.starts_with('(')) {
      read_name(rest.substr(1), names);
    } else {
      sure_ = false;
    }
  }

  /// `#include HEADER` can be followed if the options define HEADER as "name", and no text defines it. In <name> the
  /// compiler would expand further macros.
  void read_name(std::string_view text, std::vector<std::string>& names) {
    skip_blanks(text);
    if (!text.starts_with('"') && !text.starts_with('<')) {
      const auto found = definitions_->find(*followed_macros_.emplace(take_word(text)).first);
      text = found == definitions_->end() ? "" : trimmed(found->second);
      if (!text.starts_with('"')) sure_ = false;
      if (text.empty()) return;
    }
    const std::string_view name = text.substr(1, text.find_first_of(text[0] == '"' ? "\"\n" : ">\n", 1) - 1);
    if (contains(name, "\\") || contains(name, "??")) sure_ = false;
    names.emplace_back(name);
  }

  /// Whether a macro that reads the clock or a file is named, or could be pasted together from the program's words.
  [[nodiscard]] bool may_spell_outside_input() const {
    for (const std::string_view name :
         {"__DATE__", "__TIME__", "__TIMESTAMP__", "__has_embed", "__has_include", "__has_include_next"}) {
      std::array<bool, 32> spelt{true};  // the lengths of the beginnings that can be
      for (std::size_t from = 0; from != name.size(); ++from) {
        if (!spelt[from]) continue;
        for (const std::string_view text : texts_) {
          for (std::size_t at = text.find(name[from]); at != none; at = text.find(name[from], at + 1)) {
            if (at != 0 && is_word_character(text[at - 1])) continue;
            const std::string_view word = first_word(text.substr(at));
            if (word.starts_with("__has_include")) continue;  // `read_query` has judged it
            if (name.substr(from).starts_with(word)) spelt[from + word.size()] = true;
          }
        }
      }
      if (spelt[name.size()]) return true;
    }
    return false;
  }

  /// In `#pragma` or in `_Pragma`.
  static bool has_file_pragma(std::string_view text) {
    for (const std::string_view word : {"dependency", "module"}) {
      for (std::size_t at = find_word(text, word); at != none; at = find_word(text, word, at + 1)) {
        const std::string_view lead = line_before(text, at);
        if (has_word(lead, "GCC") || has_word(lead, "clang") || has_word(lead, "pragma")) return true;
      }
    }
    return has_word(text, "include_alias");
  }

  static bool has_assembly(std::string_view text) {
    return has_word(text, "asm") || has_word(text, "__asm") || has_word(text, "__asm__");
  }

  /// Whether there is `.incbin` or `.include`, a beginning that another string could complete, an assembler's macro,
  /// or an escape that could stand for a letter.
  static bool may_include_in_assembly(std::string_view text) {
    for (std::size_t at = text.find('\\'); at != none; at = text.find('\\', at + 1)) {
      const std::string_view escape = first_word(text.substr(at + 1));
      if (!escape.empty() && escape != "0" && contains("01234567xouUN", escape.substr(0, 1))) return true;
    }
    for (std::size_t at = text.find('.'); at != none; at = text.find('.', at + 1)) {
      const std::string word = lower_case(first_word(text.substr(at + 1)));
      if (is_listed(word, "incbin include macro irp irpc")) return true;
      const bool is_suffix = at > 1 && is_word_character(text[at - 1]) && text[at - 2] != '\\';
      const std::string_view next = text.substr(at + 1 + word.size(), 1);
      const bool is_cut = next == "\"" || (!word.empty() && contains("),\n", next));
      const auto begins = [&](std::string_view directive) { return directive.starts_with(word); };
      if (!is_suffix && is_cut && (begins("incbin") || begins("include"))) return true;
    }
    return false;
  }

  const std::map<std::string, std::string>* definitions_;
  std::vector<std::string> texts_;
  std::set<std::string> defined_macros_, followed_macros_;
  bool sure_ = true;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc
