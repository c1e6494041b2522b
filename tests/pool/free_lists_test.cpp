// The idle blocks of one stream, against a naive model. Nothing here calls HIP.
#include <hipbuf/detail/pool/free_lists.hpp>
#include <map>

#include "support/layouts.hpp"
#include "support/testing.hpp"

namespace free_lists_test {

namespace detail = hipbuf::detail;
using detail::free_lists;

constexpr std::size_t granule = detail::granule;
constexpr std::size_t large = free_lists::large;

/// Lists over addresses with no memory behind them.
struct heap {
  heap() = default;
  heap(const heap&) = delete;
  heap& operator=(const heap&) = delete;
  ~heap() {
    for (detail::block* b = lists.take_all(); b != nullptr;) detail::record_store::give_back(std::exchange(b, b->next));
  }

  static std::size_t address(const detail::block* block) { return reinterpret_cast<std::uintptr_t>(block->base); }

  /// Adds a chunk that starts where the last one ends.
  void add_chunk(std::size_t bytes) {
    detail::block* const block = detail::take_block();
    block->base = reinterpret_cast<std::byte*>(end);
    block->bytes = bytes;
    block->set_tier(detail::tiers - 1);
    end += bytes;
    lists.give(block);
  }

  /// The sizes of the idle blocks by address, once all that can merge has.
  std::vector<std::size_t> idle_sizes() {
    std::map<std::size_t, detail::block*> blocks;
    for (detail::block* b = lists.take_all(); b != nullptr; b = b->next) blocks[address(b)] = b;
    std::vector<std::size_t> sizes;
    for (const auto& entry : blocks) {
      sizes.push_back(entry.second->bytes);
      lists.give(entry.second);
    }
    return sizes;
  }

  static constexpr std::size_t begin = 4096;
  std::size_t end = begin;
  free_lists lists;
};

TEST_CASE_METHOD(heap, "a block is split to the size asked for, and merges with idle neighbours on both sides") {
  CHECK(lists.take(granule, detail::search::upwards) == nullptr);
  add_chunk(10 * granule);
  detail::block* const blocks[] = {lists.take(2 * granule, detail::search::upwards),
                                   lists.take(3 * granule, detail::search::upwards),
                                   lists.take(4 * granule, detail::search::upwards)};
  CHECK(blocks[1]->bytes == 3 * granule);
  CHECK(lists.idle_bytes() == granule);
  CHECK(lists.take(2 * granule, detail::search::upwards) == nullptr);
  lists.give(blocks[0]);
  lists.give(blocks[2]);
  CHECK(lists.take(6 * granule, detail::search::upwards) == nullptr);
  lists.give(blocks[1]);
  CHECK(idle_sizes() == std::vector{10 * granule});
}

TEST_CASE_METHOD(heap, "chunks that touch do not merge") {
  add_chunk(4 * granule);
  detail::block* const part = lists.take(granule, detail::search::upwards);
  add_chunk(4 * granule);
  lists.give(part);
  CHECK(idle_sizes() == std::vector{4 * granule, 4 * granule});
}

TEST_CASE_METHOD(heap, "a small request leaves the larger idle block whole") {
  add_chunk(1000 * granule);
  add_chunk(10 * granule);
  add_chunk(100 * granule);
  detail::block* const block = lists.take_whole(11 * granule, detail::search::upwards);
  CHECK(block->bytes == 100 * granule);
  lists.give(block);
}

TEST_CASE_METHOD(heap, "equal large blocks come back last in, first out, and merge for a larger request") {
  add_chunk(3 * large);
  detail::block* const blocks[] = {lists.take(large, detail::search::upwards),
                                   lists.take(large, detail::search::upwards),
                                   lists.take(large, detail::search::upwards)};
  for (const int i : {1, 0, 2}) lists.give(blocks[i]);
  for (const int i : {2, 0, 1}) CHECK(lists.take(large, detail::search::upwards) == blocks[i]);
  for (detail::block* block : blocks) lists.give(block);
  detail::block* const all = lists.take(3 * large, detail::search::upwards);
  REQUIRE(all != nullptr);
  lists.give(all);
}

TEST_CASE_METHOD(heap, "among very many blocks, those of 32 KiB come back last in, first out, and merge when needed") {
  constexpr std::size_t many = 40'000;
  constexpr std::size_t bytes = 32 * detail::kibibyte;
  add_chunk(many * granule + 4 * bytes);
  std::vector<detail::block*> others(many);
  for (detail::block*& b : others) b = lists.take(granule, detail::search::upwards);
  detail::block* blocks[4] = {};
  for (detail::block*& b : blocks) b = lists.take(bytes, detail::search::upwards);
  lists.give(blocks[0]);  // it is this free that finds so many
  for (const int i : {2, 1, 3}) lists.give(blocks[i]);
  for (const int i : {3, 1, 2}) CHECK(lists.take(bytes, detail::search::upwards) == blocks[i]);
  for (const int i : {2, 1, 3}) lists.give(blocks[i]);
  detail::block* const all = lists.take(4 * bytes, detail::search::upwards);
  REQUIRE(all != nullptr);
  lists.give(all);
  for (detail::block* b : others) lists.give(b);
  CHECK(idle_sizes() == std::vector{end - begin});
}

TEST_CASE("a lone idle block of any size serves a request for all of it, and no larger one") {
  for (std::size_t units = 1; units < std::size_t{1} << 54; units += 1 + units / 7) {
    CAPTURE(units);
    heap h;
    h.add_chunk(units * granule);
    REQUIRE(h.lists.take((units + 1) * granule, detail::search::upwards) == nullptr);
    REQUIRE(h.lists.take(std::size_t{1} << 63, detail::search::upwards) == nullptr);
    detail::block* const block = h.lists.take(units * granule, detail::search::upwards);
    REQUIRE(block != nullptr);
    h.lists.give(block);
  }
}

TEST_CASE_METHOD(heap, "random takes and gives never share a byte, lose one, or miss a gap with room to spare") {
  // With thousands of live blocks the lists merge later.
  const unsigned many = GENERATE(60U, 5000U);
  const unsigned doublings = many == 60 ? 14 : 6;
  testing::dice roll(many);
  add_chunk(std::size_t{many} * granule << (doublings - 4));
  std::map<std::size_t, std::size_t> taken;  // from start to end
  std::vector<detail::block*> live;
  std::size_t used = 0;
  std::size_t refusals = 0;
  const auto widest_gap = [&] {
    std::size_t widest = 0;
    std::size_t from = begin;
    for (const auto& [start, stop] : taken) widest = std::max(widest, start - std::exchange(from, stop));
    return std::max(widest, end - from);
  };
  for (std::size_t step = 0; step < 40'000; ++step) {
    if (!live.empty() && roll.below(2 * std::size_t{many}) < live.size()) {
      std::swap(live[roll.below(live.size())], live.back());
      taken.erase(address(live.back()));
      used -= live.back()->bytes;
      lists.give(live.back());
      live.pop_back();
      continue;
    }
    const std::size_t bytes =
        roll.one_in(500) ? large : granule * (1 + roll.below(std::size_t{1} << roll.below(doublings)));
    detail::block* const block = lists.take(bytes, detail::search::upwards);
    if (block == nullptr) {
      if (refusals++ % 16 == 0) REQUIRE(widest_gap() < bytes + bytes / 16);
      continue;
    }
    const std::size_t start = address(block);
    const auto above = taken.lower_bound(start);
    const bool free = start >= (above == taken.begin() ? begin : std::prev(above)->second) &&
                      start + bytes <= (above == taken.end() ? end : above->first);
    taken[start] = start + bytes;
    live.push_back(block);
    used += bytes;
    if (!free || block->bytes != bytes || lists.idle_bytes() != end - begin - used) FAIL("at step " << step);
  }
  CHECK(refusals > 0);
  for (detail::block* block : live) lists.give(block);
  CHECK(idle_sizes() == std::vector{end - begin});
}

}  // namespace free_lists_test
