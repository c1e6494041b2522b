// Carries out the steps of a plan. An error on this rank reaches its peers before it is thrown.
#pragma once

#include <hipbuf/detail/mpi/pipeline.hpp>
#include <hipbuf/detail/mpi/step.hpp>
#include <list>
#include <optional>

namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging {

/// Lists the arrays of a call, and gives its stream. It may refuse them.
using array_lister = function_ref<stream_ref(std::vector<array>&)>;

class exchanger {
 public:
  /// Collective.
  exchanger(channel& on, const transport_settings& settings, int device, call_site where)
      : channel_(on), settings_(settings), device_(device), links_(on, settings, where) {}
  exchanger(const exchanger&) = delete;
  exchanger& operator=(const exchanger&) = delete;
  ~exchanger() = default;

  /// Collective.
  void connect(std::vector<int> peers, call_site where) {
    links_.connect(peers, where);
    peers_ = std::move(peers);
  }

  [[nodiscard]] std::string transport() const {
    std::string names;
    for (const way w : {way::mapped, way::device, way::pinned}) {
      if (links_.uses(w)) names += (names.empty() ? "" : ",") + std::string(way_names[static_cast<int>(w)]);
    }
    return names.empty() ? "none" : names;
  }

  /// `route` is asked only of arrays that no recent step has had.
  void start(array_lister list, bool adds, function_ref<transfers(std::span<const array>)> route, call_site where) {
    channel_.require_open(where);
    if (started_ != nullptr) fail<usage_error>(where, "the exchange has been started already; finish it first");
    half_ ^= 1U;
    trouble t;
    stream_ref s;
    step* now = nullptr;
    std::optional<device_scope> scope;
    t.attempt([&] {
      arrays_.clear();
      s = list(arrays_);
      scope.emplace(device_, where);
      require_usable(s, where);
      now = &step_for(adds, route, where);
    });
    if (links_.greet(offer_of(now), device_, t, where)) forget_work();
    t.attempt([&] { pack(work_of(*now, where), s, where); });
    if (t) abandon(s, t, where);
    started_ = now;
  }

  void finish(function_ref<stream_ref()> stream_of_call, call_site where) {
    channel_.require_open(where);
    if (started_ == nullptr) fail<usage_error>(where, "the exchange has not been started");
    step& now = *std::exchange(started_, nullptr);
    trouble t;
    stream_ref s;
    std::optional<device_scope> scope;
    t.attempt([&] {
      s = stream_of_call();
      scope.emplace(device_, where);
      require_usable(s, where);
      follow_last_call(s, where);
      if (!peers_.empty()) wait_for(packed_, where);
      now.require_alive(where);
    });
    if (t) abandon({}, t, where);
    links_.announce(offer_of(&now), t, where);
    links_.await(offer_of(&now), t, where);

    std::size_t unpacked = 0;
    pipeline_.run(links_, channel_.comm(), t, where, [&](std::size_t arrived) {
      step_work& work = work_of_half(now);
      const std::size_t stages = std::min(work.unpack.size(), arrived / settings_.stage());
      if (unpacked < stages || arrived == SIZE_MAX) pipeline_.deliver_to(s, where);
      for (; unpacked < stages; ++unpacked) run(work.unpack[unpacked], s, where);
      if (arrived != SIZE_MAX) return;
      if (now.adds()) work.added.run({"sum", &info_of(s), false, where, purpose::other});
      mark(queued_, s, where);
    });
    if (t) settle(s, t, where);
    t.raise_any();
  }

 private:
  static constexpr std::size_t kept_steps = 32;

  static links::offer offer_of(const step* s) noexcept {
    return s != nullptr ? links::offer{s->terms_with_peers(), s->text()} : links::offer{};
  }

  void require_usable(const stream_ref& s, call_site where) const {
    require_open(info_of(s), where);
    if (info_of(s).device != device_)
      fail<usage_error>(where, "the stream is on device %d, and the plan was made on device %d", info_of(s).device,
                        device_);
    require_uncaptured(info_of(s), "an exchange between ranks", where);
  }

  step& step_for(bool adds, function_ref<transfers(std::span<const array>)> route, call_site where) {
    for (array& a : arrays_) {
      if (a.bytes() != 0) a.find_owner("the exchange", device_, where);
    }
    const auto known = std::find_if(steps_.begin(), steps_.end(), [&](step& s) { return s.adopt(arrays_, adds); });
    if (known != steps_.end()) {
      steps_.splice(steps_.begin(), steps_, known);
    } else {
      steps_.emplace_front(arrays_, adds, route(arrays_), peers_, channel_.rank(), where);
      if (steps_.size() > kept_steps) steps_.pop_back();
    }
    return steps_.front();
  }

  void forget_work() noexcept {
    for (step& s : steps_) {
      for (std::unique_ptr<step_work>& half : s.work) half.reset();
    }
  }

  step_work& work_of_half(step& s) const { return *s.work[links_.uses(way::mapped) ? half_ : 0]; }

  /// Takes all the memory that any step with these arrays needs.
  step_work& work_of(step& s, call_site where) {
    const bool out_grows = pipeline_.out.lay_out(links_, s.terms_with_peers(), &terms::out, settings_);
    if (pipeline_.in.lay_out(links_, s.terms_with_peers(), &terms::in, settings_) || out_grows) {
      forget_work();
      pipeline_.out.grow(device_, where);
      pipeline_.in.grow(device_, where);
    }
    pipeline_.prepare(where);
    for (unsigned half = 0; half < (links_.uses(way::mapped) ? 2U : 1U); ++half) {
      if (s.work[half]) continue;
      std::vector<message_places> places;
      for (const link& l : links_.all()) {
        const std::size_t i = places.size();
        places.push_back(
            l.by == way::mapped
                ? message_places{l.shared.outgoing(half), l.shared.incoming(half), max_bytes}
                : message_places{pipeline_.out.for_kernels(i), pipeline_.in.for_kernels(i), settings_.stage()});
      }
      with_shortage_handler(nullptr, where, [&](const stream_info*, bool) {
        s.work[half] = std::make_unique<step_work>(s.plan_work(places, device_, where));
      });
    }
    return work_of_half(s);
  }

  static void run(const step_work::batch& b, const stream_ref& s, call_site where) {
    if (b) b->run({"exchange", &info_of(s), false, where});
  }

  /// What the rank sends itself comes last, while the messages travel.
  void pack(const step_work& work, const stream_ref& s, call_site where) {
    require_open(info_of(s), where);  // the out-of-memory handler may have destroyed it
    follow_last_call(s, where);
    const std::size_t stages = std::max<std::size_t>(work.pack.size(), 1);
    for (std::size_t k = 0; k < stages; ++k) {
      if (k < work.pack.size()) run(work.pack[k], s, where);
      if (k == 0) mark(packed_, s, where);
      pipeline_.packed(k * settings_.stage(), k + 1 < stages ? (k + 1) * settings_.stage() : SIZE_MAX, s, where);
    }
    run(work.local, s, where);
    if (stages > 1 || work.local) mark(queued_, s, where);
  }

  /// AMD reads an event's stream, and the program may destroy a foreign one. So a stream of the plan's stands in.
  void mark(event& e, const stream_ref& s, call_site where) {
    const stream_ref* on = &s;
    if (info_of(s).foreign()) {
      on = stand_in_ ? &*stand_in_
                     : &stand_in_.emplace(stream_options{"messages", helper_streams::background, true}, where);
      on->wait(s, where);
    }
    e.record(*on, where);
    last_mark_ = &e;
    last_stream_ = info_of(*on);
  }

  void follow_last_call(const stream_ref& s, call_site where) const {
    if (info_of(s) != last_stream_)
      is_readable(where) ? s.wait(*last_mark_, where) : synchronize_device(device_, where);
  }

  void wait_for(const event& e, call_site where) const {
    is_readable(where) ? e.synchronize(where) : synchronize_device(device_, where);
  }

  /// Whether the marks may be waited for. On AMD they may not while their stream is being captured.
  [[nodiscard]] bool is_readable(call_site where) const { return !events_are_unreadable(last_stream_, where); }

  /// Waits for all work on the messages, so that the next step finds their memory free.
  void settle(const stream_ref& s, trouble& t, call_site where) const {
    if (!t.absorb([&] { wait_for(*last_mark_, where); })) t.absorb([&] { synchronize_device(device_, where); });
    t.absorb([&] { pipeline_.wait(where); });
    t.absorb([&] { s ? s.synchronize(where) : void(); });
  }

  /// Ends a step that has failed here. It does not wait for the peers, which may be in some other call of MPI's.
  void abandon(const stream_ref& s, trouble& t, call_site where) {
    settle(s, t, where);
    links_.announce({}, t, where);
    t.raise_any();
  }

  channel& channel_;
  transport_settings settings_;
  int device_;
  std::vector<int> peers_;
  links links_;
  pipeline pipeline_;
  std::list<step> steps_;  ///< The latest first.
  std::vector<array> arrays_;
  step* started_ = nullptr;
  unsigned half_ = 0;
  std::optional<stream> stand_in_;
  event packed_;                       ///< After the first stage.
  event queued_;                       ///< After any more.
  const event* last_mark_ = &queued_;  ///< After all that the last call queued,
  stream_info last_stream_;            ///< and on this stream.
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging
