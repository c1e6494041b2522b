// Objects that Fortran variables stand for.
//
// Fortran can copy a variable without telling its type, as `allocate(b, source=a)` does. So a variable holds no
// pointer, only a ticket that is never issued twice. Returning a ticket again does nothing, and using a returned one is
// an error.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <unordered_map>
#include <utility>

/// 0 stands for no object.
using ticket = std::int64_t;

template <class T>
class ticket_office {
 public:
  /// `complaint` is the message for a ticket that holds nothing.
  explicit ticket_office(const char* complaint) : complaint_(complaint) {}

  /// Returns the ticket in `variable`, and puts there a new one for `object`, or 0 if that is null.
  void assign(ticket& variable, std::shared_ptr<T> object) {
    typename holders::node_type returned;  // destroyed after the lock is released, since that may wait for the GPU
    const std::lock_guard lock(lock_);
    const ticket issued = object ? ++last_ : 0;
    if (object) holders_.emplace(issued, std::move(object));
    returned = holders_.extract(std::exchange(variable, issued));
  }

  /// The ticket's object, or null.
  [[nodiscard]] std::shared_ptr<T> find(ticket t) const {
    const std::lock_guard lock(lock_);
    const auto found = holders_.find(t);
    return found == holders_.end() ? nullptr : found->second;
  }

  /// The ticket's object.
  [[nodiscard]] std::shared_ptr<T> at(ticket t) const {
    if (auto object = find(t)) return object;
    throw std::invalid_argument(complaint_);
  }

 private:
  using holders = std::unordered_map<ticket, std::shared_ptr<T>>;

  const char* complaint_;
  mutable std::mutex lock_;
  ticket last_ = 0;
  holders holders_;
};
