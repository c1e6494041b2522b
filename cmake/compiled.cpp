// The source of hipbuf::compiled: the functions that each folder's api.hpp declares, generated once.
#undef HIPBUF_COMPILED
#define HIPBUF_DETAIL_ENTRY [[gnu::used]]

// clang-format off: a declaration must come before its definition, which the folders after it include
#include <hipbuf/detail/runtime/api.hpp>
#include <hipbuf/detail/memory/api.hpp>
#include <hipbuf/detail/copy/api.hpp>
#include <hipbuf/detail/owner/api.hpp>
#include <hipbuf/detail/launch/api.hpp>
#include <hipbuf/detail/pool/api.hpp>
#include <hipbuf/detail/check/api.hpp>
#include <hipbuf/detail/batch/api.hpp>
#include <hipbuf/detail/report/api.hpp>
// clang-format on

#include <hipbuf/memory_report.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

template std::shared_ptr<batch_members> make_batch<>();
template void copy_by_index<>(const indexed_copy&, const call_options&);
template std::shared_ptr<captured_graph> capture_graph<>(const stream_info&, function_ref<void()>, call_site);
template void offer_accounts<>();
template void require_accounts<>();
template std::vector<memory_holder> current_holders<>(report_lines);

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
