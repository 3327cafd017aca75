#include <tapegrad/autograd/ops/activations.hpp>
#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/losses.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/softmax.hpp>

namespace tapegrad {
namespace {

// The kernel's slopes, softmax(logits) - one_hot(labels), as a function of the logits.
Tensor differentiable_slopes(const Tensor& slopes, const Tensor& logits, const Tensor& labels,
                             int64_t ignored) {
  return record("cross_entropy_backward", slopes, wrt(logits, [=](const Tensor& g) {
                  const Tensor p = softmax(logits, 1);
                  return where(unsqueeze(labels, 1) == ignored, 0, p * (g - sum(g * p, 1, true)));
                }));
}

}  // namespace

Tensor cross_entropy(const Tensor& logits, const Tensor& labels,
                     const CrossEntropyOptions& options) {
  const int64_t ignored = options.ignore_index;
  kernels::CrossEntropy rows = kernels::cross_entropy(logits, labels, ignored);
  Tensor losses =
      record("cross_entropy", std::move(rows.losses),
             wrt(logits, [slopes = rows.slopes, logits, labels, ignored](const Tensor& g) {
               return differentiable_slopes(slopes, logits, labels, ignored) * unsqueeze(g, 1);
             }));
  if (options.reduction == Reduction::none) return losses;
  return options.reduction == Reduction::sum ? sum(losses) : sum(losses) / rows.rows_counted;
}

}  // namespace tapegrad
