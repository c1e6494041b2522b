// Adds arrays to others that may overlap each other, in an order that is the same in every run.
#pragma once

#include <hipbuf/detail/batch/block_table.hpp>
#include <hipbuf/detail/copy/api.hpp>
#include <hipbuf/detail/copy/word_plan.hpp>
#include <hipbuf/detail/memory/kept_access.hpp>
#include <hipbuf/detail/mpi/array.hpp>
#include <hipbuf/detail/mpi/sum_kernel.hpp>
#include <hipbuf/detail/view/overlap.hpp>
#include <hipbuf/detail/view/section_index.hpp>
#include <set>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging {

inline bool may_overlap(const array& a, const array& b) noexcept {
  return overlap(a.memory(), b.memory()) != verdict::no;
}

/// Those whose destinations are apart share a launch, so no atomics are needed.
class sums {
 public:
  void add(const array& from, const array& to) {
    std::set<std::size_t> taken;
    index_.each_near(to.memory(), true, [&](std::size_t i) {
      if (may_overlap(members_[i].to, to)) taken.insert(members_[i].launch);
    });
    std::size_t launch = 0;
    while (taken.contains(launch)) ++launch;
    index_.add(to.memory(), true, members_.size());
    members_.push_back({from, to, launch});
  }

  /// Nothing is added afterwards. The device is current.
  void prepare(int device, call_site where) {
    index_ = {};
    std::ranges::sort(members_, {}, &member::launch);
    bool by_kernel = usable_kernels(sum_kernel_tables, where) != nullptr;
    for (const member& m : members_) {
      for (access a : {access{m.from.memory()}, access{m.to.memory(), true}}) {
        locate(a, "sum", device, where);
        sides_.push_back(a);
        by_kernel = by_kernel && reaches(device, a) &&
                    reinterpret_cast<std::uintptr_t>(a.memory.data) % m.to.number().bytes == 0;
      }
    }
    if (!by_kernel || members_.empty()) return;
    launches_.resize(members_.back().launch + 1);
    for (const member& m : members_) {
      const number_type number = m.to.number();
      const pieces parts(shape_of_copy(m.from.memory(), m.to.memory()), std::size_t{number.bytes} << 30U);
      for (std::size_t p = 0; p < parts.size(); ++p) {
        const move_work work = work_of(parts[p], number.bytes, false);
        launches_[m.launch].add({work, number.floating}, work.blocks());
      }
    }
    for (block_table<sum_work>& table : launches_) table.upload(device, where);
  }

  void rebind(view_tag old, view_tag now) noexcept {
    for (access& a : sides_) retag(a, old, now);
  }

  void run(const call_options& how) {
    const sum_kernels* const kernels = launches_.empty() ? nullptr : usable_kernels(sum_kernel_tables, how.where);
    if (kernels == nullptr) return run_on_host(how);
    run_located(how, sides_, [&](const operation& op) {
      for (const block_table<sum_work>& table : launches_) table.launch(kernels->add, op.stream, op.where);
    });
  }

 private:
  struct member {
    array from;
    array to;
    std::size_t launch;
  };

  void run_on_host(const call_options& how) const {
    const call_options waiting{how.name, how.stream, true, how.where};
    for (std::size_t i = 0; i < members_.size(); ++i) {
      const array& to = members_[i].to;
      std::vector<std::byte> both(2 * to.bytes());
      const array term = to.packed_in({both.data()}, 0), sum = to.packed_in({both.data()}, to.bytes());
      copy_section(sides_[2 * i].memory, term.memory(), waiting);
      copy_section(sides_[2 * i + 1].memory, sum.memory(), waiting);
      add_on_host(sum.data, term.data, to.bytes(), to.number());
      copy_section(sum.memory(), sides_[2 * i + 1].memory, waiting);
    }
  }

  std::vector<member> members_;
  section_index<> index_;      ///< Of the destinations, while they are added.
  std::vector<access> sides_;  ///< The source and then the destination of each.
  std::vector<block_table<sum_work>> launches_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging
