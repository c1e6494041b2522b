// A program's source and options, checked, and the text and flags that the compiler gets for them.
#pragma once

#include <algorithm>
#include <hipbuf/detail/rtc/files.hpp>
#include <hipbuf/detail/rtc/platform.hpp>
#include <hipbuf/rtc/program_options.hpp>
#include <span>
#include <utility>

namespace hipbuf::detail::rtc {

inline constexpr std::string_view kernel_side_text =
#include <hipbuf/detail/rtc/kernel_side.inc>
    ;

inline constexpr std::string_view signature_text =
#include <hipbuf/detail/rtc/signature.inc>
    ;

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

inline std::string_view trimmed(std::string_view text) noexcept {
  const std::size_t first = text.find_first_not_of(" \t");
  return first == std::string_view::npos ? std::string_view()
                                         : text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

/// Makes the compiler call what follows `name`, whatever characters that has.
inline std::string line_directive(std::string_view name) {
  std::string text = "#line 1 \"";
  for (const char c : name) {
    if (c == '"' || c == '\\') text += '\\';
    text += static_cast<unsigned char>(c) < ' ' ? '?' : c;
  }
  return text + "\"\n";
}

/// A header's text as a compiler should get it from memory.
inline std::string named_text(std::string_view name, std::string_view text) {
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  return line_directive(name).append(text).append("\n\n");
}

inline void require_no_nul(std::string_view text, const std::string& name, call_site where) {
  if (text.find('\0') != std::string_view::npos) {
    fail<usage_error>(where, "\"%s\" holds a NUL byte: source must be text in UTF-8", name.c_str());
  }
}

inline void require_one_line(const std::string& text, const char* what, call_site where) {
  if (text.find_first_of(std::string_view("\n\r\0", 3)) != std::string::npos || text.ends_with('\\')) {
    fail<usage_error>(where, "%s \"%s\" is not one line of text", what, text.c_str());
  }
}

/// The one spelling of a kernel's name.
inline std::string kernel_name(std::string_view given, call_site where) {
  given = trimmed(given);
  std::string name(trimmed(given.substr(given.starts_with('&') ? 1 : 0)));
  require_one_line(name, "the kernel name", where);
  if (name.empty()) fail<usage_error>(where, "the kernel name is empty");
  return name;
}

class source {
 public:
  source(std::string_view text, program_options options, call_site where) : options_(std::move(options)) {
    if (options_.name.empty()) options_.name = "source";
    require_no_nul(text, options_.name, where);
    text_ = named_text(options_.name, text);
    sort_flags(where);
    for (const auto& [macro, value] : options_.definitions) check_definition(macro, value, where);
    for (auto& [header, content] : options_.headers) {
      check_header_name(header, where);
      require_no_nul(content, header, where);
      content = named_text(header, content);
    }
    // All that these declare is there already. Having them lets one file compile ahead of time too.
    for (const char* header : {"hipbuf/hipbuf.hpp", "hip/hip_runtime.h"}) options_.headers.emplace(header, "\n");
    for (fs::path& folder : options_.include_folders) {
      std::error_code problem;
      folder = fs::absolute(folder.empty() ? "." : folder, problem);  // the working folder may change later
      if (problem) fail<usage_error>(where, "an include folder has no full path: %s", problem.message().c_str());
    }
    std::vector<std::string>& kernels = options_.kernels;
    for (std::string& kernel : kernels) kernel = kernel_name(kernel, where);
    std::sort(kernels.begin(), kernels.end());
    kernels.erase(std::unique(kernels.begin(), kernels.end()), kernels.end());
  }

  [[nodiscard]] const program_options& options() const noexcept { return options_; }
  [[nodiscard]] const char* name() const noexcept { return options_.name.c_str(); }
  [[nodiscard]] const std::string& text() const noexcept { return text_; }

  /// The library's own text, which every program starts with.
  [[nodiscard]] static std::string prelude() {
    return std::string(platform_prelude)
        .append("namespace std { using size_t = decltype(sizeof 0); }\n")
        .append("namespace std { using ptrdiff_t = decltype((char*)0 - (char*)0); }\n#if __cplusplus > 201703L\n")
        .append(named_text("hipbuf/detail/kernel_side.hpp", kernel_side_text))
        .append("#endif\n")
        .append(named_text("hipbuf/detail/rtc/signature.hpp", signature_text));
  }

  /// The whole text that compiles `kernels`, and leaves their signatures in the code object.
  [[nodiscard]] std::string translation_unit(std::string_view library, std::span<const std::string> kernels) const {
    // The library's text uses names such as T and N, so only the macros that are meant for it come before it.
    std::string unit = definitions(true).append(library).append(definitions(false)).append(text_);
    unit += line_directive("kernel names");
    for (std::size_t i = 0; i != kernels.size(); ++i) {
      unit += format(
          "extern \"C\" { __device__ __attribute__((used)) auto hipbuf_signature_%zu = "
          "hipbuf_detail_signature<decltype(&%s)>::hipbuf_record(%zu); }\n",
          i, kernels[i].c_str(), i);
    }
    return unit;
  }

  [[nodiscard]] std::vector<std::string> flags(const std::string& architecture) const {
    const auto given = [&](auto is_it) { return std::any_of(options_.flags.begin(), options_.flags.end(), is_it); };
    std::vector<std::string> all = platform_flags();
    if (!given(chooses_architecture)) all.push_back(architecture_flag(architecture));
    if (!given([](std::string_view flag) { return flag.starts_with("-std") || flag.starts_with("--std"); })) {
      all.emplace_back("-std=c++20");
    }
    for (const fs::path& folder : options_.include_folders) all.push_back("-I" + folder.string());
    all.insert(all.end(), options_.flags.begin(), options_.flags.end());
    return all;
  }

 private:
  /// Turns -D, -U and -I into definitions and folders, which the cache understands.
  void sort_flags(call_site where) {
    const std::vector<std::string> given = std::exchange(options_.flags, {});
    for (auto flag = given.begin(); flag != given.end(); ++flag) {
      require_one_line(*flag, "the flag", where);
      if (!flag->starts_with("-D") && !flag->starts_with("-U") && !flag->starts_with("-I")) {
        if (!flag->empty()) options_.flags.push_back(*flag);
        continue;
      }
      const char letter = (*flag)[1];
      if (flag->size() == 2 && flag + 1 == given.end())
        fail<usage_error>(where, "the flag -%c lacks its value", letter);
      const std::string value = flag->size() == 2 ? *++flag : flag->substr(2);
      if (letter == 'I') {
        options_.include_folders.emplace_back(value);
      } else if (letter == 'D') {
        const std::size_t equals = value.find('=');
        options_.definitions[value.substr(0, equals)] = equals == std::string::npos ? "1" : value.substr(equals + 1);
      } else if (options_.definitions.erase(value) == 0) {
        options_.flags.push_back("-U" + value);
      }
    }
  }

  static void check_definition(const std::string& macro, const std::string& value, call_site where) {
    require_one_line(macro, "the macro name", where);
    require_one_line(value, "the macro value", where);
    const std::string_view identifier = std::string_view(macro).substr(0, macro.find('('));
    const auto is_letter = [](char c) { return c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); };
    if (identifier.empty() || !is_letter(identifier[0]) ||
        !std::all_of(identifier.begin(), identifier.end(),
                     [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); })) {
      fail<usage_error>(where, "\"%s\" is not a name for a macro", macro.c_str());
    }
  }

  /// Compilers write in-memory headers to a temporary folder, which a name must not lead out of.
  static void check_header_name(const std::string& header, call_site where) {
    require_one_line(header, "the header name", where);
    const fs::path path(header);
    if (!path.has_filename() || path.is_absolute() || std::find(path.begin(), path.end(), "..") != path.end()) {
      fail<usage_error>(where, "the name of an in-memory header is a relative path without \"..\", not \"%s\"",
                        header.c_str());
    }
  }

  [[nodiscard]] std::string definitions(bool for_library) const {
    std::string lines = line_directive("definitions");
    for (const auto& [macro, value] : options_.definitions) {
      if (macro.starts_with("HIPBUF_") != for_library) continue;
      lines.append("#undef ").append(macro, 0, macro.find('('));
      lines.append("\n#define ").append(macro).append(" ").append(value).append("\n");
    }
    return lines;
  }

  program_options options_;
  std::string text_;
};

}  // namespace hipbuf::detail::rtc
