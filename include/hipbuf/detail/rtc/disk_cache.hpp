// Keeps values in files that many processes share without a lock. No trouble with the disk is an error.
//
// An entry holds its size, a checksum, its whole key and its value, so neither damage nor two keys with one file name
// can give a wrong value. It appears by a rename, so no reader sees half of one.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <hipbuf/detail/base/environment.hpp>
#include <hipbuf/detail/rtc/files.hpp>
#include <hipbuf/detail/rtc/text.hpp>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc {

class disk_cache {
 public:
  static constexpr std::size_t default_limit = std::size_t{256} << 20;

  /// A cache of at most `limit` bytes, in a folder of its own below `root`. With no root it holds nothing.
  disk_cache(const fs::path& root, std::size_t limit) : limit_(limit) {
    if (!root.empty() && limit != 0) folder_ = root / ("kernels-" + std::to_string(geteuid()));
  }

  [[nodiscard]] static disk_cache from_environment(call_site where) {
    const auto setting = [](const char* name) {
      const char* const value = std::getenv(name);
      return fs::path(value == nullptr ? "" : value);
    };
    fs::path root = setting("HIPBUF_CACHE_DIR");
    if (lower_case(trimmed(root.native(), " \t\r\n")) == "off") return {{}, 0};
    if (root.empty() && setting("XDG_CACHE_HOME").is_absolute()) root = setting("XDG_CACHE_HOME") / "hipbuf";
    if (root.empty() && setting("HOME").is_absolute()) root = setting("HOME") / ".cache" / "hipbuf";
    return {root, number_from_environment("HIPBUF_CACHE_LIMIT", where, true).value_or(default_limit)};
  }

  [[nodiscard]] const fs::path& folder() const noexcept { return folder_; }

  [[nodiscard]] std::optional<std::string> load(std::string_view key) const {
    if (!is_private()) return std::nullopt;
    const fs::path path = folder_ / digest(key);
    // A FIFO would block the open.
    const int descriptor = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
    if (descriptor < 0) return std::nullopt;
    const std::unique_ptr<std::FILE, file_closer> file(fdopen(descriptor, "rb"));
    if (file == nullptr) (void)close(descriptor);
    const std::optional<std::string> entry = file == nullptr ? std::nullopt : read_entry(file.get());
    if (!entry) return std::nullopt;
    std::string_view rest = *entry;
    const auto checksum = unpack(rest);
    if (checksum != digest(rest) || unpack(rest) != key) return std::nullopt;
    (void)futimens(descriptor, nullptr);  // the entries that go first are the least recently used
    return std::string(rest);
  }

  void store(std::string_view key, std::string_view value) const {
    if (folder_.empty()) return;
    std::string body;
    pack(body, key);
    body += value;
    std::string checked;
    pack(checked, digest(body));
    std::string entry;
    pack(entry, checked.append(body));
    if (entry.size() > limit_) return;

    std::error_code ignored;
    fs::create_directories(folder_.parent_path(), ignored);
    (void)mkdir(folder_.c_str(), S_IRWXU);
    if (!is_private()) return;
    const fs::path path = folder_ / digest(key);
    if (fs::is_directory(fs::symlink_status(path, ignored))) fs::remove_all(path, ignored);  // rename replaces the rest
    shrink_to(limit_ - entry.size(), path);
    std::string draft = (folder_ / "draft-XXXXXX").string();
    const int file = mkostemp(draft.data(), O_CLOEXEC);
    if (file < 0) return;
    const bool written = write(file, entry.data(), entry.size()) == static_cast<ssize_t>(entry.size());
    if (close(file) != 0 || !written || std::rename(draft.c_str(), path.c_str()) != 0) {
      (void)unlink(draft.c_str());
    }
  }

 private:
  /// Entries are code that will run, so a folder that anyone else can reach into is not used.
  [[nodiscard]] bool is_private() const noexcept {
    struct stat status{};
    return !folder_.empty() && lstat(folder_.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
  }

  /// What follows the size, which is read only from a plain file that has that size.
  [[nodiscard]] std::optional<std::string> read_entry(std::FILE* file) const {
    struct stat status{};
    std::uint64_t size = 0;
    if (fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode) || std::fread(&size, sizeof size, 1, file) != 1 ||
        size > limit_ || size + sizeof size != static_cast<std::uint64_t>(status.st_size)) {
      return std::nullopt;
    }
    std::string entry(size, '\0');
    if (std::fread(entry.data(), 1, entry.size(), file) != entry.size()) return std::nullopt;
    return entry;
  }

  /// The drafts of killed writers count, and age out, as entries do. The entry that is being replaced does not count.
  void shrink_to(std::size_t bytes, const fs::path& replaced) const {
    struct file {
      fs::file_time_type used;
      std::uintmax_t size;
      fs::path path;
    };
    std::vector<file> files;
    std::error_code problem;
    for (fs::directory_iterator next(folder_, problem); !problem && next != fs::end(next); next.increment(problem)) {
      std::error_code vanished;
      file found{next->last_write_time(vanished), next->file_size(vanished), next->path()};
      if (!vanished && found.path != replaced) files.push_back(std::move(found));
    }
    std::sort(files.begin(), files.end(), [](const file& a, const file& b) { return a.used > b.used; });
    std::uintmax_t total = 0;
    for (const file& f : files) {
      if (f.size <= bytes) total += f.size;  // one that has to go anyway takes no others with it
      if (f.size > bytes || total > bytes) fs::remove(f.path, problem);
    }
  }

  fs::path folder_;
  std::size_t limit_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc
