#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <memory>
#include <new>

// Raw memory for CPU kernels. Take pointers before a parallel_for, not inside it: the check for
// writes in place belongs to the calling thread.
namespace tapegrad::cpu {

/// The first element of `x`, which holds T.
template <class T>
const T* input(const Tensor& x) {
  return static_cast<const T*>(x.address());
}

/// The first element of a tensor that the kernel has just made; filling it is no write in place.
template <class T>
T* output(const Tensor& fresh) {
  return const_cast<T*>(input<T>(fresh));
}

/// Aligned working memory that only grows. Declared thread_local, it stays in its core's cache.
class Scratch {
 public:
  /// Room for `count` elements. What an earlier call returned is no longer valid.
  template <class T>
  T* reserve(int64_t count) {
    const size_t bytes = static_cast<size_t>(count) * sizeof(T);
    if (bytes > capacity_) {
      memory_.reset(::operator new(bytes, alignment));
      capacity_ = bytes;
    }
    return static_cast<T*>(memory_.get());
  }

 private:
  static constexpr std::align_val_t alignment{64};
  struct Delete {
    void operator()(void* memory) const { ::operator delete(memory, alignment); }
  };
  std::unique_ptr<void, Delete> memory_;
  size_t capacity_ = 0;
};

}  // namespace tapegrad::cpu
