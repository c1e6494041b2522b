// What a graph knows of its work: the memory that it names, the memory that it holds, and what else it needs.
#pragma once

#include <deque>
#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/detail/base/on_use.hpp>
#include <hipbuf/detail/batch/faults.hpp>
#include <hipbuf/detail/batch/graph_memory.hpp>
#include <hipbuf/detail/memory/kept_access.hpp>
#include <hipbuf/detail/memory/lifetime.hpp>
#include <hipbuf/detail/memory/tracking.hpp>
#include <mutex>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Any thread may record. After that it is only read.
template <class = on_use>
class graph_contents final : public recorder {
 public:
  explicit graph_contents(const stream_info& origin) : streams_{origin}, memory_(std::make_shared<graph_memory<>>()) {}
  graph_contents(const graph_contents&) = delete;
  graph_contents& operator=(const graph_contents&) = delete;
  ~graph_contents() { memory_->let_go(); }

  void record(const operation& op) override {
    std::unique_lock lock(lock_);
    note_stream(op.stream);

    if (observer* const w = active_observer()) {
      w->record(op, notes_);
      std::vector<access>& copies = access_lists_.emplace_back();
      for (const access& a : op.accesses) copies.push_back(kept_.emplace_back(a));
      work_.push_back({op.name, copies, {}, op.where, op.intent});
    }
    for (const access& a : op.accesses) {
      if (a.record != nullptr) name(*a.record, a.writes, op.where);
    }
    lock.unlock();
    for (const access& a : op.accesses) {
      if (graph_part<>* const part = a.record != nullptr ? memory_->part_of(*a.record) : nullptr)
        memory_->note_use(*part, op.stream, use_of(op, a, *part), op.where);
    }
  }

  void record_use(allocation& record, const stream_info& s, call_site where) override {
    std::unique_lock lock(lock_);
    note_stream(s);
    name(record, true, where);
    lock.unlock();
    if (graph_part<>* const part = memory_->part_of(record))
      memory_->note_use(*part, s, graph_part<>::use::may_update, where);
  }

  void record_stream(const stream_info& s) override {
    const std::lock_guard lock(lock_);
    note_stream(s);
  }

  [[nodiscard]] bool holds(const allocation& record) override { return memory_->part_of(record) != nullptr; }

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

  [[nodiscard]] placement allocate(memory_source& source, const request& asked, allocation* model) override {
    record_stream(*asked.stream);
    return memory_->allocate(source, asked, model);
  }

  void pass_streams(allocation& old, allocation& fresh, const stream_info& s, call_site where) override {
    graph_part<>* const before = memory_->part_of(old);
    graph_part<>* const after = memory_->part_of(fresh);
    if (before != nullptr && after != nullptr) memory_->pass_streams(*before, *after, s, where);
  }

  [[nodiscard]] bool has_work_on(const allocation& record, bool reads_too) {
    const std::lock_guard lock(lock_);
    const auto found = places_.find(&record);
    return found != places_.end() && is_current(named_[found->second].tag) &&
           (reads_too || named_[found->second].written);
  }

  void resized(view_tag before) noexcept {
    const std::lock_guard lock(lock_);
    const auto found = places_.find(before.record);
    if (found == places_.end() || named_[found->second].tag.generation != before.generation) return;
    named_[found->second].tag = before.record->tag();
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
    std::erase_if(named_, [](const named& each) { return each.inside; });
  }

  [[nodiscard]] graph_memory<>& memory() const noexcept { return *memory_; }

  /// Makes the work safe to queue on `s`, as track_accesses does for one operation.
  void track(const stream_info& s, call_site where) const {
    for (const named& each : named_) {
      if (is_current(each.tag)) continue;
      const std::string work = each.where.line() == 0
                                   ? "the graph"
                                   : format("the graph's work from %s:%u", each.where.file_name(), each.where.line());
      refuse_stale_view(each.tag, work.c_str(), where);
    }
    memory_->require_launchable(where);
    for (const named& each : named_) note_user(*each.tag.record, s, where);
    memory_->note_launch(s, where);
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
    bool inside = false;  ///< It was made during the capture.
    bool written = false;
  };

  [[nodiscard]] std::vector<operation> work_on(const stream_info& s) const {
    std::vector<operation> work = work_;
    for (operation& op : work) op.stream = s;
    return work;
  }

  void name(allocation& record, bool writes, call_site where) {
    const auto found = places_.find(&record);
    if (found != places_.end() && is_current(named_[found->second].tag)) {
      named_[found->second].written = named_[found->second].written || writes;
      return;
    }
    named_.push_back({record.tag(), where, holds(record), writes});
    places_[&record] = named_.size() - 1;
  }

  static graph_part<>::use use_of(const operation& op, const access& a, const graph_part<>& part) noexcept {
    if (!a.writes) return graph_part<>::use::reads;
    const bool is_all = magnitude(a.memory.end() - a.memory.begin()) >= part.element_bytes;
    return is_all && op.intent != purpose::other ? graph_part<>::use::overwrites : graph_part<>::use::may_update;
  }

  void note_stream(const stream_info& s) {
    if (std::find(streams_.begin(), streams_.end(), s) == streams_.end()) streams_.push_back(s);
    if (s.state != nullptr) s.state->in_own_capture = true;
  }

  std::recursive_mutex lock_;  ///< See graph_memory.
  std::vector<stream_info> streams_;
  std::shared_ptr<graph_memory<>> memory_;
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
