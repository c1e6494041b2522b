// A capture with a begin and an end.
#pragma once

#include <future>
#include <hipbuf/device.hpp>
#include <hipbuf/graph.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail::c {

/// `capture` lasts for the call of a function. Here that function only waits for `end`, on a thread of its own. The
/// capture belongs to the stream and not to a thread, so the program's threads queue the work.
class open_capture {
 public:
  open_capture(const stream_ref& s, call_site where) {
    std::promise<bool> begun;
    std::future<bool> has_begun = begun.get_future();
    result_ = std::async(std::launch::async, record, s, std::move(begun), ended_.get_future(), where);
    if (!has_begun.get()) (void)result_.get();
  }
  open_capture(const open_capture&) = delete;
  open_capture& operator=(const open_capture&) = delete;
  ~open_capture() {
    if (result_.valid()) or_report([&] { ended_.set_value(); });
  }

  /// It may be called once.
  graph end() {
    ended_.set_value();
    return result_.get();
  }

 private:
  static graph record(const stream_ref& s, std::promise<bool> begun, std::future<void> ended, call_site where) {
    bool has_begun = false;
    try {
      s.device(where).make_current(where);
      return capture(s, [&] { begun.set_value(has_begun = true), ended.wait(); }, where);
    } catch (...) {
      if (!has_begun) begun.set_value(false);
      throw;
    }
  }

  std::promise<void> ended_;
  std::future<graph> result_;  ///< Its destructor joins the thread.
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::c
