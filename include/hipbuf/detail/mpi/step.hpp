// A step with certain arrays: where each part lies in its message, and the batches that pack and unpack them.
#pragma once

#include <hipbuf/detail/batch/api.hpp>
#include <hipbuf/detail/mpi/channel.hpp>
#include <hipbuf/detail/mpi/sums.hpp>
#include <memory>
#include <span>

namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging {

/// A part of an array, in the order of a message, and the rank at its other end.
struct transfer {
  int peer;
  array part;
};

/// A pair of ranks matches them in order.
struct transfers {
  std::vector<transfer> outgoing;
  std::vector<transfer> incoming;
};

/// Where a peer's two messages are, and how much of each a launch takes.
struct message_places {
  section out;
  section in;
  std::size_t stage;
};

/// The work of a step. A stage may be null.
struct step_work {
  using batch = std::shared_ptr<batch_members>;

  std::vector<batch> pack;    ///< After stage k, the first k + 1 stages of each message are complete.
  std::vector<batch> unpack;  ///< Stage k needs that much.
  batch local;                ///< What a rank sends itself, if that is long.
  sums added;                 ///< In place of `unpack` and `local`.

  template <class Visit>
  void each_batch(Visit visit) {
    for (const std::span<batch> list : {std::span(pack), std::span(unpack), std::span(&local, 1)}) {
      for (const batch& b : list) b ? visit(*b) : void();
    }
  }
};

class step {
 public:
  /// The peers rise, and are all that the transfers name but for `rank`.
  step(std::vector<array> arrays, bool adds, transfers all, std::span<const int> peers, int rank, call_site where)
      : arrays_(std::move(arrays)), adds_(adds), terms_(peers.size() + 1), text_(adds ? "the sum of " : "") {
    require_apart(where);
    text_ += format("%zu array%s:", arrays_.size(), arrays_.size() == 1 ? "" : "s");
    for (const array& a : std::span(arrays_).first(std::min<std::size_t>(arrays_.size(), 20)))
      text_ += " " + a.type_text();
    const auto lay_out = [&](const std::vector<transfer>& list, terms::direction terms::* direction) {
      std::vector<placed> result;
      for (const auto& [peer, part] : list) {
        const auto link =
            peer == rank ? peers.size() : magnitude(std::ranges::lower_bound(peers, peer) - peers.begin());
        result.push_back({part, link, append(terms_[link].*direction, part)});
      }
      std::ranges::sort(result, {}, [](const placed& p) { return std::pair(p.link, p.offset); });
      return result;
    };
    outgoing_ = lay_out(all.outgoing, &terms::out);
    incoming_ = lay_out(all.incoming, &terms::in);
    if (const terms& own = terms_.back(); own.out != own.in) {
      fail<usage_error>(where, "rank %d sends itself %zu bytes and expects %zu, and their shapes or types disagree",
                        rank, own.out.bytes, own.in.bytes);
    }
  }

  /// For each peer.
  [[nodiscard]] std::span<const terms> terms_with_peers() const noexcept { return {terms_.data(), terms_.size() - 1}; }
  [[nodiscard]] const char* text() const noexcept { return text_.c_str(); }
  [[nodiscard]] bool adds() const noexcept { return adds_; }

  /// Whether it serves these arrays. A pool gives new buffers the addresses of old ones, whose work then passes to
  /// them.
  bool adopt(std::span<const array> now, bool adds) noexcept {
    if (adds != adds_ ||
        !std::equal(now.begin(), now.end(), arrays_.begin(), arrays_.end(), std::equal_to<array_layout>()))
      return false;
    for (std::size_t i = 0; i < now.size(); ++i) {
      const view_tag old = arrays_[i].tag;
      if (old.record == now[i].tag.record && old.generation == now[i].tag.generation) continue;
      if (old.record == nullptr || now[i].tag.record == nullptr || is_current(old)) return false;
      rebind(old, now[i].tag);
    }
    return true;
  }

  void require_alive(call_site where) const {
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      const array& a = arrays_[i];
      if (a.tag.record == nullptr || a.bytes() == 0 || is_current(a.tag)) continue;
      observer* const w = active_observer();
      fail<hazard_error>(where, "array number %zu of the exchange was freed or resized between start and finish%s",
                         i + 1, w != nullptr ? w->describe_freed(a.tag, nullptr).c_str() : "");
    }
  }

  /// For each half of the inboxes. It goes when the messages move.
  std::unique_ptr<step_work> work[2];

  /// The device is current.
  [[nodiscard]] step_work plan_work(std::span<const message_places> places, int device, call_site where) const {
    step_work w;
    const auto add = [&](step_work::batch& b, const array& from, const array& to) {
      if (!b) b = make_batch();
      b->add(from.memory(), to.memory(), {"exchange", nullptr, false, where});
    };
    const auto at = [](std::vector<step_work::batch>& stages, std::size_t k) -> step_work::batch& {
      stages.resize(std::max(stages.size(), k + 1));
      return stages[k];
    };
    auto own = outgoing_.begin();
    for (; own != outgoing_.end() && own->link != places.size(); ++own) {
      const message_places& m = places[own->link];
      each_stage(*own, m.stage, false, [&](std::size_t k, const array& slabs, std::size_t offset) {
        add(at(w.pack, k), slabs, slabs.packed_in(m.out, offset));
      });
    }
    for (const placed& p : incoming_) {
      if (p.link == places.size()) {
        const array& from = own++->part;
        adds_ ? w.added.add(from, p.part)
              : add(terms_.back().out.bytes > short_copy ? w.local : at(w.pack, 0), from, p.part);
      } else if (const message_places& m = places[p.link]; adds_) {
        w.added.add(p.part.packed_in(m.in, p.offset), p.part);
      } else {
        each_stage(p, m.stage, true, [&](std::size_t k, const array& slabs, std::size_t offset) {
          add(at(w.unpack, k), slabs.packed_in(m.in, offset), slabs);
        });
      }
    }
    w.each_batch([&](batch_members& b) { b.prepare(device, where); });
    w.added.prepare(device, where);
    return w;
  }

 private:
  /// Up to this size, what a rank sends itself delays the messages by less than a launch of its own would cost.
  static constexpr std::size_t short_copy = 4 * mebibyte;

  struct placed {
    array part;
    std::size_t link;    ///< One past the peers for the rank itself.
    std::size_t offset;  ///< In its message.
  };

  /// Adds a part to a message, and gives its offset.
  std::size_t append(terms::direction& message, const array& part) const noexcept {
    const auto mix = [&](std::uint64_t word) {
      message.hash = (message.hash + word + 1) * 0x9E3779B97F4A7C15U;
      message.hash ^= message.hash >> 32U;
    };
    for (const std::size_t word : {std::size_t{adds_}, part.element, static_cast<std::size_t>(part.kind), part.axes})
      mix(word);
    for (std::size_t i = 0; i < part.axes; ++i) mix(part.extents[i]);
    const std::size_t offset = round_up(message.bytes, 32);  // a sector of the GPU's memory
    message.bytes = offset + part.bytes();
    return offset;
  }

  /// Cuts a part along its slowest axis, by the stage in which each slab starts or, `by_end`, ends.
  template <class Take>
  static void each_stage(const placed& p, std::size_t stage, bool by_end, Take take) {
    const std::size_t n = p.part.extents[0], slab = p.part.bytes() / n;
    for (std::size_t i = 0, next = 0; i < n; i = next) {
      const std::size_t k = (p.offset + (by_end ? (i + 1) * slab - 1 : i * slab)) / stage;
      const std::size_t room = (k + 1) * stage - p.offset;
      next = std::min(n, by_end ? room / slab : divide_up(room, slab));
      array slabs = p.part;
      slabs.narrow(0, i, next - i);
      take(k, slabs, p.offset + i * slab);
    }
  }

  void require_apart(call_site where) const {
    section_index<> index;
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      const array& a = arrays_[i];
      if (a.bytes() == 0) continue;
      if (a.written && repeats(a.memory()) != verdict::no)
        fail<bounds_error>(where, "array number %zu of the exchange is written, and repeats elements", i + 1);
      index.each_near(a.memory(), a.written, [&](std::size_t other) {
        if (!may_overlap(a, arrays_[other])) return;
        fail<bounds_error>(where, "arrays number %zu and %zu of the exchange overlap, and one is written", other + 1,
                           i + 1);
      });
      index.add(a.memory(), a.written, i);
    }
  }

  void rebind(view_tag old, view_tag now) noexcept {
    const auto update = [&](array& a) {
      if (a.tag.record == old.record && a.tag.generation == old.generation) a.tag = now;
    };
    for (array& a : arrays_) update(a);
    for (placed& p : outgoing_) update(p.part);
    for (placed& p : incoming_) update(p.part);
    for (const std::unique_ptr<step_work>& w : work) {
      if (!w) continue;
      w->each_batch([&](batch_members& b) { b.rebind(old, now); });
      w->added.rebind(old, now);
    }
  }

  std::vector<array> arrays_;
  bool adds_;
  std::vector<terms> terms_;  ///< For each peer, and then for the rank itself.
  std::string text_;
  std::vector<placed> outgoing_;  ///< By link.
  std::vector<placed> incoming_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging
