// Finds the files that a program may include, without running the compiler.
//
// It errs towards too many: it follows directives in comments and in dead branches of #if, and takes every file that
// a name could stand for. That costs at most a needless compile, where too few would run stale code.
#pragma once

#include <cstdlib>
#include <hipbuf/detail/rtc/source.hpp>
#include <map>
#include <set>

namespace hipbuf::detail::rtc {

/// Takes blanks, line splices and block comments off the front.
inline void skip_blanks(std::string_view& text) noexcept {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : {" ", "\t", "\\\n", "\\\r\n"}) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
    }
    if (text.starts_with("/*")) text.remove_prefix(std::min(text.find("*/", 2), text.size() - 2) + 2);
  }
}

/// Takes `word`, and the blanks before it, off the front if it is there.
inline bool skip_word(std::string_view& text, std::string_view word) noexcept {
  skip_blanks(text);
  if (!text.starts_with(word)) return false;
  text.remove_prefix(word.size());
  return true;
}

/// The name in `"name"` or `<name>` at the front.
inline std::optional<std::string> header_name(std::string_view text) {
  skip_blanks(text);
  if (!text.starts_with('"') && !text.starts_with('<')) return std::nullopt;
  return std::string(text.substr(1, text.find_first_of(text[0] == '"' ? "\"\n" : ">\n", 1) - 1));
}

inline std::string macro_name(std::string_view text) {
  skip_blanks(text);
  return std::string(text.substr(0, text.find_first_of(" \t\r\n()/\"<\\")));
}

class include_scan {
 public:
  explicit include_scan(const source& program) : program_(&program), folders_(program.options().include_folders) {
    if constexpr (reads_include_variables) {
      add_folders_from("CPATH");
      add_folders_from("CPLUS_INCLUDE_PATH");
    }
    for (const std::string_view flag : program.options().flags) {
      for (const char* start : {"-i", "--include", "--pre-include", "--sysroot", "--options-file", "-Wp,", "@"}) {
        if (flag.starts_with(start)) complete_ = false;
      }
    }
    scan(program.text(), {});
    for (const auto& header : program.options().headers) scan(header.second, {});
    for (const std::string& macro : followed_macros_) complete_ = complete_ && !defined_macros_.contains(macro);
  }

  /// False if the program may read a file that was not found here, so that it must not be cached.
  [[nodiscard]] bool complete() const noexcept { return complete_; }

  /// The path and text of each file.
  [[nodiscard]] const std::map<fs::path, std::string>& files() const noexcept { return files_; }

  /// The files that start with a byte-order mark, by the names that stand for them and for no other file.
  [[nodiscard]] std::map<std::string, fs::path> marked_files() const {
    std::map<std::string, fs::path> marked;
    for (const auto& [name, paths] : meanings_) {
      if (paths.size() == 1 && files_.at(*paths.begin()).starts_with(byte_order_mark)) marked[name] = *paths.begin();
    }
    return marked;
  }

 private:
  void add_folders_from(const char* variable) {
    const char* const value = std::getenv(variable);
    if (value == nullptr || *value == '\0') return;
    const std::string_view list = value;
    for (std::size_t begin = 0; begin <= list.size();) {
      const std::size_t end = std::min(list.find(':', begin), list.size());
      folders_.emplace_back(end == begin ? "." : list.substr(begin, end - begin));
      begin = end + 1;
    }
  }

  void scan(std::string_view text, const fs::path& folder) {
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    for (std::size_t at = 0; at != text.size(); ++at) {
      if (text[at] != '#' && text[at] != '_') continue;
      std::string_view rest = text.substr(at);
      const bool asks = rest.starts_with("__has_include");
      if (!skip_word(rest, asks ? "__has_" : "#")) continue;
      if (skip_word(rest, "define")) defined_macros_.insert(macro_name(rest));
      if (!skip_word(rest, "include")) continue;
      skip_word(rest, "_next");
      if (asks && !skip_word(rest, "(")) continue;
      std::string_view lead = text.substr(0, at);
      lead.remove_prefix(lead.rfind('\n') + 1);
      skip_blanks(lead);
      if (const auto name = header_name(rest)) {
        follow(*name, folder);
      } else if (asks || lead.empty()) {
        follow_macro(rest, folder);
      }
    }
  }

  /// `#include HEADER` can be followed if the options define HEADER and no file does.
  void follow_macro(std::string_view rest, const fs::path& folder) {
    const std::string& macro = *followed_macros_.insert(macro_name(rest)).first;
    const auto& definitions = program_->options().definitions;
    const auto found = definitions.find(macro);
    const auto name = found == definitions.end() ? std::nullopt : header_name(found->second);
    if (name) {
      follow(*name, folder);
    } else {
      complete_ = false;
    }
  }

  void follow(const std::string& name, const fs::path& includer) {
    if (!includer.empty() || name.starts_with('/')) take(name, includer / name);
    for (const fs::path& folder : folders_) take(name, folder / name);
  }

  void take(const std::string& name, const fs::path& candidate) {
    std::error_code problem;
    if (!fs::is_regular_file(candidate, problem)) return;
    // A file that is a link looks for its own headers beside the link, so only the folder is resolved.
    const fs::path path = fs::canonical(candidate.parent_path(), problem) / candidate.filename();
    if (!files_.contains(path)) {
      std::optional<std::string> text = read_file(path);
      if (problem || !text) {
        complete_ = false;
        return;
      }
      scan(files_.emplace(path, std::move(*text)).first->second, path.parent_path());
    }
    meanings_[name].insert(path);
  }

  const source* program_;
  std::vector<fs::path> folders_;
  std::map<fs::path, std::string> files_;
  std::map<std::string, std::set<fs::path>> meanings_;
  std::set<std::string> defined_macros_, followed_macros_;
  bool complete_ = true;
};

}  // namespace hipbuf::detail::rtc
