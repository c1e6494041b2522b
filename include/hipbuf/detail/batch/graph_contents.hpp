// What a graph knows of its work: the memory that it names, the memory that it holds, and what else it needs.
#pragma once

#include <deque>
#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/detail/batch/faults.hpp>
#include <hipbuf/detail/memory/kept_access.hpp>
#include <hipbuf/detail/memory/lifetime.hpp>
#include <hipbuf/detail/memory/tracking.hpp>
#include <mutex>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Any thread may record. After that it is only read.
class graph_contents final : public recorder {
 public:
  explicit graph_contents(const stream_info& origin) : streams_{origin} {}
  graph_contents(const graph_contents&) = delete;
  graph_contents& operator=(const graph_contents&) = delete;
  ~graph_contents() {
    for (const named& each : named_) {
      if (each.held) end_export(*each.tag.record);
    }
  }

  void record(const operation& op) override {
    const std::lock_guard lock(lock_);
    note_stream(op.stream);
    for (const access& a : op.accesses) {
      memory_caches* const caches = active_caches.load(std::memory_order_acquire);
      if (a.record != nullptr || caches == nullptr || knows_address(a.memory.data)) continue;
      dispatch<&memory_caches::require_capturable>(*caches, a.memory.data, op.name, op.where);
    }
    if (observer* const w = active_observer()) {
      w->record(op, notes_);
      std::vector<access>& copies = access_lists_.emplace_back();
      for (const access& a : op.accesses) copies.push_back(kept_.emplace_back(a));
      work_.push_back({op.name, copies, {}, op.where, op.intent});
    }
    for (const access& a : op.accesses) {
      if (a.record != nullptr) name(*a.record, op.stream, op.where);
    }
  }

  void record_use(allocation& record, const stream_info& s) override {
    const std::lock_guard lock(lock_);
    note_stream(s);
    name(record, s, {});
  }

  void record_stream(const stream_info& s) override {
    const std::lock_guard lock(lock_);
    note_stream(s);
  }

  [[nodiscard]] bool holds(const allocation& record) override {
    const std::lock_guard lock(lock_);
    const auto found = places_.find(&record);
    return found != places_.end() && named_[found->second].held;
  }

  void keep(handle needed) override {
    const std::lock_guard lock(lock_);
    needed_.push_back(std::move(needed));
  }

  [[nodiscard]] handle fault_slot() override {
    const std::lock_guard lock(lock_);
    const device_scope scope(device(), {});
    if (!faults_) faults_ = the_fault_slots().lend(device(), {});
    return faults_;
  }

  [[nodiscard]] placement acquire(memory_source& source, const request& asked, allocation* model) override {
    observer* const w = active_observer();
    if (asked.bytes == 0) return acquire_directly(source, asked, w, model);
    if (allocation* const again = reuse(source, asked)) return {again->base, again};
    request idle = asked;
    idle.idle_only = true;
    placement memory = source.traits.caches ? acquire_directly(source, idle, w, model) : placement{};
    if (memory.record == nullptr) {  // nothing may be queued on the stream, or wait for it
      const stream_info helper = helper_stream(asked.stream->device, asked.where);
      request elsewhere = asked;
      elsewhere.stream = &helper;
      memory = acquire_directly(source, elsewhere, w, model);
      if (memory.record == nullptr) return {};
    }
    try {
      const std::lock_guard lock(lock_);
      name(*memory.record, *asked.stream, asked.where).held = true;
    } catch (...) {
      free_allocation(*memory.record);
      throw;
    }
    begin_export(*memory.record);
    return memory;
  }

  /// The streams that have had work, the first being the one that the capture began on.
  [[nodiscard]] std::vector<stream_info> streams() {
    const std::lock_guard lock(lock_);
    return streams_;
  }

  [[nodiscard]] int device() const noexcept { return streams_.front().device; }

  void end_recording() noexcept {
    for (const stream_info& s : streams_) {
      if (s.state != nullptr) s.state->in_own_capture = false;
    }
    notes_.reset();
    places_.clear();
  }

  /// Makes the work safe to queue on `s`, as track_accesses does for one operation.
  void track(const stream_info& s, call_site where) const {
    for (const named& each : named_) {
      if (each.held || each.tag.record->generation.load(std::memory_order_relaxed) == each.tag.generation) continue;
      const std::string work = each.where.line() == 0
                                   ? "the graph"
                                   : format("the graph's work from %s:%u", each.where.file_name(), each.where.line());
      refuse_stale_view(each.tag, work.c_str(), where);
    }
    for (const named& each : named_) note_user(*each.tag.record, s, where);
    if (observer* const w = active_observer()) w->replay(work_on(s));
    if (faults_) the_fault_slots().direct(*faults_, s);
  }

  /// Follows a launch. Only now can an observer tell whether raw work in the graph writes what a copy reads.
  void launched(const stream_info& s) const {
    if (observer* const w = active_observer()) w->replayed(work_on(s));
  }

 private:
  /// An allocation that the work uses.
  struct named {
    view_tag tag;
    call_site where;
    stream_info only_stream;  ///< Empty if there are several.
    bool held = false;        ///< It was made during the capture.
  };

  [[nodiscard]] std::vector<operation> work_on(const stream_info& s) const {
    std::vector<operation> work = work_;
    for (operation& op : work) op.stream = s;
    return work;
  }

  named& name(allocation& record, const stream_info& s, call_site where) {
    const unsigned generation = record.generation.load(std::memory_order_relaxed);
    const auto found = places_.find(&record);
    if (found == places_.end() || (!named_[found->second].held && named_[found->second].tag.generation != generation)) {
      named_.push_back({{&record, generation}, where, s});
      places_[&record] = named_.size() - 1;
      return named_.back();
    }
    named& known = named_[found->second];
    if (known.only_stream != s) known.only_stream = {};
    return known;
  }

  /// The smallest block that was made, used and freed on the request's stream alone, and that nobody keeps account of.
  allocation* reuse(const memory_source& source, const request& asked) {
    constexpr unsigned only_ours = 3;
    const std::lock_guard lock(lock_);
    allocation* best = nullptr;
    for (const named& each : named_) {
      allocation& r = *each.tag.record;
      if (!each.held || each.only_stream != *asked.stream || r.exports != only_ours || r.source != &source) continue;
      const bool suits = r.kind == memory_kind::device && !is_watched(r) && asked.alignment <= base_alignment;
      if (suits && r.bytes >= asked.bytes && (best == nullptr || r.bytes < best->bytes)) best = &r;
    }
    if (best != nullptr) --best->exports;
    return best;
  }

  [[nodiscard]] bool knows_address(const std::byte* address) const noexcept {
    return std::any_of(named_.begin(), named_.end(), [&](const named& each) {
      const allocation& r = *each.tag.record;
      return (each.held || r.generation == each.tag.generation) && r.base <= address && address < r.end();
    });
  }

  void note_stream(const stream_info& s) {
    if (std::find(streams_.begin(), streams_.end(), s) == streams_.end()) streams_.push_back(s);
    if (s.state != nullptr) s.state->in_own_capture = true;
  }

  std::mutex lock_;
  std::vector<stream_info> streams_;
  std::vector<named> named_;
  map<const allocation*, std::size_t> places_;  ///< In `named_`.
  std::vector<handle> needed_;
  std::shared_ptr<detail::fault_slot> faults_;

  // For an observer.
  handle notes_;
  std::deque<kept_access> kept_;
  std::deque<std::vector<access>> access_lists_;
  std::vector<operation> work_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
