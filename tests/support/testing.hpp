// What every test includes: Catch2 of either version, the library, and a few helpers.
#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <cstdlib>
#include <hipbuf/hipbuf.hpp>
#include <mutex>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Checks that `expression` throws `Error`, and that its message holds `text`.
#define CHECK_REFUSED(Error, text, ...) \
  CHECK(::testing::mismatch(::testing::message_of<Error>([&] { (void)(__VA_ARGS__); }), text) == ::testing::no_mismatch)

/// Ends a case that cannot run here, and says why. Catch2 before 3.3 has no skips, so there it is a warning.
#ifdef SKIP
#define SKIP_IF(condition, reason) \
  do {                             \
    if (condition) SKIP(reason);   \
  } while (false)
#else
#define SKIP_IF(condition, reason)   \
  do {                               \
    if (condition) {                 \
      WARN("skipped: " << (reason)); \
      return;                        \
    }                                \
  } while (false)
#endif

namespace testing {

#ifdef HIPBUF_SLOW_DEVICE
inline constexpr bool slow_device = true;
#else
inline constexpr bool slow_device = false;
#endif

/// A size or a count: `usual`, or `shrunk` in a build for a slow device. Both must take a case down the same paths.
constexpr std::size_t sized(std::size_t usual, std::size_t shrunk) { return slow_device ? shrunk : usual; }

/// The same for a case that is slow only in checked mode, which poisons all the memory that it allocates.
inline std::size_t sized_if_checked(std::size_t usual, std::size_t shrunk) {
  return hipbuf::checked() ? sized(usual, shrunk) : usual;
}

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

inline constexpr const char* no_mismatch = "the expected error";

/// `no_mismatch` if `message` holds `part`, and else something for Catch2 to print.
inline std::string mismatch(const std::optional<std::string>& message, std::string_view part) {
  return !message ? "nothing was thrown" : contains(*message, part) ? no_mismatch : *message;
}

template <class Error, class Action>
std::optional<std::string> message_of(Action action) {
  try {
    action();
  } catch (const Error& e) {
    return e.what();
  }
  return std::nullopt;
}

/// `first`, `first + 1` and so on.
template <class T = int>
std::vector<T> counting(std::size_t n, T first = 0) {
  std::vector<T> values(n);
  std::iota(values.begin(), values.end(), first);
  return values;
}

template <class Range>
auto as_vector(const Range& range) {
  return std::vector(range.begin(), range.end());
}

/// An element of any size and alignment.
template <std::size_t Size, std::size_t Alignment = 1>
struct alignas(Alignment) blob {
  unsigned char bytes[Size];

  /// No two neighbouring bytes are equal, and few blobs are.
  static blob numbered(std::size_t n) {
    blob b{};
    for (std::size_t i = 0; i < Size; ++i)
      b.bytes[i] = static_cast<unsigned char>((n >> 8 * (i % 3)) + n / 251 + 7 * i + i / 256);
    return b;
  }
  bool operator==(const blob&) const = default;
};

inline hipbuf::stream non_blocking(const char* name = "") {
  return hipbuf::stream(hipbuf::stream_options{.name = name, .non_blocking = true});
}

/// A stream that raw HIP made.
class foreign_stream {
 public:
  explicit foreign_stream(unsigned flags = hipStreamNonBlocking) {
    hipbuf::check(hipStreamCreateWithFlags(&native_, flags));
  }
  foreign_stream(const foreign_stream&) = delete;
  foreign_stream& operator=(const foreign_stream&) = delete;
  ~foreign_stream() { (void)hipStreamDestroy(native_); }

  [[nodiscard]] hipbuf::stream_ref ref() const { return hipbuf::stream_ref(native_, hipbuf::device::current()); }

 private:
  hipStream_t native_ = nullptr;
};

/// Sets or, with null, unsets a variable for a scope.
class scoped_variable {
 public:
  scoped_variable(const char* name, const char* value) : name_(name) {
    if (const char* const old = std::getenv(name)) old_ = old;
    set(value);
  }
  scoped_variable(const scoped_variable&) = delete;
  scoped_variable& operator=(const scoped_variable&) = delete;
  ~scoped_variable() { set(old_ ? old_->c_str() : nullptr); }

 private:
  void set(const char* value) const { value != nullptr ? setenv(name_, value, 1) : unsetenv(name_); }

  const char* name_;
  std::optional<std::string> old_;
};

/// A variable that the library reads when it starts, so it is shut down on the way in and out.
class scoped_setting {
 public:
  scoped_setting(const char* name, const char* value) : variable_(name, value) { hipbuf::shutdown(); }
  scoped_setting(const scoped_setting&) = delete;
  scoped_setting& operator=(const scoped_setting&) = delete;
  ~scoped_setting() { hipbuf::detail::or_report(hipbuf::shutdown); }

 private:
  scoped_variable variable_;
};

/// Collects what goes to the error handler for a scope.
class reported_errors {
 public:
  reported_errors()
      : before_(hipbuf::set_error_handler([](const hipbuf::error& e) {
          const std::lock_guard lock(lock_);
          text_ += std::string(e.what()) + "\n";
        })) {}
  reported_errors(const reported_errors&) = delete;
  reported_errors& operator=(const reported_errors&) = delete;
  ~reported_errors() {
    hipbuf::set_error_handler(before_);
    text_.clear();
  }

  [[nodiscard]] std::string text() const {
    const std::lock_guard lock(lock_);
    return text_;
  }

 private:
  hipbuf::error_handler before_;
  inline static std::mutex lock_;
  inline static std::string text_;
};

}  // namespace testing
