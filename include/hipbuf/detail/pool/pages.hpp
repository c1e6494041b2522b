// The backing that is one range of addresses, whose pages are mapped and given back as needed.
#pragma once

#include <algorithm>
#include <hipbuf/detail/pool/backing.hpp>
#include <hipbuf/detail/pool/borders.hpp>
#include <hipbuf/detail/runtime/virtual_memory.hpp>
#include <memory>
#include <mutex>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

#ifdef HIPBUF_DETAIL_VIRTUAL_MEMORY

/// The range is one chunk, and what is not mapped is idle in an arena of its own. So to grow is to move a block from
/// there, which merges with its new neighbours as any other does.
class page_backing final : public backing {
 public:
  page_backing(const pool_settings& given, std::size_t page_bytes) : backing(given, page_bytes), page_(page_bytes) {}

  bool grow(arena& a, const growth& lack, const stream_info& s, call_site where) override {
    if (!range_) open_range(*a.source, where);
    const gap found = choose_gap(a, lack);
    const bool grown =
        found.unmapped != nullptr && map(*found.unmapped, found.offset, found.bytes, a, lack.tier, s, where);
    if (reserved() == 0) close_range();
    return grown;
  }

  [[nodiscard]] std::size_t cost_of(arena& a, const growth& lack) override {
    return range_ ? choose_gap(a, lack).bytes : lack.wanted;
  }

  bool grow_above(arena& a, block& b, std::size_t more, call_site where) override {
    std::unique_lock hold(a.lock);
    const std::size_t idle = a.lists->idle_above(b);
    const block* const next = idle != 0 ? b.above->above : b.above;
    if (idle >= more || next == nullptr || !next->is_border()) return idle >= more;
    const unsigned tier = b.tier;
    hold.unlock();
    const border& beyond = static_cast<const border*>(next)->twin();
    const std::size_t bytes = round_up(more - idle, page_);
    return beyond.owner == &unmapped_ && beyond.inner().bytes >= bytes &&
           map(beyond.inner(), 0, bytes, a, tier, a.stream, where);
  }

  [[nodiscard]] std::size_t releasable_bytes(arena& a) noexcept override {
    std::size_t bytes = 0;
    const std::lock_guard hold(a.lock);
    a.lists->each_from_largest([&](const block& b) {
      bytes += whole_pages(b);
      return b.bytes >= page_;
    });
    return bytes;
  }

  [[nodiscard]] block* take_releasable(arena& a, std::size_t bytes) override {
    block* chain = nullptr;
    const std::lock_guard hold(a.lock);
    a.lists->each_from_largest([&](block& b) {
      if (bytes == 0 || b.bytes < page_) return false;
      if (whole_pages(b) == 0) return true;
      bytes -= std::min(bytes, whole_pages(b));
      a.lists->remove(b);
      b.next = std::exchange(chain, &b);
      return true;
    });
    return chain;
  }

  void release(arena& a, block& b) override {
    block& pages = cut_out(a, b, magnitude(first_page(b) - b.base), whole_pages(b));
    std::byte* const base = pages.base;
    const std::size_t bytes = pages.bytes;
    move_block(pages, a, unmapped_, tiers - 1);
    unmapped_.lists->merge_all();
    note_removed(base, bytes);
    range_->unmap(base, bytes);
    if (reserved() == 0) close_range();
  }

 private:
  /// Pages to map, inside an unmapped block.
  struct gap {
    block* unmapped = nullptr;
    std::size_t offset = 0;
    std::size_t bytes = 0;
  };

  [[nodiscard]] std::byte* first_page(const block& b) const noexcept {
    return range_->base() + round_up(magnitude(b.base - range_->base()), page_);
  }
  [[nodiscard]] std::size_t whole_pages(const block& b) const noexcept {
    return b.end() > first_page(b) ? magnitude(b.end() - first_page(b)) / page_ * page_ : 0;
  }

  /// Addresses cost nothing, and with twice the device's memory there is room between the live blocks.
  void open_range(memory_source& pool, call_site where) {
    std::size_t free = 0;
    std::size_t total = 0;
    check_call(hipMemGetInfo(&free, &total), "hipMemGetInfo", where);
    spare_record<block> all(take_block());
    auto range = std::make_unique<address_range>(settings.device, round_up(2 * total, page_), page_, where);
    all->base = range->base();
    all->bytes = range->size();
    all->set_tier(tiers - 1);
    list_chunk(*all, pool);
    range_ = std::move(range);
    unmapped_.receive(*all.release());
  }

  void close_range() noexcept {
    unlist_chunk(range_->base());
    record_store::give_back(unmapped_.lists->take_all());
    range_.reset();
  }

  /// The idle bytes that `a` has in that tier, on the far side of a border of an unmapped block.
  static std::size_t idle_beyond(const block* side, arena& a, unsigned tier) noexcept {
    if (side == nullptr) return 0;
    const border& far = static_cast<const border*>(side)->twin();
    if (far.owner != &a) return 0;
    const std::lock_guard hold(a.lock);
    a.lists->merge_all();
    return far.inner().idle != 0 && far.inner().tier == tier ? far.inner().bytes : 0;
  }

  /// For a large block, where fewest pages make it fit beside idle memory. The others keep out of its way, at the top.
  gap choose_gap(arena& a, const growth& lack) {
    gap best;
    const auto consider = [&](const gap& g) {
      const bool better =
          best.unmapped == nullptr || g.bytes < best.bytes ||
          (g.bytes == best.bytes && (g.unmapped->base < best.unmapped->base) == (lack.tier == tiers - 1));
      if (g.bytes <= g.unmapped->bytes && better) best = g;
    };
    unmapped_.lists->each_from_largest([&](block& b) {
      if (lack.tier != tiers - 1) {
        const std::size_t bytes = std::max(round_up(lack.least, page_), std::min(lack.wanted, room()) / page_ * page_);
        consider({&b, b.bytes - bytes, bytes});
        return true;
      }
      const std::size_t below = std::min(idle_beyond(b.below, a, lack.tier), lack.least - 1);
      const std::size_t above = std::min(idle_beyond(b.above, a, lack.tier), lack.least - 1);
      consider({&b, 0, round_up(lack.least - below, page_)});
      if (above != 0)
        consider({&b, b.bytes - round_up(lack.least - above, page_), round_up(lack.least - above, page_)});
      if (below + b.bytes + above >= lack.least) consider({&b, 0, b.bytes});
      return true;
    });
    return best;
  }

  /// Takes the `bytes` at `offset` in a block that was taken from `a`, and gives the rest back.
  static block& cut_out(arena& a, block& whole, std::size_t offset, std::size_t bytes) {
    spare_record<block> spares[] = {spare_record<block>(take_block()), spare_record<block>(take_block())};
    const std::lock_guard hold(a.lock);
    for (auto& spare : spares) a.lists->add_spare(*spare.release());
    block& part = offset != 0 ? a.lists->split(whole, offset) : whole;
    if (part.bytes != bytes) a.lists->give(&a.lists->split(part, bytes));
    if (offset != 0) a.lists->give(&whole);
    a.lists->return_spares();
    return part;
  }

  bool map(block& unmapped, std::size_t offset, std::size_t bytes, arena& a, unsigned tier, const stream_info& s,
           call_site where) {
    std::byte* const base = unmapped.base + offset;
    if (bytes > room() || !range_->map(base, bytes, where)) return false;
    try {
      note_added(base, bytes, s, where);
    } catch (...) {
      range_->unmap(base, bytes);
      throw;
    }
    unmapped_.lists->remove(unmapped);
    move_block(cut_out(unmapped_, unmapped, offset, bytes), unmapped_, a, tier);
    unmapped_.lists->merge_all();
    return true;
  }

  std::size_t page_;
  std::unique_ptr<address_range> range_;  ///< Null while nothing is mapped.
  arena unmapped_;
};

#endif

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
