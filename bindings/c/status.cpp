// The thread's place and message.
#include <cstring>
#include <mutex>
#include <set>
#include <string>

#include "status.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::c {
namespace {

/// A call may fail after the thread's destructors have run, so this has none. A compiler's log may be cut short.
constinit thread_local char last_message[16384] = {};

hipbuf_status keep_message(const std::exception& e, hipbuf_status status, call_site where) noexcept {
  const char* const label = where.line() == 0 ? where.file_name() : "";
  (void)std::snprintf(last_message, sizeof last_message, "%s%s%s", label, *label != '\0' ? ": " : "", e.what());
  return status;
}

constexpr const char* holders_clause = "; the largest holders are:";

/// The library's own message has them only if it keeps account.
void add_holders() noexcept try {
  const std::size_t length = std::strlen(last_message);
  if (std::strstr(last_message, holders_clause) != nullptr) return;
  if (const std::string lines = largest_holders(); !lines.empty())
    (void)std::snprintf(last_message + length, sizeof last_message - length, "%s%s", holders_clause, lines.c_str());
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the message does without
}

}  // namespace

hipbuf_status status_of_exception(call_site where) noexcept {
  try {
    throw;
  } catch (const out_of_memory& e) {
    keep_message(e, HIPBUF_OUT_OF_MEMORY, where);
    add_holders();
    return HIPBUF_OUT_OF_MEMORY;
  } catch (const std::bad_alloc& e) {
    return keep_message(e, HIPBUF_OUT_OF_MEMORY, where);
  } catch (const hip_error& e) {
    return keep_message(e, HIPBUF_HIP_ERROR, where);
  } catch (const bounds_error& e) {
    return keep_message(e, HIPBUF_BOUNDS_ERROR, where);
  } catch (const hazard_error& e) {
    return keep_message(e, HIPBUF_HAZARD_ERROR, where);
  } catch (const compile_error& e) {
    return keep_message(e, HIPBUF_COMPILE_ERROR, where);
  } catch (const invalid_handle& e) {
    return keep_message(e, HIPBUF_INVALID_HANDLE, where);
  } catch (const std::exception& e) {
    return keep_message(e, HIPBUF_USAGE_ERROR, where);
  } catch (...) {  // from a handler that the program's C++ has set
    return keep_message(std::bad_exception(), HIPBUF_USAGE_ERROR, where);
  }
}

const char* lasting_text(const char* text) {
  static auto* const texts = new std::set<std::string, std::less<>>;
  static std::mutex lock;
  const std::lock_guard hold(lock);
  const auto known = texts->find(std::string_view(text));
  if (known != texts->end()) return known->c_str();
  return texts->size() < 65536 ? texts->emplace(text).first->c_str() : "one of too many names";
}

void name_in_last_error(const char* name) noexcept {
  const char* const holders = std::strstr(last_message, holders_clause);
  const std::size_t end =
      holders != nullptr ? static_cast<std::size_t>(holders - last_message) : std::strcspn(last_message, "\n");
  if (last_message[end] == '\n') return;  // a report of checked mode's, which has the name
  char rest[sizeof last_message];
  (void)std::snprintf(rest, sizeof rest, "%s", last_message + end);
  (void)std::snprintf(last_message + end, sizeof last_message - end, " (array \"%s\")%s", name, rest);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::c

const char* hipbuf_last_error(void) { return hipbuf::detail::c::last_message; }

void hipbuf_at(const char* file, unsigned line) {
  using namespace hipbuf::detail;
  if (file != nullptr) or_report([&] { c::next_site = hipbuf::call_site::here(c::lasting_text(file), line); });
}
