// The environment variables that change what a run-time compiler gives.
#pragma once

#include <cstdlib>
#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/detail/rtc/files.hpp>
#include <hipbuf/detail/rtc/platform.hpp>
#include <hipbuf/detail/rtc/text.hpp>
#include <hipbuf/detail/runtime/process.hpp>
#include <mutex>

namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc {

/// The value that the variable had when it was last seen set.
HIPBUF_DETAIL_SHARED inline std::optional<std::string> last_value(const std::string& name, const char* now) {
  static std::mutex lock;
  static auto* const values = new map<std::string, std::optional<std::string>>;
  const std::lock_guard held(lock);
  std::optional<std::string>& value = (*values)[name];
  if (now != nullptr) value = now;
  return value;
}

/// Those variables as they are now.
struct compiler_environment {
  compiler_environment() {
    for (std::string_view names = flag_variables; !names.empty();) {
      const std::string value = add(std::string(take_field(names, ' ')));
      for (std::string_view rest = value; !rest.empty();) {
        if (const std::string_view word = take_field(rest, ' '); !word.empty()) flags.emplace_back(word);
      }
    }
    for (std::string_view names = folder_variables; !names.empty();) {
      const std::string value = add(std::string(take_field(names, ' '))) + ':';
      for (std::string_view rest = value; value != ":" && !rest.empty();) {
        const std::string_view folder = take_field(rest, ':');
        include_folders.emplace_back(folder.empty() ? "." : folder);
      }
    }
    for (std::string_view names = other_variables; !names.empty();) add(std::string(take_field(names, ' ')));
  }

  std::string packed;  ///< The names and values of all that are set.
  std::vector<std::string> flags;
  std::vector<fs::path> include_folders;

 private:
  std::string add(const std::string& name) {
    const char* const now = std::getenv(name.c_str());
    std::optional<std::string> value;
    if (now != nullptr) value = now;
    if (is_listed(name, remembered_variables)) value = last_value(name, now);
    if (!value) return {};
    pack(packed, name + (now == nullptr ? " was" : " is"));
    pack(packed, *value);
    return *value;
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc
