#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/softmax.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/threads.hpp>

#include "cpu/simd/access.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/norm/softmax.cpp"
#include <hwy/foreach_target.h>

#include "cpu/reduce/reduce-inl.hpp"
#include "cpu/simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

// exp(row - largest) is at most 1, so nothing overflows.
template <class T>
struct Exponentials {
  T largest, total;
};

template <class T>
Exponentials<T> exponentiate(const T* row, T* out, int64_t length) {
  const T largest = fold_row<MaxOfNumbers>(row, length);
  const T total = fold<Sum, T>(length, [&](auto at) {
    const Vec<T> exponential = exp(at.load(row) - largest);
    at.store(exponential, out);
    return exponential;
  });
  return {largest, total};
}

template <class T>
Exponentials<T> softmax_row(const T* row, T* out, int64_t length, T factor = 1) {
  const Exponentials<T> sums = exponentiate(row, out, length);
  const T scale = factor / sums.total;
  for_each_vector<T>(length, [&](auto at) { at.store(at.load(out) * scale, out); });
  return sums;
}

// A result like packed `x`, each row of which `body(row number, in, out, length)` fills.
template <class T, class Body>
Tensor map_each_row(const Tensor& x, const Body& body) {
  Tensor result = Tensor::uninitialized(x.shape(), x.dtype());
  if (x.numel() == 0) return result;
  const int64_t length = x.dim() == 0 ? 1 : x.shape().back();
  const T* in = input<T>(x);
  T* out = output<T>(result);
  parallel_for(x.numel() / length, grain_for(6 * length + 100), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row)
      body(row, in + row * length, out + row * length, length);
  });
  return result;
}

Tensor softmax_rows(const Tensor& x) {
  return with_floating_type(x.dtype(), [&]<class T>() {
    return map_each_row<T>(
        x, [](int64_t, const T* in, T* out, int64_t length) { softmax_row(in, out, length); });
  });
}

Tensor log_softmax_rows(const Tensor& x) {
  return with_floating_type(x.dtype(), [&]<class T>() {
    return map_each_row<T>(x, [](int64_t, const T* in, T* out, int64_t length) {
      const Exponentials<T> sums = exponentiate(in, out, length);
      const T log_total = std::log(sums.total);
      for_each_vector<T>(length,
                         [&](auto at) { at.store(at.load(in) - sums.largest - log_total, out); });
    });
  });
}

Tensor softmax_backward_rows(const Tensor& gradient, const Tensor& softmax) {
  return with_floating_type(softmax.dtype(), [&]<class T>() {
    const T* gradients = input<T>(gradient);
    return map_each_row<T>(softmax, [gradients](int64_t row, const T* y, T* out, int64_t length) {
      const T* g = gradients + row * length;
      const T dot = fold<Sum, T>(length, [&](auto at) { return at.load(g) * at.load(y); });
      for_each_vector<T>(length, [&](auto at) { at.store(at.load(y) * (at.load(g) - dot), out); });
    });
  });
}

Tensor log_softmax_backward_rows(const Tensor& gradient, const Tensor& log_softmax) {
  return with_floating_type(log_softmax.dtype(), [&]<class T>() {
    const T* gradients = input<T>(gradient);
    return map_each_row<T>(
        log_softmax, [gradients](int64_t row, const T* y, T* out, int64_t length) {
          const T* g = gradients + row * length;
          const T total = fold_row<Sum>(g, length);
          for_each_vector<T>(length,
                             [&](auto at) { at.store(at.load(g) - exp(at.load(y)) * total, out); });
        });
  });
}

// Fills `losses`, and returns the gradients.
Tensor cross_entropy_rows(const Tensor& logits, const int64_t* labels, int64_t ignored,
                          double factor, const Tensor& losses) {
  return with_floating_type(logits.dtype(), [&]<class T>() {
    T* loss = output<T>(losses);
    const T scale = static_cast<T>(factor);
    return map_each_row<T>(logits, [=](int64_t row, const T* in, T* gradients, int64_t length) {
      const int64_t label = labels[row];
      if (label == ignored) {
        loss[row] = 0;
        std::fill_n(gradients, length, T{0});
        return;
      }
      const Exponentials<T> sums = softmax_row(in, gradients, length, scale);
      loss[row] = scale * (std::log(sums.total) - (in[label] - sums.largest));
      gradients[label] -= scale;
    });
  });
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {
HWY_EXPORT(softmax_rows);
HWY_EXPORT(log_softmax_rows);
HWY_EXPORT(softmax_backward_rows);
HWY_EXPORT(log_softmax_backward_rows);
HWY_EXPORT(cross_entropy_rows);
}  // namespace tapegrad::cpu

namespace tapegrad::kernels {

using namespace cpu;

namespace {
void require_gradient_of(std::string_view op, const Tensor& g, const Tensor& y) {
  require_floating(op, y);
  require_same_dtype(op, g, y);
  if (g.shape() != y.shape()) fail(op, "gradient {} does not match {}", g.shape(), y.shape());
}
}  // namespace

Tensor softmax(const Tensor& x) {
  require_floating("softmax", x);
  return HWY_DYNAMIC_DISPATCH(softmax_rows)(contiguous(x));
}

Tensor log_softmax(const Tensor& x) {
  require_floating("log_softmax", x);
  return HWY_DYNAMIC_DISPATCH(log_softmax_rows)(contiguous(x));
}

Tensor softmax_backward(const Tensor& g, const Tensor& y) {
  require_gradient_of("softmax", g, y);
  return HWY_DYNAMIC_DISPATCH(softmax_backward_rows)(contiguous(g), contiguous(y));
}

Tensor log_softmax_backward(const Tensor& g, const Tensor& y) {
  require_gradient_of("log_softmax", g, y);
  return HWY_DYNAMIC_DISPATCH(log_softmax_backward_rows)(contiguous(g), contiguous(y));
}

int64_t count_labels(std::string_view op, const Tensor& labels, int64_t classes, int64_t ignored) {
  if (labels.dtype() != DType::i64) {
    fail(op, "labels must be i64, not {}; convert them with to(labels, DType::i64)",
         labels.dtype());
  }
  const Tensor packed = contiguous(labels);
  int64_t count = 0;
  for (const int64_t label : packed.data<int64_t>()) {
    if (label == ignored) continue;
    if (label < 0 || label >= classes)
      fail(op, "label {} is out of range for {} classes", label, classes);
    ++count;
  }
  return count;
}

CrossEntropy cross_entropy(const Tensor& logits, const Tensor& labels, int64_t ignored,
                           bool averaged) {
  constexpr std::string_view op = "cross_entropy";
  require_floating(op, logits);
  if (logits.dim() != 2 || labels.dim() != 1 || labels.numel() != logits.shape()[0] ||
      logits.shape()[1] == 0) {
    fail(op, "logits {} and labels {} must be [N, classes] and [N]", logits.shape(),
         labels.shape());
  }
  const Tensor packed_labels = contiguous(labels);
  const int64_t counted = count_labels(op, packed_labels, logits.shape()[1], ignored);
  CrossEntropy result;
  if (averaged) result.scale = 1 / static_cast<double>(counted);
  result.losses = Tensor::uninitialized(labels.shape(), logits.dtype());
  result.gradients = HWY_DYNAMIC_DISPATCH(cross_entropy_rows)(
      contiguous(logits), input<int64_t>(packed_labels), ignored, result.scale, result.losses);
  return result;
}

}  // namespace tapegrad::kernels
#endif
