// Keeps account of who holds memory, and writes the trace.
#pragma once

#include <algorithm>
#include <hipbuf/detail/base/environment.hpp>
#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/detail/base/on_use.hpp>
#include <hipbuf/detail/base/sizes.hpp>
#include <hipbuf/detail/memory/usage_listener.hpp>
#include <hipbuf/detail/report/trace_file.hpp>
#include <hipbuf/detail/runtime/host_task.hpp>
#include <hipbuf/memory_holder.hpp>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

inline std::string holders_text(const std::vector<memory_holder>& holders) {
  std::string text;
  for (const memory_holder& h : holders) {
    text += format("\n%10s in %zu buffer%s %s", byte_text(h.bytes).text, h.buffers, h.buffers == 1 ? "" : "s",
                   h.device < 0 ? "of pinned memory" : format("on device %d", h.device).c_str());
    if (!h.name.empty()) text += format(", named \"%s\"", h.name.c_str());
    if (!h.file.empty()) text += format(h.line != 0 ? ", from %s:%u" : ", from \"%s\"", h.file.c_str(), h.line);
    if (h.peak_bytes != 0) text += format(" (peak %s)", byte_text(h.peak_bytes).text);
  }
  return text;
}

template <class = on_use>
class accounts final : public usage_listener, public service {
 public:
  /// Takes the listener's place until the first allocation, which decides whether there is to be one.
  void stand_by() {
    const std::lock_guard lock(lock_);
    listener_is_linked = true;
    if (!decided_) active_listener = this;
  }

  /// Keeps account from now on, whatever the environment says.
  void turn_on() {
    const std::lock_guard lock(lock_);
    listener_is_linked = wanted_ = true;
    active_listener = this;
  }

  [[nodiscard]] usage_listener* prepare(call_site where) override {
    const std::lock_guard lock(lock_);
    if (!decided_) {
      wanted_ = number_from_environment("HIPBUF_REPORT", where).value_or(0) != 0 || wanted_;
      if (const char* const path = std::getenv("HIPBUF_TRACE"); path != nullptr && *path != '\0') {
        trace_.emplace(path, where);
        wanted_ = true;
        process().add(this);
      }
      decided_ = true;
    }
    return active_listener = wanted_ ? this : nullptr;
  }

  void allocated(const allocation& record, const request& asked) override {
    const std::lock_guard lock(lock_);
    const int place = place_of(record.kind, record.device);
    const auto site = sites_.try_emplace({asked.where.file_name(), asked.where.line(), place, asked.label}).first;
    const buffer& b = live_[&record] = {site, asked.bytes, !record.source->traits.caches, ++made_};
    if (inside_resource != resource_call::none) made_by_resources_[record.base] = &record;
    site->second.add(b.bytes);
    ++site->second.buffers;
    ++site->second.made;
    trace_life(b, format(R"("ph":"b","args":{"bytes":%zu,"kind":"%s"})", b.bytes, record.source->traits.name).c_str());
    count(place, as_signed(b.bytes), b.reserves ? as_signed(b.bytes) : 0);
  }

  void grew(const allocation& record, std::size_t bytes) noexcept override {
    const std::lock_guard lock(lock_);
    const auto found = live_.find(&record);
    if (found == live_.end()) return;
    buffer& b = found->second;
    const std::size_t more = bytes - std::exchange(b.bytes, bytes);
    b.site->second.add(more);
    or_report([&] { count(std::get<int>(b.site->first), as_signed(more), 0); });
  }

  void freed(const allocation& record) noexcept override {
    if (process().forked) return;
    const std::lock_guard lock(lock_);
    const auto node = live_.extract(&record);
    if (node.empty()) return;
    const buffer& b = node.mapped();
    if (const auto made = made_by_resources_.find(record.base);
        made != made_by_resources_.end() && made->second == &record) {
      made_by_resources_.erase(made);
    }
    if (!b.passed_on) return end_life(b, b.reserves);
    if (!b.reserves) or_report([&] { count(std::get<int>(b.site->first), 0, as_signed(b.bytes)); });
  }

  /// Its new holder counts it as reserved, so until it is freed a pool that it is from does not.
  void passed_on(const std::byte* address, std::size_t bytes) noexcept override {
    const std::lock_guard lock(lock_);
    auto made = made_by_resources_.upper_bound(address);
    if (made == made_by_resources_.begin()) return;
    const auto live = live_.find((--made)->second);
    if (address >= made->second->end() || live->second.bytes > bytes) return;
    made_by_resources_.erase(made);
    live->second.passed_on = true;
    end_life(live->second, true);
  }

  void reserved(memory_kind kind, int device, std::ptrdiff_t bytes) noexcept override {
    const std::lock_guard lock(lock_);
    or_report([&] { count(place_of(kind, device), 0, bytes); });
  }

  [[nodiscard]] std::string ran_out(memory_kind kind, int device) override {
    shut_down();
    std::vector<memory_holder> some = holders(report_lines::live);
    std::erase_if(some, [&](const memory_holder& h) { return h.device != place_of(kind, device); });
    some.resize(std::min<std::size_t>(some.size(), 5));
    return some.empty() ? "" : "; the largest holders are:" + holders_text(some);
  }

  /// The largest first.
  [[nodiscard]] std::vector<memory_holder> holders(report_lines which) {
    std::vector<memory_holder> all;
    const std::lock_guard lock(lock_);
    for (const auto& [key, sum] : sites_) {
      if (sum.buffers == 0 && which == report_lines::live) continue;
      all.push_back({std::get<0>(key), std::get<unsigned>(key), std::get<int>(key), sum.bytes, sum.buffers, sum.peak,
                     sum.made, std::get<3>(key)});
    }
    std::sort(all.begin(), all.end(), [](const memory_holder& a, const memory_holder& b) {
      return std::tie(b.bytes, b.peak_bytes, a.file, a.line, a.device) <
             std::tie(a.bytes, a.peak_bytes, b.file, b.line, b.device);
    });
    return all;
  }

  void shut_down() override {
    const std::lock_guard lock(lock_);
    if (trace_) trace_->flush();
  }

  void at_exit() override {
    const std::lock_guard lock(lock_);
    for (const auto& entry : live_) {
      if (!entry.second.passed_on) trace_life(entry.second, R"("ph":"e")");
    }
    trace_.reset();
  }

 private:
  struct site_sum {
    std::size_t bytes = 0;
    std::size_t buffers = 0;
    std::size_t peak = 0;
    std::size_t made = 0;

    void add(std::size_t more) noexcept { peak = std::max(peak, bytes += more); }
  };
  /// By file, line, place and name.
  using site_table = map<std::tuple<std::string, unsigned, int, std::string>, site_sum>;

  struct buffer {
    typename site_table::iterator site;
    std::size_t bytes;
    bool reserves;  ///< Its memory is no part of what a cache has reserved.
    std::size_t number;
    bool passed_on = false;
  };

  struct level {
    std::ptrdiff_t used = 0;
    std::ptrdiff_t reserved = 0;
  };

  static int place_of(memory_kind kind, int device) noexcept { return kind == memory_kind::pinned ? -1 : device; }

  void end_life(const buffer& b, bool unreserves) noexcept {
    b.site->second.bytes -= b.bytes;
    --b.site->second.buffers;
    or_report([&] {
      trace_life(b, R"("ph":"e")");
      count(std::get<int>(b.site->first), -as_signed(b.bytes), unreserves ? -as_signed(b.bytes) : 0);
    });
  }

  void trace_life(const buffer& b, const char* members) {
    if (!trace_) return;
    const std::string name = format("%s:%u", std::get<0>(b.site->first).c_str(), std::get<unsigned>(b.site->first));
    trace_->write(format(R"(%s,"cat":"buffer","name":%s,"id":%zu)", members, json_string(name).c_str(), b.number));
  }

  void count(int place, std::ptrdiff_t used, std::ptrdiff_t reserved) {
    if (!trace_) return;
    level& now = levels_[place];
    trace_->write(format(R"("ph":"C","name":"%s","args":{"used":%td,"reserved":%td})",
                         place < 0 ? "pinned" : format("device %d", place).c_str(), now.used += used,
                         now.reserved += reserved));
  }

  std::mutex lock_;
  bool decided_ = false;
  bool wanted_ = false;
  std::size_t made_ = 0;
  site_table sites_;
  map<const allocation*, buffer> live_;
  map<const std::byte*, const allocation*> made_by_resources_;  ///< By base.
  map<int, level> levels_;
  std::optional<trace_file<>> trace_;
};

template <class = on_use>
HIPBUF_DETAIL_SHARED accounts<>& the_accounts() {
  static auto* const one = new accounts<>;
  return *one;
}

template <class>
void offer_accounts() {
  the_accounts().stand_by();
}
template <class>
void require_accounts() {
  the_accounts().turn_on();
}
template <class>
std::vector<memory_holder> current_holders(report_lines which) {
  return the_accounts().holders(which);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
