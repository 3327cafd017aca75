#include <tapegrad/tensor/error.hpp>
#include <tapegrad/tensor/memory.hpp>
#include <tapegrad/tensor/storage.hpp>

namespace tapegrad::detail {

Storage::Storage(size_t bytes) : bytes_(single_element_), size_(bytes) {
  if (size_ > sizeof single_element_) bytes_ = static_cast<std::byte*>(allocate(bytes));
}

Storage::~Storage() {
  if (!is_borrowed_ && size_ > sizeof single_element_) deallocate(bytes_, size_);
}

void Storage::throw_read_only() {
  fail("from_blob",
       "the tensor is read-only, as its memory is const or its strides let elements overlap; write "
       "to a clone() of it");
}

}  // namespace tapegrad::detail
