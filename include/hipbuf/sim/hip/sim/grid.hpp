// Runs the threads of a kernel, one block after another.
//
// Threads are a plain loop until one reaches a barrier or a warp function. That thread stays on the host's stack and
// becomes the block's scheduler: the threads after it become fibers, which it runs whenever it has to wait.
// ThreadSanitizer needs no word of this, since to it the fibers are one thread, which is the truth.
#pragma once

#include <sys/mman.h>
#include <ucontext.h>

#include <cstring>
#include <exception>

#include "rendezvous.hpp"
#include "shared_memory.hpp"

// AddressSanitizer must be told when the stack changes. These are null in a program without it.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] HIPBUF_SIM_SHARED void __sanitizer_start_switch_fiber(void**, const void*, std::size_t);
extern "C" [[gnu::weak]] HIPBUF_SIM_SHARED void __sanitizer_finish_switch_fiber(void*, const void**, std::size_t*);
// NOLINTEND(bugprone-reserved-identifier)

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

struct launch_shape {
  dim3 grid, block;
  std::size_t shared_bytes = 0;
};

class grid_runner {
 public:
  /// Runs one thread of the kernel that `closure` describes.
  using thread_body = void (*)(const void* closure, const kernel_thread* thread);

  grid_runner(const launch_shape& shape, thread_body body, const void* closure)
      : body_(body),
        closure_(closure),
        threads_(shape.block.x * shape.block.y * shape.block.z),
        shared_(shape.shared_bytes) {
    first_ = {{}, {}, shape.block, shape.grid, shared_.data(), &barrier, &exchange, this};
  }
  grid_runner(const grid_runner&) = delete;
  grid_runner& operator=(const grid_runner&) = delete;
  ~grid_runner() {
    running = nullptr;
    if (stacks_ != nullptr) (void)munmap(stacks_, threads_ * stack_bytes);
  }

  /// Throws what the first thread to fail threw, at the end of its block.
  void run() {
    const dim3 grid = first_.grid_size;
    for (unsigned z = 0; z != grid.z; ++z) {
      for (unsigned y = 0; y != grid.y; ++y) {
        for (unsigned x = 0; x != grid.x; ++x) run_block({x, y, z});
      }
    }
  }

 private:
  using state = rendezvous::state;

  static constexpr std::size_t stack_bytes = std::size_t{128} << 10;

  struct fiber {
    ucontext_t context;
    kernel_thread thread;
    unsigned rank = 0;
  };

  void run_block(dim3 block) {
    shared_.spoil();
    first_.block_index = block;
    for (next_ = 0; next_ != threads_;) {
      place(first_, first_rank_ = next_++);
      run_thread(first_);
    }
    if (stacks_ != nullptr) waiting_[first_rank_] = {};
    while (unfinished_ != 0) run_fibers();
    fiber_count_ = 0;
    if (failure_ != nullptr) std::rethrow_exception(failure_);
  }

  static void place(kernel_thread& thread, unsigned rank) noexcept {
    const dim3& size = thread.block_size;
    thread.index.x = rank % size.x;
    thread.index.y = rank / size.x % size.y;
    thread.index.z = rank / size.x / size.y;
  }

  void run_thread(const kernel_thread& thread) noexcept {
    try {
      become(&thread);
      body_(closure_, &thread);
    } catch (...) {
      if (failure_ == nullptr) failure_ = std::current_exception();
    }
  }

  static void barrier(void* scheduler) { static_cast<grid_runner*>(scheduler)->wait({state::at_barrier}); }

  static const warp_values* exchange(void* scheduler, unsigned long long value, unsigned long long mask, int line) {
    auto& self = *static_cast<grid_runner*>(scheduler);
    return &self.waiting_.values_for(self.wait({state::at_warp_function, line, value, mask}));
  }

  /// Gives the rank of the calling thread, once that may go on.
  unsigned wait(const rendezvous::thread& how) {
    if (fiber* const f = current_) {
      waiting_[f->rank] = how;
      void* saved = nullptr;
      leave_stack(&saved, host_stack_, host_stack_bytes_);
      (void)swapcontext(&f->context, &host_);
      enter_stack(saved, nullptr, nullptr);
      return f->rank;
    }
    if (stacks_ == nullptr) make_stacks();
    while (next_ != threads_) add_fiber();
    waiting_[first_rank_] = how;
    while (waiting_[first_rank_].now != state::ready) run_fibers();
    return first_rank_;
  }

  void make_stacks() {
    fibers_.resize(threads_);
    waiting_.resize(threads_);
    void* const mapped = mmap(nullptr, threads_ * stack_bytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    require(mapped != MAP_FAILED, hipErrorOutOfMemory, "the host has no memory for the stacks of a block");
    stacks_ = static_cast<char*>(mapped);
  }

  void add_fiber() {
    fiber& f = fibers_[fiber_count_];
    f.thread = first_;
    place(f.thread, f.rank = next_++);
    waiting_[f.rank] = {state::ready};
    (void)getcontext(&f.context);
    f.context.uc_stack = {stacks_ + fiber_count_ * stack_bytes, 0, stack_bytes};
    f.context.uc_link = &host_;
    makecontext(&f.context, &fiber_main, 0);
    ++fiber_count_;
    ++unfinished_;
  }

  /// Runs each fiber that can up to its next wait, and then decides who goes on.
  void run_fibers() {
    for (std::size_t i = 0; i != fiber_count_; ++i) {
      if (waiting_[fibers_[i].rank].now != state::ready) continue;
      current_ = &fibers_[i];
      void* saved = nullptr;
      leave_stack(&saved, stacks_ + i * stack_bytes, stack_bytes);
      (void)swapcontext(&host_, &current_->context);
      enter_stack(saved, nullptr, nullptr);
    }
    current_ = nullptr;
    if (waiting_.release() || failure_ != nullptr) return;
    failure_ = std::make_exception_ptr(
        refusal{hipErrorLaunchFailure, "the mask of a warp function is not the lanes that call it"});
  }

  static void fiber_main() {
    auto& self = *static_cast<grid_runner*>(running->scheduler);
    enter_stack(nullptr, &self.host_stack_, &self.host_stack_bytes_);
    self.run_thread(self.current_->thread);
    self.waiting_[self.current_->rank] = {};
    --self.unfinished_;
    leave_stack(nullptr, self.host_stack_, self.host_stack_bytes_);
  }

  static void leave_stack(void** saved, const void* next, std::size_t bytes) noexcept {
    if (__sanitizer_start_switch_fiber != nullptr) __sanitizer_start_switch_fiber(saved, next, bytes);
  }

  static void enter_stack(void* saved, const void** previous, std::size_t* bytes) noexcept {
    if (__sanitizer_finish_switch_fiber != nullptr) __sanitizer_finish_switch_fiber(saved, previous, bytes);
  }

  thread_body body_;
  const void* closure_;
  unsigned threads_;
  dynamic_shared_memory shared_;
  kernel_thread first_;  ///< The thread on the host's stack.
  unsigned first_rank_ = 0;
  unsigned next_ = 0;  ///< The rank of the first thread of the block that has not started.
  std::exception_ptr failure_;

  rendezvous waiting_;
  std::vector<fiber> fibers_;
  std::size_t fiber_count_ = 0;
  std::size_t unfinished_ = 0;
  fiber* current_ = nullptr;
  char* stacks_ = nullptr;
  ucontext_t host_{};
  const void* host_stack_ = nullptr;
  std::size_t host_stack_bytes_ = 0;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail
