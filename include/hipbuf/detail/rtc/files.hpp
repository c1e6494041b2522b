// Whole files, and strings packed into one.
#pragma once

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <hipbuf/detail/base/release.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc {

namespace fs = std::filesystem;

struct file_closer {
  void operator()(std::FILE* file) const noexcept { (void)std::fclose(file); }
};

/// Nothing leaves the reason in errno.
inline std::optional<std::string> read_file(const fs::path& path) {
  const std::unique_ptr<std::FILE, file_closer> file(std::fopen(path.c_str(), "rbe"));
  if (file == nullptr) return std::nullopt;
  std::string text;
  char piece[16384];
  for (std::size_t n = sizeof piece; n == sizeof piece; text.append(piece, n)) {
    n = std::fread(piece, 1, sizeof piece, file.get());
  }
  if (std::ferror(file.get()) != 0) return std::nullopt;
  return text;
}

/// Appends a field with its length, so that no two lists of fields pack to the same string.
inline void pack(std::string& to, std::string_view field) {
  const std::uint64_t size = field.size();
  to.append(reinterpret_cast<const char*>(&size), sizeof size).append(field);
}

/// Takes the first field off `from`, if it holds a whole one.
inline std::optional<std::string_view> unpack(std::string_view& from) noexcept {
  std::uint64_t size = 0;
  if (from.size() < sizeof size) return std::nullopt;
  std::memcpy(&size, from.data(), sizeof size);
  if (size > from.size() - sizeof size) return std::nullopt;
  const std::string_view field = from.substr(sizeof size, size);
  from.remove_prefix(sizeof size + size);
  return field;
}

inline std::string digest(std::string_view bytes) { return std::to_string(std::hash<std::string_view>{}(bytes)); }

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc
