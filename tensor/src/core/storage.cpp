#include <tapegrad/tensor/memory.hpp>
#include <tapegrad/tensor/storage.hpp>

namespace tapegrad::detail {

Storage::Storage(size_t bytes) : bytes_(single_element_), size_(bytes) {
  if (size_ > sizeof single_element_) bytes_ = static_cast<std::byte*>(allocate(bytes));
}

Storage::~Storage() {
  if (size_ > sizeof single_element_) deallocate(bytes_, size_);
}

}  // namespace tapegrad::detail
