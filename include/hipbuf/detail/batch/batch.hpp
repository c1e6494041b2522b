// The members of a copy_batch: their checks against each other, and the plan that moves them together.
#pragma once

#include <algorithm>
#include <deque>
#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/detail/base/on_use.hpp>
#include <hipbuf/detail/batch/block_table.hpp>
#include <hipbuf/detail/copy/section_copy.hpp>
#include <hipbuf/detail/memory/kept_access.hpp>
#include <hipbuf/detail/view/section_index.hpp>
#include <memory>
#include <mutex>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

template <class = on_use>
class batch final : public batch_members {
 public:
  void add(const section& from, const section& to, const call_options& how) override {
    access pair[] = {{from}, {to, true}};
    if (!check_sections(from, to, how)) return;
    for (access& a : pair) locate(a, how.name, -1, how.where);
    for (const access& a : pair) require_apart(a, how);

    const std::size_t before = sides_.size();
    try {
      for (const access& a : pair) {
        index_.add(a.memory, a.writes, sides_.size());
        sides_.push_back(kept_.emplace_back(a));
      }
    } catch (...) {
      sides_.resize(before);
      throw;
    }
    summary_.clear();
    plans_.clear();
  }

  [[nodiscard]] std::size_t size() const noexcept override { return sides_.size() / 2; }

  /// Threads may do this together.
  void run(const call_options& how) override {
    if (sides_.empty()) return;
    if (const std::lock_guard lock(lock_); summary_.empty()) summarise();
    for (access a : summary_) locate_by_tag(a, how.name, how.where);
    one_run now{sides_};
    std::vector<access> current;
    if (std::any_of(summary_.begin(), summary_.end(), is_plain_host_range)) {
      now.sides = current = sides_;
      now.as_planned = locate_again(current, how.where);
    }
    run_located(how, active_observer() != nullptr || !current.empty() ? now.sides : summary_,
                [&](const operation& op) { enqueue(op, now); });
  }

  void prepare(int device, call_site where) override {
    const std::lock_guard lock(lock_);
    summarise();
    if (usable_kernels(batch_kernel_tables, where) != nullptr) plans_.emplace(device, make_plan(device, where));
  }

  void rebind(view_tag old, view_tag now) noexcept override {
    for (const std::span<access> list : {std::span(sides_), std::span(summary_)}) {
      for (access& a : list) retag(a, old, now);
    }
  }

 private:
  struct one_run {
    std::span<access> sides;
    bool as_planned = true;  ///< A kernel still reaches all that it did when the members were added.
  };

  /// How one device moves the members.
  struct plan {
    block_table<move_work> words;
    block_table<tile_work> tiles;
    std::vector<std::size_t> singles;  ///< The members that its kernel does not reach.
    bool captured = false;
  };

  void require_apart(const access& fresh, const call_options& how) const {
    index_.each_near(fresh.memory, fresh.writes, [&](std::size_t i) {
      const verdict v = i < sides_.size() ? overlap(sides_[i].memory, fresh.memory) : verdict::no;
      if (v == verdict::no) return;
      require_current({sides_[i].memory}, how);
      fail<bounds_error>(how.where, "the %s to add %s the %s of member %zu, and the copies of a batch have no order",
                         fresh.writes ? "destination" : "source", v == verdict::yes ? "overlaps" : "may overlap",
                         sides_[i].writes ? "destination" : "source", i / 2);
    });
  }

  /// Tracking needs only one access to each allocation.
  void summarise() {
    std::vector<access> few;
    map<std::pair<const allocation*, unsigned>, std::size_t> places;
    for (const access& a : sides_) {
      const view_tag tag = a.memory.tag;
      const std::size_t place = tag.record == nullptr
                                    ? few.size()
                                    : places.try_emplace({tag.record, tag.generation}, few.size()).first->second;
      if (place == few.size()) few.push_back(a);
      few[place].writes = few[place].writes || a.writes;
    }
    summary_ = std::move(few);
  }

  static bool is_plain_host_range(const access& a) noexcept { return a.memory.tag.record == nullptr && !a.on_device(); }

  /// Such a range may be pinned or unpinned at any time, and no tag tells of it. False if a kernel has lost one.
  static bool locate_again(std::span<access> sides, call_site where) {
    bool kept = true;
    for (access& a : sides) {
      if (!is_plain_host_range(a)) continue;
      const bool reached = reaches(-1, a);
      a = {a.memory, a.writes};
      locate_by_address(a, "copy", -1, where);
      kept = kept && (!reached || reaches(-1, a));
    }
    return kept;
  }

  plan make_plan(int device, call_site where) const {
    plan result;
    for (std::size_t i = 0; i < size(); ++i) {
      const copy_shape whole = shape_of_copy(sides_[2 * i].memory, sides_[2 * i + 1].memory);
      // For so long a copy, a launch of its own costs less than each block's look at the tables.
      const bool is_long = whole.bytes() >= 32 * mebibyte && sides_[2 * i].on_device() && sides_[2 * i + 1].on_device();
      if (is_long || !reaches(device, sides_[2 * i]) || !reaches(device, sides_[2 * i + 1])) {
        result.singles.push_back(i);
      } else if (const auto tiles = plan_tiles(whole)) {
        result.tiles.add(*tiles, tiles->tiles);
      } else {
        each_move(whole, [&](const move_work& work) { result.words.add(work, work.blocks()); });
      }
    }
    result.words.upload(device, where);
    result.tiles.upload(device, where);
    return result;
  }

  const plan& plan_for(const operation& op) {
    const std::lock_guard lock(lock_);
    const int device = op.stream.device;
    if (!plans_.contains(device)) plans_.emplace(device, make_plan(device, op.where));
    plan& p = plans_.at(device);
    if (recorder* const graph = recorder_of(op.stream, op.where)) {
      for (const handle& table : {p.words.memory(), p.tiles.memory()}) graph->keep(table);
    } else if (!p.captured && is_capturing(op.stream, op.where)) {
      captured_tables_.insert(captured_tables_.end(), {p.words.memory(), p.tiles.memory()});
      p.captured = true;
    }
    return p;
  }

  void enqueue(const operation& op, const one_run& now) {
    const batch_kernels* const kernels =
        op.on_host || !now.as_planned ? nullptr : usable_kernels(batch_kernel_tables, op.where);
    if (kernels == nullptr) {
      for (std::size_t i = 0; i < size(); ++i) enqueue_single(op, now.sides, i);
      return;
    }
    const plan& p = plan_for(op);
    p.words.launch(kernels->pack, op.stream, op.where);
    p.tiles.launch(kernels->transpose, op.stream, op.where);
    for (const std::size_t i : p.singles) enqueue_single(op, now.sides, i);
  }

  static void enqueue_single(operation op, std::span<access> sides, std::size_t member) {
    op.accesses = sides.subspan(2 * member, 2);
    const bool within_host = !op.accesses[0].on_device() && !op.accesses[1].on_device();
    if (within_host && !op.on_host && op.waits) {
      wait_for_stream(op.stream, op.where);
      op.on_host = true;
    }
    if (within_host && !op.on_host && is_capturing(op.stream, op.where)) {
      fail<usage_error>(op.where, "member %zu of the batch cannot be captured: it would run on the host", member);
    }
    const int device = device_for(op.accesses, op.stream.device);
    device == op.stream.device
        ? enqueue_section_copy(op)
        : enqueue_elsewhere(op, device, [](const operation& moved) { enqueue_section_copy(moved); });
  }

  std::deque<kept_access> kept_;
  std::vector<access> sides_;  ///< The source and then the destination of each member.
  section_index<> index_;      ///< Of `sides_`. An `add` that failed may have left a number too many.
  std::mutex lock_;            ///< Guards the making of the rest.
  std::vector<access> summary_;
  map<int, plan> plans_;                 ///< By device.
  std::vector<handle> captured_tables_;  ///< A graph of raw HIP's may read these.
};

template <class>
std::shared_ptr<batch_members> make_batch() {
  return std::make_shared<batch<>>();
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
