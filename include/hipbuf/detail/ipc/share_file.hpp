// The file through which a process learns whether others still map its memory. It makes no HIP call.
//
// Each shared buffer has a slot there, which holds its serial number while it may be mapped. A mapping holds a read
// lock on the slot, which the system drops if its process dies.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <hipbuf/detail/base/failure.hpp>
#include <hipbuf/detail/runtime/stream_info.hpp>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Names one shared buffer among those of its process. A serial number of 0 names none.
struct share_ticket {
  std::uint64_t slot = 0;
  std::uint64_t serial = 0;
};

class share_file {
 public:
  /// Opens the file of the process with that token or, for that process, makes it.
  share_file(std::uint64_t token, bool makes)
      : path_(format("/dev/shm/hipbuf-%016llx", static_cast<unsigned long long>(token))),
        file_(open(path_.c_str(), O_CLOEXEC | O_NOFOLLOW | (makes ? O_RDWR | O_CREAT | O_EXCL : O_RDONLY), 0600)),
        removes_(makes) {}
  share_file(const share_file&) = delete;
  share_file& operator=(const share_file&) = delete;
  ~share_file() {
    if (file_ < 0) return;
    if (removes_) (void)unlink(path_.c_str());
    (void)close(file_);
  }

  /// If not, errno says why.
  explicit operator bool() const noexcept { return file_ >= 0; }
  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  [[nodiscard]] bool write(share_ticket ticket) const noexcept {
    return pwrite(file_, &ticket.serial, slot_bytes, offset_of(ticket.slot)) == slot_bytes;
  }

  /// Whether a mapping holds the slot. If that cannot be told, it may.
  [[nodiscard]] bool is_held(std::uint64_t slot) const noexcept {
    struct flock probe = lock_of(slot, F_WRLCK);
    return fcntl(file_, F_OFD_GETLK, &probe) != 0 || probe.l_type != F_UNLCK;
  }

  /// Holds the slot for as long as the result lives. It is null if the buffer is gone.
  /// @throws error if the system refuses.
  [[nodiscard]] handle hold(share_ticket ticket, call_site where) const {
    struct flock shared = lock_of(ticket.slot, F_RDLCK);
    // The lock lasts as long as this mapping of the file, so it takes up no descriptor.
    void* const page =
        fcntl(file_, F_OFD_SETLK, &shared) == 0 ? mmap(nullptr, 1, PROT_NONE, MAP_SHARED, file_, 0) : MAP_FAILED;
    if (page == MAP_FAILED) fail<error>(where, "cannot lock %s: %s", path_.c_str(), std::strerror(errno));
    handle held(page, [](void* address) noexcept { (void)munmap(address, 1); });
    std::uint64_t serial = 0;
    const bool alive =
        pread(file_, &serial, slot_bytes, offset_of(ticket.slot)) == slot_bytes && serial == ticket.serial;
    return alive ? held : nullptr;
  }

 private:
  static constexpr int slot_bytes = sizeof(std::uint64_t);

  static off_t offset_of(std::uint64_t slot) noexcept { return static_cast<off_t>(slot * slot_bytes); }

  static struct flock lock_of(std::uint64_t slot, short type) noexcept {
    struct flock range{};
    range.l_type = type;
    range.l_whence = SEEK_SET;
    range.l_start = offset_of(slot);
    range.l_len = slot_bytes;
    return range;
  }

  std::string path_;
  int file_;
  bool removes_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
