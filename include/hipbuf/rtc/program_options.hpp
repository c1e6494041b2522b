/// @file
/// How a program is compiled.
#pragma once

#include <filesystem>
#include <hipbuf/detail/base/config.hpp>
#include <map>
#include <string>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE {

// NOLINTBEGIN(readability-redundant-member-init): the braces let callers omit members without a warning

/// What the run-time compiler is given beside the source.
///
/// Headers are found without running the compiler, whose own and those in /usr/include count as part of its version.
/// These leave doubt, and so turn the caches off:
/// - a flag, also from the compiler's variables, that is not known to read no file, such as `-include`, `-isystem`,
/// `-mllvm`
///   or `-Xclang`;
/// - an include by a macro that the options alone do not define, of a name with a leading `..` that is not found, or of
///   anything but a plain file; `__has_include` outside a condition;
/// - embedded files, a dependency pragma, `.incbin` and `.include` in `asm`, and the macros for the date and time;
/// - trigraphs, a CR with no LF, and blanks between a backslash and the end of its line.
///
/// On disk, entries are in a subfolder that only its owner can enter; if anyone else can, it is not used. A corrupt
/// entry, a killed writer and a full or read-only disk cost only a compile.
struct program_options {
  /// Macros and their values: `{{"REAL", "double"}, {"N", std::to_string(n)}}`.
  std::map<std::string, std::string> definitions{};
  /// Options for the platform's compiler, one word each. The standard is C++20 unless one says otherwise.
  std::vector<std::string> flags{};
  /// Where headers are looked for, after the source file's own folder.
  std::vector<std::filesystem::path> include_folders{};
  /// Headers in memory: the name that `#include` gives, and the text.
  std::map<std::string, std::string> headers{};
  /// Kernels to compile together, in one pass and into one module, where they share `__device__` variables.
  /// Any other kernel is compiled alone.
  std::vector<std::string> kernels{};
  /// What messages and the compiler's log call the source. By default, the file's path, or "source".
  std::string name{};
};

// NOLINTEND(readability-redundant-member-init)

}  // namespace hipbuf::inline HIPBUF_RELEASE
