// Gathers and scatters.
#pragma once

#include <algorithm>
#include <bit>
#include <hipbuf/detail/base/on_use.hpp>
#include <hipbuf/detail/batch/faults.hpp>
#include <hipbuf/detail/batch/indexed_copy.hpp>
#include <hipbuf/detail/runtime/peer_table.hpp>
#include <optional>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// One call in progress.
template <class = on_use>
class index_call {
 public:
  index_call(const indexed_copy& copy, const call_options& how) noexcept
      : copy_(copy),
        how_(how),
        count_(copy.indices.item_bytes / copy.index_bytes),
        call_{how.name, how.where.file_name(), how.where.line(), copy.values.item_bytes / copy.element} {}

  void run() {
    if (copy_.packed.item_bytes / copy_.element < count_) {
      fail<bounds_error>(how_.where, "%s of %zu indices has only %zu packed elements", how_.name, count_,
                         copy_.packed.item_bytes / copy_.element);
    }
    if (count_ == 0) return;
    access accesses[] = {{copy_.indices}, {copy_.packed, !copy_.scatters}, {copy_.values, copy_.scatters}};
    accesses[1].memory.item_bytes = count_ * copy_.element;
    const std::span<access> used(accesses, call_.values != 0 ? 3 : 2);
    locate_all(how_, used);
    require_usable(used);
    run_allocating(how_, used, [this](const operation& op) { enqueue(op); });
    if (own_slot_ && own_slot_->is_raised()) own_slot_->raise(how_.where);
  }

 private:
  void require_usable(std::span<const access> used) const {
    constexpr const char* names[] = {"indices", "packed elements", "values"};
    const int device = how_.stream != nullptr ? how_.stream->device : device_for(used, -1);
    for (std::size_t i = 0; i < used.size(); ++i) {
      const access& a = used[i];
      if (a.kind == memory_kind::pageable || !a.mapped || (i == 0 && !a.on_device())) {
        fail<usage_error>(how_.where, "the %s of %s must be in %s memory", names[i], how_.name,
                          i == 0 ? "device or managed" : "device, managed or mapped pinned");
      }
      if (a.kind == memory_kind::device && a.device != device && !peers().reaches(device, a.device, how_.where)) {
        fail<usage_error>(
            how_.where,
            "the %s of %s are on device %d, and it runs on device %d; copy them over, or call enable_peer_access",
            names[i], how_.name, a.device, device);
      }
      for (std::size_t j = 0; j < used.size(); ++j) {
        if (!a.writes || j == i || a.memory.end() <= used[j].memory.data || used[j].memory.end() <= a.memory.data)
          continue;
        fail<bounds_error>(how_.where, "%s would write %s that overlap its %s", how_.name, names[i], names[j]);
      }
    }
    if (copy_.adds.bytes != 0 && used.size() == 3 && !used[2].on_device()) {
      fail<usage_error>(how_.where, "the values of %s must be in device or managed memory", how_.name);
    }
    if (device_for(used, device) != device) {
      fail<usage_error>(how_.where, "%s has a stream of device %d, which holds none of its memory", how_.name, device);
    }
  }

  void enqueue(const operation& op) {
    const batch_kernels* const kernels = usable_kernels(batch_kernel_tables, op.where);
    if (kernels == nullptr) return copy_singly(op);
    static std::atomic<unsigned long long> calls{0};
    const std::size_t bits = 16 | copy_.element | reinterpret_cast<std::uintptr_t>(copy_.values.data) |
                             reinterpret_cast<std::uintptr_t>(copy_.packed.data);
    const std::size_t word = copy_.adds.bytes != 0 ? copy_.adds.bytes : bits & -bits;
    const std::size_t words = copy_.element / word;
    const std::shared_ptr<fault_slot> slot = slot_for(op);
    const access& values = op.accesses.back();
    index_work work{copy_.values.data,
                    nullptr,
                    nullptr,
                    0,
                    0,
                    divisor(words),
                    static_cast<unsigned>(word),
                    static_cast<unsigned>(copy_.index_bytes),
                    copy_.is_signed,
                    copy_.scatters,
                    copy_.adds.floating,
                    values.kind == memory_kind::device && values.device == op.stream.device,
                    call_,
                    ++calls,
                    slot->claim(),
                    slot->notice()};
    const std::size_t most = std::max<std::size_t>(1, (std::size_t{1} << 30U) / words);  // the kernel counts in 31 bits
    for (; work.first < count_; work.first += most) {
      work.indices = copy_.indices.data + work.first * copy_.index_bytes;
      work.packed = copy_.packed.data + work.first * copy_.element;
      work.count = static_cast<unsigned>(std::min(most, count_ - work.first) * words);
      if (copy_.adds.bytes != 0) {
        check_call(kernels->scatter_add(work, op.stream.native), "launching the kernel of scatter_add", op.where);
      } else if (copy_.scatters && words != 1) {
        scatter_whole(*kernels, work, op);
      } else {
        check_call(kernels->index(work, op.stream.native), "launching a kernel of gather or scatter", op.where);
      }
    }
  }

  void scatter_whole(const batch_kernels& kernels, index_work work, const operation& op) const {
    const bool elects = copy_.element >= holds_aligned_word;
    const unsigned words = work.words.value;
    for (; work.pass < (elects ? 2 : words); ++work.pass) {
      if (elects && work.pass == 1 && words > 4) work.group = std::min(std::bit_floor(words / 2), threads_per_block);
      check_call(kernels.scatter_pass(work, op.stream.native), "launching a kernel of scatter", op.where);
    }
  }

  std::shared_ptr<fault_slot> slot_for(const operation& op) {
    if (op.waits) return own_slot_ = the_fault_slots().lend(op.stream.device, op.where);
    recorder* const graph = recorder_of(op.stream, op.where);
    if (graph == nullptr) return the_fault_slots().of(op.stream, op.where);
    return std::static_pointer_cast<fault_slot>(graph->fault_slot());
  }

  static std::vector<std::byte> read(const std::byte* from, std::size_t bytes, const operation& op) {
    std::vector<std::byte> result(bytes);
    if (bytes != 0) copy_now(result.data(), from, bytes, hipMemcpyDefault, op.stream.device, op.where);
    return result;
  }

  /// With no kernel the host reads the indices, and queues a copy for each run of them, or does the adding.
  void copy_singly(const operation& op) const {
    if (is_capturing(op.stream, op.where)) {
      fail<usage_error>(op.where, "%s cannot be captured without the library's kernels; link hipbuf::kernels", op.name);
    }
    wait_for_stream(op.stream, op.where);
    const bool adds = copy_.adds.bytes != 0;
    const std::vector<std::byte> indices = read(copy_.indices.data, copy_.indices.item_bytes, op);
    const std::vector<std::byte> terms = read(copy_.packed.data, adds ? count_ * copy_.element : 0, op);
    std::vector<std::byte> sums = read(copy_.values.data, adds ? copy_.values.item_bytes : 0, op);
    const auto index_at = [&](std::size_t position) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &indices[position * copy_.index_bytes], copy_.index_bytes);
      const std::uint64_t sign = copy_.is_signed ? std::uint64_t{1} << (8 * copy_.index_bytes - 1) : 0;
      return (bits ^ sign) - sign;
    };
    std::optional<std::size_t> bad;
    for (std::size_t i = 0, n = 1; i < count_; i += n, n = 1) {
      const std::uint64_t index = index_at(i);
      if (index >= call_.values) {
        bad = bad.value_or(i);
        continue;
      }
      while (i + n < count_ && index + n < call_.values && index_at(i + n) == index + n) ++n;
      if (adds) {
        add_on_host(&sums[index * copy_.element], &terms[i * copy_.element], n * copy_.element, copy_.adds);
        continue;
      }
      std::byte* const value = copy_.values.data + index * copy_.element;
      std::byte* const packed = copy_.packed.data + i * copy_.element;
      queue_copy(copy_.scatters ? value : packed, copy_.scatters ? packed : value, n * copy_.element, hipMemcpyDefault,
                 op.stream, op.where);
    }
    if (!sums.empty())
      copy_now(copy_.values.data, sums.data(), sums.size(), hipMemcpyDefault, op.stream.device, op.where);
    if (bad && op.waits) refuse_index(call_, *bad, index_at(*bad), copy_.is_signed);
    if (bad) the_fault_slots().of(op.stream, op.where)->leave(call_, *bad, index_at(*bad), copy_.is_signed, op.where);
  }

  const indexed_copy& copy_;
  const call_options& how_;
  std::size_t count_;
  faulty_call call_;
  std::shared_ptr<fault_slot> own_slot_;
};

template <class>
void copy_by_index(const indexed_copy& copy, const call_options& how) {
  index_call<>(copy, how).run();
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
