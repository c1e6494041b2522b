// Writes events in the Trace Event JSON that Perfetto opens.
#pragma once

#include <sys/file.h>
#include <unistd.h>
#include <hipbuf/detail/base/on_use.hpp>
#include <hipbuf/detail/runtime/local_rank.hpp>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <hipbuf/detail/base/failure.hpp>
#include <string>
#include <string_view>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// The length of the valid UTF-8 character that `text` starts with, or 0.
inline std::size_t utf8_length(std::string_view text) noexcept {
  const auto at = [&](std::size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U; };
  const unsigned lead = at(0);
  const std::size_t n = lead < 0x80 ? 1 : lead < 0xC2 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : lead < 0xF5 ? 4 : 0;
  const unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;   // else it has a shorter form
  const unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;  // else it is no character
  for (std::size_t i = 1; i < n; ++i) {
    if (at(i) < (i == 1 ? low : 0x80) || at(i) > (i == 1 ? high : 0xBF)) return 0;
  }
  return n;
}

/// Any bytes as a JSON string.
inline std::string json_string(std::string_view text) {
  std::string result = "\"";
  for (std::size_t n = 0; !text.empty(); text.remove_prefix(n == 0 ? 1 : n)) {
    n = utf8_length(text);
    const auto c = static_cast<unsigned char>(text[0]);
    if (n == 0 || c < ' ' || c == '"' || c == '\\') {
      result += format("\\u%04x", n == 0 ? 0xFFFDU : c);
    } else {
      result += text.substr(0, n);
    }
  }
  return result + '"';
}

/// Its owner locks it.
template <class = on_use>
class trace_file {
 public:
  /// A rank other than 0 adds its number to the name, since a lock may not reach other nodes. If another process is
  /// writing the file all the same, this one adds its host and its id.
  /// @throws usage_error if it cannot be written.
  trace_file(const char* path, call_site where) : path_(path) {
    if (const std::size_t rank = global_rank(where).value_or(0); rank != 0) path_ += format(".rank%zu", rank);
    open();
    if (file_ != nullptr && flock(fileno(file_), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      (void)std::fclose(file_);
      char host[256] = {};
      (void)gethostname(host, sizeof host - 1);
      path_ += format(".%s.%d", host, process_id_);
      open();
    }
    if (file_ == nullptr)
      fail<usage_error>(where, "HIPBUF_TRACE is \"%s\", which cannot be written: %s", path, std::strerror(errno));
    can_cut_ = ftruncate(fileno(file_), 0) == 0;    // a pipe cannot be
    (void)std::setvbuf(file_, nullptr, _IONBF, 0);  // or a forked child would write what is buffered again
    pending_ =
        format(R"({"traceEvents":[{"ph":"M","name":"process_name","pid":%d,"args":{"name":"hipbuf"}})", process_id_);
  }
  trace_file(const trace_file&) = delete;
  trace_file& operator=(const trace_file&) = delete;
  ~trace_file() {
    if (!can_cut_) pending_ += ending;
    flush();
    (void)std::fclose(file_);
  }

  /// `members` are those of a JSON object, without its time and its process.
  void write(const std::string& members) {
    const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start_;
    const auto nanoseconds = static_cast<long long>(time.count() * 1000);  // %f would follow the locale
    pending_ += format(",\n{%s,\"ts\":%lld.%03lld,\"pid\":%d,\"tid\":0}", members.c_str(), nanoseconds / 1000,
                       nanoseconds % 1000, process_id_);
    if (pending_.size() > 1U << 16U) flush();
  }

  /// Leaves a whole JSON document in the file, in case the program dies before the next.
  void flush() noexcept {
    const auto put = [&](std::string_view text) {
      return std::fwrite(text.data(), 1, text.size(), file_) == text.size();
    };
    const bool written =
        can_cut_ ? ftruncate(fileno(file_), length_) == 0 && put(pending_) && put(ending) : put(pending_);
    length_ += static_cast<off_t>(pending_.size());
    if (!written && !std::exchange(failed_, true)) {
      or_report([&] { fail<error>({}, "the trace \"%s\" is cut short: %s", path_.c_str(), std::strerror(errno)); });
    }
    pending_.clear();
  }

 private:
  static constexpr std::string_view ending = "\n]}\n";

  void open() noexcept { file_ = std::fopen(path_.c_str(), "ae"); }

  std::string path_;
  std::string pending_;
  std::FILE* file_ = nullptr;
  int process_id_ = getpid();
  off_t length_ = 0;  ///< Of the file, without its ending.
  bool can_cut_ = false;
  bool failed_ = false;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
