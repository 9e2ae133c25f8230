#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <vector>

namespace weir {

/// A queue that allocates only when it outgrows its deepest past, which `std::deque` does not
/// promise. Pushing may move the elements.
template <typename T>
class Ring {
 public:
  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }

  T& operator[](std::size_t i) { return slots_[slot(i)]; }
  const T& operator[](std::size_t i) const { return slots_[slot(i)]; }
  T& front() { return (*this)[0]; }
  const T& front() const { return (*this)[0]; }
  T& back() { return (*this)[size_ - 1]; }
  const T& back() const { return (*this)[size_ - 1]; }

  /// Appends a slot as its last user left it, so that what it owns can be used again.
  T& extend() {
    if (size_ == slots_.size()) {
      std::rotate(slots_.begin(), slots_.begin() + head_, slots_.end());
      head_ = 0;
      slots_.resize(std::max<std::size_t>(2 * size_, 2));
    }
    ++size_;
    return back();
  }
  void push_back(const T& value) { extend() = value; }

  void pop_front() {
    head_ = (slot(0) + 1) & (slots_.size() - 1);
    --size_;
  }
  void pop_back() {
    assert(!empty());
    --size_;
  }

 private:
  std::size_t slot(std::size_t i) const {
    assert(i < size_);
    return (head_ + i) & (slots_.size() - 1);
  }

  std::vector<T> slots_;
  std::size_t head_ = 0, size_ = 0;
};

}  // namespace weir
