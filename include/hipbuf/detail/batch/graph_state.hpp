// Captures a graph, and launches it.
#pragma once

#include <exception>
#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/detail/base/on_use.hpp>
#include <hipbuf/detail/batch/graph_calls.hpp>
#include <hipbuf/detail/batch/graph_contents.hpp>
#include <memory>
#include <mutex>
#include <optional>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// The captures of the library's that are under way, by the number that capture_of gives.
template <class = on_use>
class open_captures final : public open_recorders {
 public:
  HIPBUF_DETAIL_SHARED static open_captures& all() {
    static auto* const one = new open_captures;
    return *one;
  }

  void add(unsigned long long id, graph_contents<>& graph) {
    const std::lock_guard lock(lock_);
    graphs_[id] = &graph;
    active_recorders = this;
  }

  void remove(unsigned long long id) noexcept {
    const std::lock_guard lock(lock_);
    graphs_.erase(id);
    if (graphs_.empty()) active_recorders = nullptr;
  }

 private:
  recorder* of(const stream_info& s, call_site where) override {
    if (s.native == nullptr) return nullptr;
    const device_scope scope(s.device, where);
    const unsigned long long id = capture_of(s, "", where);
    const std::lock_guard lock(lock_);
    const auto found = graphs_.find(id);
    return found != graphs_.end() ? found->second : nullptr;
  }

  bool have_work_on(const allocation& record, bool reads_too) override {
    const std::lock_guard lock(lock_);
    return std::any_of(graphs_.begin(), graphs_.end(),
                       [&](const auto& each) { return each.second->has_work_on(record, reads_too); });
  }

  void resized(view_tag before) noexcept override {
    const std::lock_guard lock(lock_);
    for (const auto& each : graphs_) each.second->resized(before);
  }

  std::mutex lock_;
  map<unsigned long long, graph_contents<>*> graphs_;
};

template <class = on_use>
class graph_state final : public captured_graph {
 public:
  /// Captures what `work` queues on `s`.
  graph_state(const stream_info& s, function_ref<void()> work, call_site where) : contents_(s) {
    const handle captured = record(s, work, where);
    const device_scope scope(s.device, where);
    const relaxed_capture relaxed(where);
    hipGraphExec_t native = nullptr;
    check_call(instantiate_graph(&native, static_cast<hipGraph_t>(captured.get())), "hipGraphInstantiate", where);
    source_ = captured;
    executable_ = own_handle(native, destroy_executable_graph, "hipGraphExecDestroy", s.device);
  }
  graph_state(const graph_state&) = delete;
  graph_state& operator=(const graph_state&) = delete;

  /// Older releases of ROCm free a graph's arguments under its last launch.
  ~graph_state() {
    if (last_.device < 0 || process().exiting) return;
    try {
      last_.foreign() || is_captured(last_, {}) ? synchronize_device(last_.device, {}) : synchronize_stream(last_, {});
    } catch (...) {
      report_current_exception();
    }
  }

  void launch(const stream_info& s, call_site where) override {
    if (s.device != contents_.device()) {
      fail<usage_error>(where, "the graph was captured on device %d, and the stream is on device %d",
                        contents_.device(), s.device);
    }
    const device_scope scope(s.device, where);
    require_uncaptured(s, "the launch of a graph", where);
    const std::lock_guard lock(lock_);
    follow_last_launch(s, where);
    contents_.track(s, where);
    note_work(s);
    const relaxed_capture relaxed(where);
    check_call(launch_graph(static_cast<hipGraphExec_t>(executable_.get()), s.native), "hipGraphLaunch", where);
    last_ = s;
    if (s.foreign()) {  // it may be gone by the next launch
      if (!stand_in_) stand_in_.emplace(open_stream(s.device, helper_streams::background, true, "hipbuf", where));
      last_ = stand_in_->info;
      order_after(last_, s, where);
    }
    contents_.launched(s);
  }

 private:
  /// Launches share the memory that the graph holds, and only NVIDIA orders them by itself.
  void follow_last_launch(const stream_info& s, call_site where) const {
    if (last_.device < 0 || last_ == s) return;
    is_captured(last_, where) ? synchronize_device(s.device, where) : order_after(s, last_, where);
  }

  handle record(const stream_info& s, function_ref<void()> work, call_site where) {
    unsigned long long id = 0;
    {
      const device_scope scope(s.device, where);
      if (s.native == nullptr) fail<usage_error>(where, "the null stream cannot be captured");
      require_uncaptured(s, "capture", where);
      check_call(begin_capture(s.native), "hipStreamBeginCapture", where);
    }
    try {
      const auto number = [&] { return device_scope(s.device, where), capture_of(s, "capture", where); };
      open_captures<>::all().add(id = number(), contents_);
      work();
    } catch (...) {
      try {
        (void)finish(s, id, where);
      } catch (...) {  // NOLINT(bugprone-empty-catch): the first error is the one to tell
      }
      throw;
    }
    return finish(s, id, where);
  }

  /// Joins the streams that have branched off, and ends the capture whatever fails.
  handle finish(const stream_info& s, unsigned long long id, call_site where) {
    open_captures<>::all().remove(id);
    contents_.end_recording();
    if (s.closed()) {
      fail<usage_error>(where, "the stream was destroyed while it was being captured");
    }
    const device_scope scope(s.device);
    std::exception_ptr failure;
    const auto attempt = [&](auto step) {
      try {
        step();
      } catch (...) {
        if (!failure) failure = std::current_exception();
      }
    };
    for (const stream_info& branch : contents_.streams()) attempt([&] { order_unobserved(s, branch, where); });
    if (failure) spoil_capture(s.native);  // on AMD one with a loose branch would not end
    hipGraph_t native = nullptr;
    const hipError_t status = end_capture(s.native, &native);
    if (status != hipSuccess) reset_captured_streams(s.native);
    handle graph = native != nullptr ? own_handle(native, destroy_graph, "hipGraphDestroy", s.device) : handle();
    attempt([&] { check_call(status, "hipStreamEndCapture", where); });
    attempt([&] { contents_.memory().finish(where); });
    if (failure) std::rethrow_exception(failure);
    return graph;
  }

  graph_contents<> contents_;
  handle source_;  ///< ROCm's executable graph may refer to it.
  handle executable_;
  std::mutex lock_;
  std::optional<temporary_stream> stand_in_;
  stream_info last_;  ///< The last launch is complete when this is.
};

template <class>
std::shared_ptr<captured_graph> capture_graph(const stream_info& s, function_ref<void()> work, call_site where) {
  const auto destroy = [](graph_state<>* dying) {
    inside_callback(process()) ? defer([dying] { delete dying; }) : delete dying;
  };
  return {new graph_state<>(s, work, where), destroy};
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
