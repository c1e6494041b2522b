// Takes packed messages through MPI, a chunk of each at a time, so that the stages of their way overlap.
#pragma once

#include <hipbuf/detail/base/function_ref.hpp>
#include <hipbuf/detail/mpi/links.hpp>
#include <hipbuf/detail/runtime/helper_streams.hpp>
#include <hipbuf/stream.hpp>
#include <optional>

namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging {

/// The messages of one direction, one after another. Round r is the r-th chunk of each.
class message_row {
 public:
  /// Lays out those of the peers that go through MPI, and gives whether their buffers must first grow.
  bool lay_out(const links& peers, std::span<const terms> each, terms::direction terms::* direction,
               const transport_settings& settings) {
    const bool pinned = peers.through_mpi() == way::pinned;
    chunk_ = pinned ? settings.chunk : settings.stage();
    messages_.resize(each.size());
    std::size_t total = rounds_ = 0;
    for (std::size_t i = 0; i < each.size(); ++i) {
      messages_[i] = {total, peers.all()[i].by == way::mapped ? 0 : (each[i].*direction).bytes};
      total += round_up(messages_[i].bytes, base_alignment);
      rounds_ = std::max(rounds_, divide_up(messages_[i].bytes, chunk_));
    }
    requests_.resize(rounds_ * each.size(), MPI_REQUEST_NULL);
    statuses_.resize(each.size());
    // A kernel reaches a little pinned memory sooner than a copy does, but would hold up the stream for much.
    pinned_bytes_ = pinned ? total : 0;
    device_bytes_ = !pinned || total > chunk_ / 16 ? total : 0;
    return pinned_bytes_ > pinned_.size() || device_bytes_ > device_.size();
  }

  void grow(int device, call_site where) {
    const auto fit = [&](message_memory& memory, memory_kind kind, std::size_t bytes) {
      if (bytes <= memory.size()) return;
      memory = {};
      memory = {kind, bytes, device, where};
    };
    fit(device_, memory_kind::device, device_bytes_);
    fit(pinned_, memory_kind::pinned, pinned_bytes_);
  }

  [[nodiscard]] std::size_t rounds() const noexcept { return rounds_; }
  [[nodiscard]] std::size_t chunk() const noexcept { return chunk_; }
  /// Whether copies take the chunks between the kernels' memory and MPI's.
  [[nodiscard]] bool is_relayed() const noexcept { return pinned_bytes_ != 0 && device_bytes_ != 0; }

  /// Where kernels have a peer's message.
  [[nodiscard]] section for_kernels(std::size_t link) const noexcept {
    return bytes_of((device_bytes_ != 0 ? device_ : pinned_).all(), messages_[link].offset, messages_[link].bytes);
  }

  /// Where MPI has a chunk of it, which may be empty.
  [[nodiscard]] section for_mpi(std::size_t link, std::size_t round) const noexcept {
    const auto [offset, bytes] = chunk_of(link, round);
    return bytes_of((pinned_bytes_ != 0 ? pinned_ : device_).all(), offset, bytes);
  }

  /// Queues the copies of a round, as few as can be.
  void relay(std::size_t round, bool to_host, const stream_ref& s, call_site where) const {
    for (std::size_t i = 0; i < messages_.size();) {
      span run = chunk_of(i++, round);
      // Short messages lie side by side, with only padding between them.
      for (; round == 0 && i < messages_.size() && messages_[i - 1].bytes <= chunk_; ++i) {
        if (const span next = chunk_of(i, 0); next.bytes != 0) run.bytes = next.offset + next.bytes - run.offset;
      }
      if (run.bytes == 0) continue;
      const section here = bytes_of(pinned_.all(), run.offset, run.bytes),
                    there = bytes_of(device_.all(), run.offset, run.bytes);
      copy_span(to_host ? there : here, to_host ? here : there, {"exchange", &info_of(s), false, where});
    }
  }

  [[nodiscard]] MPI_Request* request(std::size_t link, std::size_t round) noexcept {
    return &requests_[round * messages_.size() + link];
  }

  /// Whether MPI has finished with a round. It then sets each `status`.
  bool is_through(std::size_t round, call_site where) {
    int done = 0;
    check_mpi(MPI_Testall(static_cast<int>(messages_.size()), request(0, round), &done, statuses_.data()),
              "MPI_Testall", where);
    return done != 0;
  }
  [[nodiscard]] MPI_Status& status(std::size_t link) noexcept { return statuses_[link]; }

 private:
  struct span {
    std::size_t offset = 0;
    std::size_t bytes = 0;
  };

  [[nodiscard]] span chunk_of(std::size_t link, std::size_t round) const noexcept {
    const std::size_t before = std::min(messages_[link].bytes, round * chunk_);
    return {messages_[link].offset + before, std::min(chunk_, messages_[link].bytes - before)};
  }

  std::vector<span> messages_;  ///< By link.
  std::size_t chunk_ = 1;
  std::size_t rounds_ = 0;
  std::size_t pinned_bytes_ = 0;
  std::size_t device_bytes_ = 0;
  message_memory pinned_;
  message_memory device_;
  std::vector<MPI_Request> requests_;
  std::vector<MPI_Status> statuses_;
};

class pipeline {
 public:
  message_row out;
  message_row in;

  /// Makes what a step with these rows needs, besides their memory. The device is current.
  void prepare(call_site where) {
    ready_.resize(std::max(ready_.size(), out.rounds()));
    const stream_options urgent{.name = "messages", .priority = helper_streams::urgent, .non_blocking = true};
    if (out.is_relayed() && !down_) down_.emplace(urgent, where);
    if (in.is_relayed() && !up_) up_.emplace(urgent, where);
  }

  /// What is queued on `s` packs each message from the first of these offsets to the second. The caller waits for its
  /// first stage before `run`.
  void packed(std::size_t before, std::size_t now, const stream_ref& s, call_site where) {
    const stream_ref& last = down_ && out.is_relayed() ? *down_ : s;
    if (out.is_relayed()) last.wait(s, where);
    for (std::size_t r = before / out.chunk(); r < std::min(out.rounds(), now / out.chunk()); ++r) {
      if (out.is_relayed()) out.relay(r, true, last, where);
      if (out.is_relayed() || r != 0) ready_[r].record(last, where);
    }
  }

  /// Moves the messages of the peers that agree, whatever goes wrong here. While nothing has, it calls `arrived` with
  /// the length of each message that is in, or with SIZE_MAX for all.
  void run(const links& peers, MPI_Comm comm, trouble& t, call_site where, function_ref<void(std::size_t)> arrived) {
    const auto each_chunk = [&](message_row& row, std::size_t round, auto visit) {
      for (std::size_t i = 0; i < peers.all().size(); ++i) {
        const section chunk = row.for_mpi(i, round);
        if (chunk.item_bytes != 0 && peers.all()[i].agrees)
          visit(i, peers.all()[i].peer, chunk.data, static_cast<int>(chunk.item_bytes));
      }
    };
    // With all receives posted, an MPI may finish them in one call, and nothing would overlap.
    constexpr std::size_t rounds_ahead = 2;
    const auto expect = [&](std::size_t round) {
      each_chunk(in, round, [&](std::size_t i, int peer, std::byte* data, int bytes) {
        check_mpi(MPI_Irecv(data, bytes, MPI_BYTE, peer, data_tag, comm, in.request(i, round)), "MPI_Irecv", where);
      });
    };
    for (std::size_t r = 0; r < rounds_ahead; ++r) expect(r);
    bool sound = true;  // once the device has failed, empty chunks tell the peers
    const auto is_ready = [&](std::size_t round) {
      bool done = true;
      sound = sound && t.absorb([&] { done = (round == 0 && !out.is_relayed()) || ready_[round].is_done(where); });
      return done;
    };
    for (std::size_t posted = 0, sent = 0, received = 0; sent < out.rounds() || received < in.rounds();) {
      for (; posted < out.rounds() && is_ready(posted); ++posted) {
        each_chunk(out, posted, [&](std::size_t i, int peer, std::byte* data, int bytes) {
          check_mpi(MPI_Isend(data, sound ? bytes : 0, MPI_BYTE, peer, data_tag, comm, out.request(i, posted)),
                    "MPI_Isend", where);
        });
      }
      if (received < in.rounds() && in.is_through(received, where)) {
        t.attempt([&] {
          each_chunk(in, received, [&](std::size_t i, int peer, std::byte*, int bytes) {
            int got = 0;
            (void)MPI_Get_count(&in.status(i), MPI_BYTE, &got);
            if (got != bytes) fail<error>(where, "rank %d failed while it sent its message", peer);
          });
          if (up_ && in.is_relayed()) in.relay(received, false, *up_, where);
          if (received + 1 < in.rounds()) arrived((received + 1) * in.chunk());
        });
        expect(received++ + rounds_ahead);
      } else if (sent < posted && out.is_through(sent, where)) {
        ++sent;
      }
    }
    t.attempt([&] { arrived(SIZE_MAX); });
  }

  /// Makes later work on `s` see all that has arrived.
  void deliver_to(const stream_ref& s, call_site where) const {
    if (up_ && in.is_relayed()) s.wait(*up_, where);
  }

  void wait(call_site where) const {
    if (down_) down_->synchronize(where);
    if (up_) up_->synchronize(where);
  }

 private:
  std::optional<stream> down_;
  std::optional<stream> up_;
  std::vector<event> ready_;  ///< By round: MPI may read it.
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging
