#pragma once

#include <tapegrad/tensor/memory.hpp>

#include <memory>
#include <vector>

namespace tapegrad::detail {

/// A list whose elements stay put as it grows. Unlike a std::deque, it allocates nothing while
/// empty, seldom after that, and finds an element with a shift.
template <class T, size_t chunk>
class ChunkedList {
 public:
  ChunkedList() = default;
  ChunkedList(const ChunkedList&) = delete;
  ChunkedList& operator=(const ChunkedList&) = delete;
  ~ChunkedList() { clear(); }

  size_t size() const { return size_; }
  T& operator[](size_t i) { return chunks_[i / chunk][i % chunk]; }
  const T& operator[](size_t i) const { return chunks_[i / chunk][i % chunk]; }

  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    if (size_ == chunks_.size() * chunk) {
      if (chunks_.size() == chunks_.capacity()) chunks_.reserve(2 * chunks_.size() + 8);
      chunks_.push_back(CachingAllocator<T>().allocate(chunk));
    }
    T& added = *std::construct_at(&(*this)[size_], std::forward<Arguments>(arguments)...);
    ++size_;
    return added;
  }

  void clear() {
    while (size_ > 0) std::destroy_at(&(*this)[--size_]);
    for (T* elements : chunks_) CachingAllocator<T>().deallocate(elements, chunk);
    chunks_.clear();
  }

 private:
  std::vector<T*, CachingAllocator<T*>> chunks_;
  size_t size_ = 0;
};

}  // namespace tapegrad::detail
