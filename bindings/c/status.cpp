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

}  // namespace

hipbuf_status status_of_exception(call_site where) noexcept {
  try {
    throw;
  } catch (const out_of_memory& e) {
    return keep_message(e, HIPBUF_OUT_OF_MEMORY, where);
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
  const std::size_t first_line = std::strcspn(last_message, "\n");
  if (last_message[first_line] != '\0') return;  // a report of checked mode's, which has the name
  (void)std::snprintf(last_message + first_line, sizeof last_message - first_line, " (array \"%s\")", name);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::c

const char* hipbuf_last_error(void) { return hipbuf::detail::c::last_message; }

void hipbuf_at(const char* file, unsigned line) {
  using namespace hipbuf::detail;
  if (file != nullptr) or_report([&] { c::next_site = hipbuf::call_site::here(c::lasting_text(file), line); });
}
