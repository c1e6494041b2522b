// A program's source and options, checked, and the text and flags that the compiler gets for them.
#pragma once

#include <algorithm>
#include <hipbuf/detail/rtc/files.hpp>
#include <hipbuf/detail/rtc/platform.hpp>
#include <hipbuf/rtc/program_options.hpp>
#include <span>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc {

/// Stands in for config.hpp.
inline constexpr std::string_view kernel_side_macros =
    "#define HIPBUF_DETAIL_FREESTANDING\n#define HIPBUF_DETAIL_HOST_DEVICE __device__\n"
    "#define HIPBUF_DETAIL_DEVICE __device__\n#define HIPBUF_DETAIL_KERNEL_ONLY() void()\n";

inline constexpr std::string_view kernel_side_text =
#include <hipbuf/detail/generated/kernel_side.inc>
    ;

inline constexpr std::string_view signature_text =
#include <hipbuf/detail/generated/signature.inc>
    ;

/// The warnings that a program asks for are not meant for the text that the library and the compiler add.
inline constexpr std::string_view warnings_off =
    "#ifdef __clang__\n#pragma clang diagnostic push\n#pragma clang diagnostic ignored \"-Weverything\"\n#endif\n";
inline constexpr std::string_view warnings_on = "#ifdef __clang__\n#pragma clang diagnostic pop\n#endif\n";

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

/// How the compiler is told of a kernel: by its name, or by a pointer that is set from the name. Only a pointer can
/// single out an overload, but early ROCm 5 finds no symbol for one.
enum class naming { direct, indirect };

inline std::string kernel_pointer(std::size_t index) { return "hipbuf_kernel_" + std::to_string(index); }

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
    return std::string(warnings_off)
        .append(platform_prelude)
        .append("namespace std { using size_t = decltype(sizeof 0); }\n")
        .append("namespace std { using ptrdiff_t = decltype((char*)0 - (char*)0); }\n#if __cplusplus > 201703L\n")
        .append(kernel_side_macros)
        .append(kernel_side_text)
        .append("#endif\n")
        .append(signature_text)
        .append(warnings_on);
  }

  /// The whole text that compiles `kernels`, and leaves their signatures in the code object.
  [[nodiscard]] std::string translation_unit(std::string_view library, std::span<const std::string> kernels,
                                             naming how = naming::direct) const {
    // The library's text uses names such as T and N, so only the macros that are meant for it come before it.
    std::string unit = definitions(true).append(library).append(definitions(false)).append(text_);
    unit.append(warnings_off).append(line_directive("kernel names"));
    // What follows, from here and from the compiler, has these words, some of them inside __device__.
    for (const char* word : {"device", "location", "auto", "const", "constexpr", "decltype", "extern", "static"}) {
      const auto uses_it = [&](const std::string& kernel) { return has_word(kernel, word); };
      if (std::none_of(kernels.begin(), kernels.end(), uses_it)) unit.append("#undef ").append(word).append("\n");
    }
    for (std::size_t i = 0; i != kernels.size(); ++i) {
      std::string address = '&' + kernels[i];
      if (how == naming::indirect) {
        unit +=
            format("constexpr auto %s = hipbuf_detail_kernel(%s);\n", kernel_pointer(i).c_str(), kernels[i].c_str());
        address = '+' + kernel_pointer(i);
      }
      unit += format(
          "extern \"C\" { __device__ __attribute__((__used__)) auto hipbuf_signature_%zu = "
          "hipbuf_detail_signature<decltype(%s)>::hipbuf_record(%zu); }\n",
          i, address.c_str(), i);
    }
    return unit;
  }

  [[nodiscard]] std::vector<std::string> flags(const std::string& architecture) const {
    const std::vector<flag> given = parse_flags(options_.flags);
    std::vector<std::string> all = platform_flags(given);
    if (!has_flag(given, "--offload-arch --gpu-architecture -arch")) all.push_back(architecture_flag(architecture));
    if (!has_flag(given, "-std --std")) all.emplace_back("-std=c++20");
    // The compiler's own header, which may define assert, comes before the definitions.
    if (options_.definitions.contains("NDEBUG")) all.emplace_back("-DNDEBUG");
    for (const fs::path& folder : options_.include_folders) all.push_back("-I" + folder.string());
    all.insert(all.end(), options_.flags.begin(), options_.flags.end());
    return all;
  }

 private:
  /// Turns -D, -U and -I, in any spelling, into definitions and folders, which the cache understands.
  void sort_flags(call_site where) {
    std::vector<std::string> given = std::exchange(options_.flags, {});
    for (const flag& f : parse_flags(given)) {
      require_one_line(f.words[0], "the flag", where);
      if (f.words[0].empty()) continue;
      const bool defines = is_listed(f.name, "-D --define-macro");
      const bool undefines = is_listed(f.name, "-U --undefine-macro");
      const bool adds_folder = is_listed(f.name, "-I --include-path --include-directory") && f.value != "-";
      std::string_view value = f.value;
      if (on_nvidia && value.starts_with('=')) value.remove_prefix(1);  // NVRTC has -I=folder
      if (!defines && !undefines && !adds_folder) {
        require_one_line(f.words.back(), "the flag", where);
        options_.flags.insert(options_.flags.end(), f.words.begin(), f.words.end());
      } else if (value.empty() && f.words.size() == 1) {
        fail<usage_error>(where, "the flag %s lacks its value", std::string(f.name).c_str());
      } else if (adds_folder) {
        options_.include_folders.emplace_back(value);
      } else {
        const bool has_text = contains(value, "=");
        const std::string macro(trimmed(take_field(value, '=')));
        std::erase_if(options_.definitions,
                      [&](const auto& d) { return identifier_of(d.first) == identifier_of(macro); });
        check_definition(macro, {}, where);
        if (defines) options_.definitions[macro] = has_text ? value : "1";
        if (undefines) options_.flags.push_back("-U" + macro);  // the compiler may define it too
      }
    }
  }

  static std::string_view identifier_of(std::string_view macro) noexcept { return macro.substr(0, macro.find('(')); }

  static void check_definition(const std::string& macro, const std::string& value, call_site where) {
    require_one_line(macro, "the macro name", where);
    require_one_line(value, "the macro value", where);
    const std::string_view identifier = identifier_of(macro);
    if (identifier.empty() || is_digit(identifier[0]) || !std::all_of(identifier.begin(), identifier.end(), [](char c) {
          return is_word_character(c) || !is_ascii(c);
        })) {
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
      lines.append("#undef ").append(identifier_of(macro));
      lines.append("\n#define ").append(macro).append(" ").append(value).append("\n");
    }
    return lines;
  }

  program_options options_;
  std::string text_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc
