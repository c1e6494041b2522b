/// @file
/// report.hpp, and what makes a header-only program read `HIPBUF_REPORT` and `HIPBUF_TRACE`. Include it in one file,
/// which then takes a second or two longer to compile. With `hipbuf::compiled` there is no need.
#pragma once

#include <hipbuf/report.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// It runs before the constructors of the program's globals, which may allocate.
[[gnu::constructor(1000)]] static void offer_accounts_at_start() { offer_accounts(); }

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
