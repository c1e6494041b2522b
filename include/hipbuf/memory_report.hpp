/// @file
/// Who holds the memory. A program that includes this header anywhere also reads `HIPBUF_REPORT` and `HIPBUF_TRACE`.
#pragma once

#include <hipbuf/detail/report/api.hpp>
#include <hipbuf/memory_holder.hpp>
#include <string>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE {

namespace detail {

/// It runs before the constructors of the program's globals, which may allocate.
[[gnu::constructor(1000)]] static void offer_accounts_at_start() { offer_accounts(); }

/// Is initialised as the program starts, if the program has a call of memory_report.
template <class>
inline const bool accounts_required = (require_accounts(), true);

}  // namespace detail

/// The live memory by the line that allocated it, the largest first. A program that has a call of this keeps account
/// from the start of `main` at the latest, and its `out_of_memory` errors name the largest holders.
template <class Unused = void>
[[nodiscard]] std::vector<memory_holder> memory_report() {
  [[maybe_unused]] const bool* const required = &detail::accounts_required<Unused>;
  return detail::current_holders();
}

/// A report as a line for each holder.
[[nodiscard]] inline std::string to_string(const std::vector<memory_holder>& report) {
  return report.empty() ? "no memory is held\n" : detail::holders_text(report).substr(1) + "\n";
}

}  // namespace hipbuf::inline HIPBUF_RELEASE
