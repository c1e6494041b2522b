// The functions of this folder that public headers call.
#pragma once

#include <hipbuf/detail/base/config.hpp>
#include <hipbuf/detail/base/on_use.hpp>
#include <hipbuf/memory_holder.hpp>
#include <string>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

// accounts.hpp
template <class = on_use>
void offer_accounts();
template <class = on_use>
void require_accounts();
template <class = on_use>
std::vector<memory_holder> current_holders(report_lines which);
HIPBUF_DETAIL_ENTRY std::string holders_text(const std::vector<memory_holder>& holders);

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail

#ifndef HIPBUF_COMPILED
#include <hipbuf/detail/report/accounts.hpp>
#endif
