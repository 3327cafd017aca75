#include <tapegrad/autograd/ops/activations.hpp>
#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/indexing.hpp>
#include <tapegrad/autograd/ops/losses.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/ops/weighted_means.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/autograd/shard.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/reduce.hpp>
#include <tapegrad/tensor/kernels/softmax.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>

#include "ops/combine_terms.hpp"
#include "ops/fused.hpp"
#include "ops/pointwise.hpp"

// The losses that score one distribution over classes for each sample.
namespace tapegrad {
namespace {

// Scores [C], [N, C] or [N, C, ...], seen as a matrix with one row for each sample.
class Samples {
 public:
  Samples(std::string_view op, const Tensor& scores)
      : op_(op), scores_(scores.shape()), shape_(scores_) {
    require_floating(op, scores);
    const int class_axis = scores.dim() > 1 ? 1 : 0;
    if (scores.dim() == 0 || scores_[class_axis] == 0) {
      fail(op, "input {} must be [classes], [N, classes] or [N, classes, ...]", scores_);
    }
    classes_ = scores_[class_axis];
    shape_.erase(class_axis);
  }

  int64_t classes() const { return classes_; }

  Tensor as_rows(const Tensor& x) const {
    if (x.shape() != scores_) {
      fail(op_, "probabilities {} must have the shape of the input {}; labels must be i64",
           x.shape(), scores_);
    }
    if (x.dim() == 2) return x;
    Axes order = Axes::all(x.dim());
    std::rotate(order.begin() + 1, order.begin() + std::min(x.dim(), 2), order.end());
    return reshape(permute(x, order), {shape_.numel(), classes_});
  }

  Tensor as_list(const Tensor& labels) const {
    if (labels.shape() != shape_) {
      const bool classes_last = labels.shape() == scores_.subrange(0, scores_.size() - 1);
      fail(op_, "labels {} do not match the input {}, which needs {}{}", labels.shape(), scores_,
           shape_,
           classes_last ? "; the classes must be axis 1, so if they are last, pass "
                          "flatten(input, 0, -2) and flatten(labels)"
                        : "");
    }
    return labels.dim() == 1 ? labels : flatten(labels);
  }

  // Undefined if all classes count alike.
  Tensor class_weights(const Tensor& weight, DType dtype) const {
    if (!weight.defined()) return {};
    if (weight.shape() != Shape{classes_}) {
      fail(op_, "weight {} needs one entry for each of {} classes", weight.shape(), classes_);
    }
    return to(weight, dtype);
  }

  // `terms` has one entry for each row.
  Tensor combine(const Tensor& terms, Reduction reduction) const {
    return combine_terms(terms.shape() == shape_ ? terms : reshape(terms, shape_), reduction);
  }

 private:
  std::string_view op_;
  Shape scores_, shape_;
  int64_t classes_;
};

// One op, whose kernel also finds the gradient. It gives the mean, the sum or else every row's
// loss.
Tensor fused_cross_entropy(const Tensor& logits, const Tensor& labels, int64_t ignored,
                           Reduction reduction) {
  const kernels::CrossEntropy rows =
      kernels::cross_entropy(logits, labels, ignored, reduction == Reduction::mean);
  Tensor loss = rows.losses;
  if (reduction == Reduction::mean || reduction == Reduction::sum) {
    const auto total = kernels::reduce(kernels::Reducer::sum, loss, 0).item<double>();
    const bool is_mean_of_none = std::isinf(rows.scale);
    loss = full({}, is_mean_of_none ? NAN : total, logits.dtype());
  }
  const auto kernel = [gradients = rows.gradients](const Backward& backward) {
    const Tensor& g = backward.gradient;
    if (g.dim() != 0) return std::vector<Tensor>{times(unsqueeze(g, 1), gradients), {}};
    return std::vector<Tensor>{g.item<double>() == 1 ? gradients : times(g, gradients), {}};
  };
  const auto definition = [ignored, scale = rows.scale,
                           is_total = loss.dim() == 0](const std::vector<Tensor>& in) {
    const Tensor is_ignored = in[1] == ignored, classes = unsqueeze(where(is_ignored, 0, in[1]), 1);
    const Tensor terms =
        where(is_ignored, 0, -scale * flatten(gather(log_softmax(in[0], 1), 1, classes)));
    return is_total ? sum(terms) : terms;
  };
  return record_fused(
      {"cross_entropy", {{"ignore_index", ignored}, {"mean", reduction == Reduction::mean}}},
      std::move(loss), {logits, labels}, kernel, definition);
}

Tensor label_loss(std::string_view op, const Samples& samples, const Tensor& log_probabilities,
                  const Tensor& labels, const CrossEntropyOptions& options) {
  const int64_t counted =
      kernels::count_labels(op, labels, samples.classes(), options.ignore_index);
  const auto zero_if_ignored = [&](const Tensor& x) {
    return counted == labels.numel() ? x : where(labels == options.ignore_index, 0, x);
  };
  const Tensor classes = zero_if_ignored(labels);
  const Tensor weight = samples.class_weights(options.weight, log_probabilities.dtype());
  const Tensor label_weights = weight.defined() ? index_select(weight, 0, classes) : Tensor();

  Tensor terms = flatten(gather(log_probabilities, 1, unsqueeze(classes, 1)));
  if (weight.defined()) terms *= label_weights;
  if (const double smoothing = options.label_smoothing; smoothing != 0) {
    const Tensor spread =
        mean(weight.defined() ? log_probabilities * weight : log_probabilities, 1);
    terms = (1 - smoothing) * terms + smoothing * spread;
  }
  terms = zero_if_ignored(-terms);
  if (options.reduction != Reduction::mean) return samples.combine(terms, options.reduction);
  return divide_by_weight(sum(terms), weight.defined() ? sum(zero_if_ignored(label_weights))
                                                       : full({}, counted, terms.dtype()));
}

// The fused mean, where it is to be combined with those of other batches or shards.
Tensor partial_mean(const Tensor& logits, const Tensor& labels, int64_t ignored) {
  const auto counted =
      static_cast<double>(kernels::count_labels("cross_entropy", labels, logits.size(1), ignored));
  if (current_shard() != nullptr || counted == 0) {
    return divide_by_weight(fused_cross_entropy(logits, labels, ignored, Reduction::sum),
                            full({}, counted, logits.dtype()));
  }
  const Tensor loss = fused_cross_entropy(logits, labels, ignored, Reduction::mean);
  return report_weighted_mean(loss, loss.item<double>() * counted, counted);
}

Tensor probability_loss(const Samples& samples, const Tensor& log_probabilities, Tensor targets,
                        const CrossEntropyOptions& options) {
  if (const double smoothing = options.label_smoothing; smoothing != 0) {
    targets = (1 - smoothing) * targets + smoothing / static_cast<double>(samples.classes());
  }
  const Tensor weight = samples.class_weights(options.weight, log_probabilities.dtype());
  if (weight.defined()) targets = targets * weight;
  const Tensor terms = -sum(log_probabilities * targets, 1);
  return samples.combine(terms, options.reduction);
}

}  // namespace

Tensor cross_entropy(const Tensor& logits, const Tensor& targets,
                     const CrossEntropyOptions& options) {
  constexpr std::string_view op = "cross_entropy";
  if (!(options.label_smoothing >= 0 && options.label_smoothing <= 1)) {
    fail(op, "label_smoothing must be between 0 and 1, not {}", options.label_smoothing);
  }
  const Samples samples(op, logits);
  const Tensor rows = samples.as_rows(logits);
  if (is_floating(targets.dtype())) {
    return probability_loss(samples, log_softmax(rows, 1), samples.as_rows(targets), options);
  }
  const Tensor labels = samples.as_list(targets);
  if (options.weight.defined() || options.label_smoothing != 0) {
    return label_loss(op, samples, log_softmax(rows, 1), labels, options);
  }
  if (options.reduction == Reduction::mean &&
      (current_shard() != nullptr || is_collecting_weighted_means())) {
    return partial_mean(rows, labels, options.ignore_index);
  }
  Tensor loss = fused_cross_entropy(rows, labels, options.ignore_index, options.reduction);
  return loss.dim() == 0 ? loss : samples.combine(loss, options.reduction);
}

Tensor nll_loss(const Tensor& log_probabilities, const Tensor& labels,
                const NllLossOptions& options) {
  const Samples samples("nll_loss", log_probabilities);
  return label_loss("nll_loss", samples, samples.as_rows(log_probabilities),
                    samples.as_list(labels),
                    {options.weight, options.ignore_index, options.reduction});
}

}  // namespace tapegrad
