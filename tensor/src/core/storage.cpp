#include <tapegrad/tensor/error.hpp>
#include <tapegrad/tensor/memory.hpp>
#include <tapegrad/tensor/storage.hpp>

namespace tapegrad::detail {
namespace {
thread_local constinit const UnchangedSince* innermost_guard = nullptr;
}  // namespace

Storage::Storage(size_t bytes) : bytes_(single_element_) {
  if (bytes > sizeof single_element_) {
    bytes_ = static_cast<std::byte*>(allocate(bytes));
    owned_size_ = bytes;
  }
}

Storage::~Storage() {
  if (owned_size_ != 0) deallocate(bytes_, owned_size_);
}

std::byte* Storage::write() {
  written_at_.store(tick_write_clock(), std::memory_order_relaxed);
  return bytes_;
}

void Storage::check_unchanged() const {
  const UnchangedSince* guard = innermost_guard;
  if (guard != nullptr && made_at_ <= guard->time_ && guard->time_ < written_at()) {
    fail(guard->op_,
         "its gradient needs a tensor that was changed in place after the op ran; call "
         "gradients() before the change, or give the op a clone()");
  }
}

UnchangedSince::UnchangedSince(uint64_t time, std::string_view op)
    : time_(time), op_(op), outer_(innermost_guard) {
  innermost_guard = this;
}

UnchangedSince::~UnchangedSince() { innermost_guard = outer_; }

}  // namespace tapegrad::detail
