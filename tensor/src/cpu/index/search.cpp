#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/sequence.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <cmath>

#include "cpu/simd/access.hpp"

namespace tapegrad::kernels {
namespace {

// A binary search with no branch to mispredict. NaN sorts last.
template <bool right, class T>
int64_t count_before(T value, const T* sorted, int64_t length) {
  if (length == 0 || (std::is_floating_point_v<T> && std::isnan(value))) return length;
  const auto is_before = [value](T element) { return right ? element <= value : element < value; };
  int64_t first = 0;
  for (; length > 1; length -= length / 2)
    first += -int64_t{is_before(sorted[first + length / 2 - 1])} & (length / 2);
  return first + is_before(sorted[first]);
}

}  // namespace

Tensor searchsorted(const Tensor& sorted, const Tensor& values, bool right) {
  constexpr std::string_view op = "searchsorted";
  require_same_dtype(op, sorted, values);
  const bool is_one_row = sorted.dim() == 1;
  if (!is_one_row && (sorted.dim() == 0 || sorted.dim() != values.dim() ||
                      sorted.shape().subrange(0, -1) != values.shape().subrange(0, -1))) {
    fail(op, "the sorted tensor {} needs one axis, or must match the values {} in all but the last",
         sorted.shape(), values.shape());
  }
  const int64_t length = sorted.size(-1), per_row = is_one_row ? values.numel() : values.size(-1);
  const Tensor rows = contiguous(sorted), packed = contiguous(values);
  Tensor result = Tensor::uninitialized(values.shape(), DType::i64);
  auto* out = cpu::output<int64_t>(result);
  with_element_type(values.dtype(), [&]<class T>() {
    const T *first_row = cpu::input<T>(rows), *in = cpu::input<T>(packed);
    parallel_for(values.numel(), grain_for(64), [=](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const T* row = first_row + i / per_row * length;
        out[i] = right ? count_before<true>(in[i], row, length)
                       : count_before<false>(in[i], row, length);
      }
    });
  });
  return result;
}

}  // namespace tapegrad::kernels
