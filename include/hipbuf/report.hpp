/// @file
/// Who holds the memory.
#pragma once

#include <hipbuf/detail/report/api.hpp>
#include <hipbuf/memory_holder.hpp>
#include <string>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE {

namespace detail {

/// Is initialised as the program starts, if the program has a call of memory_report.
template <class>
inline const bool accounts_required = (require_accounts(), true);

}  // namespace detail

/// The memory by the line that allocated it, the largest first. A program that has a call of this keeps account
/// from the start of `main` at the latest, and its `out_of_memory` errors name the largest holders.
template <class Unused = void>
[[nodiscard]] std::vector<memory_holder> memory_report(report_lines which = report_lines::live) {
  [[maybe_unused]] const bool* const required = &detail::accounts_required<Unused>;
  return detail::current_holders(which);
}

/// A report as a line for each holder.
[[nodiscard]] inline std::string to_string(const std::vector<memory_holder>& report) {
  return report.empty() ? "no memory is held\n" : detail::holders_text(report).substr(1) + "\n";
}

}  // namespace hipbuf::inline HIPBUF_RELEASE
