#pragma once

#include <tapegrad/tensor/lifetime.hpp>
#include <tapegrad/tensor/tensor.hpp>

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

/// Aligned working memory that only grows, and stays in its core's cache. Declare it thread_local:
/// it has no destructor, so that it serves the thread's last op, and is freed after that.
class Scratch {
 public:
  /// Memory for `count` elements. What an earlier call returned is no longer valid.
  template <class T>
  T* reserve(int64_t count) {
    const size_t bytes = static_cast<size_t>(count) * sizeof(T);
    if (bytes > capacity_) grow(bytes);
    return static_cast<T*>(memory_);
  }

 private:
  static constexpr std::align_val_t alignment{64};

  [[gnu::noinline]] void grow(size_t bytes) {
    if (memory_ == nullptr) detail::at_thread_exit(release, this);
    release(this);
    memory_ = ::operator new(bytes, alignment);
    capacity_ = bytes;
  }

  static void release(void* scratch) {
    auto& self = *static_cast<Scratch*>(scratch);
    ::operator delete(self.memory_, alignment);
    self = {};
  }

  void* memory_ = nullptr;
  size_t capacity_ = 0;
};

}  // namespace tapegrad::cpu
