#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>

#include "cpu/elementwise/generate.hpp"
#include "cpu/elementwise/ramp.hpp"
#include "cpu/index/copy_row.hpp"

namespace tapegrad {

Tensor full(const Shape& shape, Scalar value, std::optional<DType> dtype) {
  Tensor result = Tensor::uninitialized(shape, dtype.value_or(value.dtype()));
  with_element_type(result.dtype(), [&]<class T>() {
    const T element = value.as<T>();
    T* out = cpu::output<T>(result);
    if (result.numel() == 1) {
      *out = element;
      return;
    }
    const cpu::RowCopier repeat = cpu::row_copier(result.dtype(), result.dtype());
    parallel_for(result.numel(), grain_for(1), [&](int64_t begin, int64_t end) {
      repeat({&element, 0}, {out + begin, 1}, 1, end - begin);
    });
  });
  return result;
}

Tensor zeros(const Shape& shape, DType dtype) { return full(shape, 0, dtype); }
Tensor ones(const Shape& shape, DType dtype) { return full(shape, 1, dtype); }
Tensor full_like(const Tensor& like, Scalar value) {
  return full(like.shape(), value, like.dtype());
}
Tensor zeros_like(const Tensor& like) { return full_like(like, 0); }
Tensor ones_like(const Tensor& like) { return full_like(like, 1); }

Tensor arange(Scalar start, Scalar end, Scalar step, std::optional<DType> dtype) {
  const DType natural = promote_types(promote_types(start.dtype(), end.dtype()),
                                      promote_types(step.dtype(), DType::i64));
  const auto count_in = [&]<class Wide>() {
    const auto first = start.as<Wide>();
    const auto stride = step.as<Wide>();
    const long double span = static_cast<long double>(end.as<Wide>()) - first;
    const long double count = is_floating(natural)
                                  ? std::ceil(static_cast<double>(span) / step.as<double>())
                                  : std::ceil(span / stride);
    if (!(span * stride >= 0 && count >= 0 && count < 0x1p62)) {
      fail("arange", "steps of {} do not lead from {} to {}", stride, first, end.as<Wide>());
    }
    return static_cast<int64_t>(count);
  };
  const bool is_real = is_floating(natural);
  Tensor result = Tensor::uninitialized(
      {is_real ? count_in.operator()<double>() : count_in.operator()<int64_t>()},
      dtype.value_or(natural));
  cpu::fill_ramp(result, start, step);
  return result;
}

Tensor arange(Scalar start, Scalar end, DType dtype) { return arange(start, end, 1, dtype); }
Tensor arange(Scalar end, std::optional<DType> dtype) { return arange(0, end, 1, dtype); }

Tensor linspace(double start, double end, Integer steps, DType dtype) {
  const int64_t last = steps - 1;
  const double step = (end - start) / static_cast<double>(std::max<int64_t>(last, 1));
  Tensor result = Tensor::uninitialized({steps}, dtype);
  // Each half counts from its own end, so that both ends are exact.
  const int64_t first_half = (steps + 1) / 2;
  cpu::fill_ramp(result.view({first_half}, {1}), start, step);
  cpu::fill_ramp(result.view({steps - first_half}, {1}, first_half), end, step, first_half - last);
  return result;
}

Tensor eye(Integer size, DType dtype) { return eye(size, size, dtype); }

Tensor eye(Integer rows, Integer columns, DType dtype) {
  Tensor result = zeros({rows, columns}, dtype);
  kernels::fill(result.view({std::min<int64_t>(rows, columns)}, {columns + 1}), 1);
  return result;
}

Literal::Literal(std::initializer_list<Literal> items) {
  for (const Literal& item : items) {
    if (item.shape_ != items.begin()->shape_) {
      fail("tensor", "nested lists must be equally long, but have shapes {} and {}",
           items.begin()->shape_, item.shape_);
    }
    numbers_.insert(numbers_.end(), item.numbers_.begin(), item.numbers_.end());
  }
  if (items.size() != 0) shape_ = items.begin()->shape_;
  shape_.insert(0, std::ssize(items));
}

Tensor tensor(const Literal& literal, std::optional<DType> dtype) {
  DType widest = literal.numbers_.empty() ? DType::f32 : DType::boolean;
  for (const Scalar& number : literal.numbers_) widest = promote_types(widest, number.dtype());
  return cpu::generate(literal.shape_, dtype.value_or(widest),
                       [&]<class T>(int64_t i) { return literal.numbers_[i].as<T>(); });
}

}  // namespace tapegrad
