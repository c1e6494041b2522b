// Who holds the memory. The table of handles knows, so that an allocation pays nothing for it.
#include <algorithm>
#include <map>
#include <tuple>

#include "objects.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::c {
namespace {

/// The largest first. If the library keeps account it knows more: the peaks, and the buffers of C++.
std::vector<memory_holder> holders() {
  if (active_listener != nullptr) return current_holders(report_lines::live);
  std::map<std::tuple<std::string, unsigned, int, std::string>, memory_holder> sums;
  buffers::for_each([&](const buffer_object& b) {
    if (b.all.item_bytes == 0) return;
    const memory_holder none{.file = b.made_at.file_name(),
                             .line = b.made_at.line(),
                             .device = b.kind == memory_kind::pinned ? -1 : b.device,
                             .name = b.name};
    memory_holder& sum = sums.try_emplace({none.file, none.line, none.device, none.name}, none).first->second;
    sum.bytes += b.all.item_bytes;
    ++sum.buffers;
  });
  std::vector<memory_holder> all;
  all.reserve(sums.size());
  for (const auto& each : sums) all.push_back(each.second);
  std::ranges::sort(all, [](const auto& a, const auto& b) {
    return std::tie(b.bytes, a.file, a.line, a.name) < std::tie(a.bytes, b.file, b.line, b.name);
  });
  return all;
}

}  // namespace

std::string largest_holders() {
  std::vector<memory_holder> some = holders();
  some.resize(std::min<std::size_t>(some.size(), 5));
  return holders_text(some);
}

extern "C" hipbuf_status hipbuf_memory_report(const char** text) {
  return give(text, [](call_site) {
    thread_local std::string last;
    return (last = to_string(holders())).c_str();
  });
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::c
