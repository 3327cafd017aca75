#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/memory.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad {
namespace {

template <class T, class... Args>
std::shared_ptr<T> make_cached(Args&&... args) {
  return std::allocate_shared<T>(detail::CachingAllocator<T>(), std::forward<Args>(args)...);
}

// Most shapes have a few small sizes, and need none of the checks of `numel`.
[[gnu::always_inline]] inline int64_t numel_of(const Shape& shape) {
  uint64_t product = 1, all_bits = 0;
  for (const int64_t size : shape) {
    product *= static_cast<uint64_t>(size);
    all_bits |= static_cast<uint64_t>(size);
  }
  return shape.size() <= 4 && all_bits < 1 << 15 ? static_cast<int64_t>(product) : shape.numel();
}

// On overflow it gives a size that no allocation can have.
size_t bytes_of(const Shape& shape, DType dtype) {
  size_t bytes = 0;
  return __builtin_mul_overflow(numel_of(shape), size_of(dtype), &bytes) ? SIZE_MAX : bytes;
}

bool is_row_major(const Shape& shape, const Strides& strides) {
  int64_t expected = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

// Whether each element of `x`, which has some, lies in its storage.
bool lies_within_storage(const detail::TensorState& x) {
  int64_t lowest = x.offset, highest = x.offset;
  const int64_t* stride = x.strides.begin();
  for (const int64_t size : x.shape) {
    int64_t reach = 0;
    if (__builtin_mul_overflow(size - 1, *stride++, &reach)) return false;
    int64_t& end = reach < 0 ? lowest : highest;
    if (__builtin_add_overflow(end, reach, &end)) return false;
  }
  size_t last_byte = 0;
  return lowest >= 0 && !__builtin_mul_overflow(highest, size_of(x.dtype), &last_byte) &&
         last_byte < x.storage->size();
}

}  // namespace

detail::TensorState::TensorState(std::shared_ptr<Storage> storage, DType dtype, const Shape& shape,
                                 const Strides& strides, int64_t offset)
    : storage(std::move(storage)),
      offset(offset),
      numel(numel_of(shape)),
      dtype(dtype),
      contiguous(numel == 0 || is_row_major(shape, strides)),
      shape(shape),
      strides(strides) {}

Tensor::Tensor(std::shared_ptr<detail::Storage> storage, DType dtype, const Shape& shape,
               const Strides& strides, int64_t offset)
    : state_(make_cached<detail::TensorState>(std::move(storage), dtype, shape, strides, offset)) {}

Tensor Tensor::uninitialized(const Shape& shape, DType dtype) {
  return uninitialized(shape, contiguous_strides(shape), dtype);
}

Tensor Tensor::uninitialized(const Shape& shape, const Strides& strides, DType dtype) {
  return {make_cached<detail::Storage>(bytes_of(shape, dtype)), dtype, shape, strides, 0};
}

Tensor Tensor::borrowing(void* elements, const Shape& shape, DType dtype) {
  if (elements == nullptr && shape.numel() != 0) fail("from_blob", "the pointer is null");
  return {make_cached<detail::Storage>(elements, bytes_of(shape, dtype)), dtype, shape,
          contiguous_strides(shape), 0};
}

Tensor Tensor::placeholder(const Shape& shape, DType dtype) {
  return {nullptr, dtype, shape, contiguous_strides(shape), 0};
}

Tensor Tensor::view(const Shape& shape, const Strides& strides, int64_t offset) const {
  if (is_placeholder()) throw_placeholder();
  int64_t first = 0;
  if (strides.size() == shape.size() && !__builtin_add_overflow(state_->offset, offset, &first)) {
    Tensor result(state_->storage, dtype(), shape, strides, first);
    if (result.numel() == 0 || lies_within_storage(*result.state_)) return result;
  }
  fail("view", "shape {} with strides {} at offset {} does not fit the storage of a tensor {}",
       shape, strides, offset, this->shape());
}

void Tensor::rebind(const Tensor& other) const {
  detail::TensorState& mine = state();
  const detail::TensorState& theirs = other.state();
  mine.storage = theirs.storage;
  mine.offset = theirs.offset;
  mine.numel = theirs.numel;
  mine.dtype = theirs.dtype;
  mine.contiguous = theirs.contiguous;
  mine.shape = theirs.shape;
  mine.strides = theirs.strides;
  mine.storage->replace_another();  // to rules that hold this tensor, it has changed
}

void Tensor::refuse_write_to_copy(std::string_view op) const {
  if (!is_only_owner() || numel() == 0) return;
  fail(op,
       "the target {} is a temporary copy, as x[mask], x[indices] and a reshape of a strided "
       "tensor are, so the write would be lost. Write to x itself, as in assign(x, where(mask, 0, "
       "x)), or to a view such as slice(x, ...)",
       shape());
}

Tensor Tensor::packed_as(DType dtype) const {
  return kernels::contiguous(kernels::cast(*this, dtype));
}

void Tensor::check_packed_as(DType wanted) const {
  if (dtype() != wanted) fail("data", "the tensor holds {}, not {}", dtype(), wanted);
  if (!is_contiguous()) {
    fail("data", "the tensor of shape {} is a strided view; use contiguous() or to_vector()",
         shape());
  }
}

void Tensor::throw_undefined() { fail("tensor", "it is undefined: assign to it before use"); }

void Tensor::throw_placeholder() {
  fail("fuse",
       "inside a formula a tensor has no values yet, so it takes element-wise ops alone. Choose "
       "with where(condition, a, b) instead of a branch, and call sums, products, views and ops of "
       "your own outside the formula");
}

void Tensor::throw_not_one_element() const {
  fail("item", "shape {} has {} elements, not one", shape(), numel());
}

void require_floating(std::string_view op, const Tensor& x) {
  if (!is_floating(x.dtype())) {
    fail(op, "needs f32 or f64, but got {} {}; convert it with to(x, DType::f32)", x.dtype(),
         x.shape());
  }
}

void require_same_dtype(std::string_view op, const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype()) {
    fail(op, "dtypes differ: {} {} and {} {}; convert one with to(x, dtype)", a.dtype(), a.shape(),
         b.dtype(), b.shape());
  }
}

}  // namespace tapegrad
