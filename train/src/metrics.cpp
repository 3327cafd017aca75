#include <tapegrad/autograd/ops/losses.hpp>
#include <tapegrad/autograd/ops/weighted_means.hpp>
#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/reduce.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/train/metrics.hpp>

#include <cmath>

namespace tapegrad {
namespace {

bool has_one_logit(const Tensor& outputs) { return outputs.dim() < 2 || outputs.size(1) == 1; }

/// One for each label, after checking that their shapes fit.
std::vector<double> predicted_classes(const Tensor& outputs, const Tensor& labels,
                                      double threshold) {
  Shape label_shape = outputs.shape();
  if (outputs.dim() >= 2) label_shape.erase(1);
  if (!has_one_logit(outputs)) {
    if (labels.shape() != label_shape || labels.dtype() != DType::i64) {
      fail("accuracy", "outputs [N, C, ...] need i64 labels [N, ...], not {} and {} {}",
           outputs.shape(), to_string(labels.dtype()), labels.shape());
    }
    return kernels::arg_reduce(kernels::Reducer::max, outputs, 1).to_vector<double>();
  }
  if (labels.shape() != label_shape && labels.shape() != outputs.shape()) {
    fail("accuracy", "the logits {} need one label each, not {}", outputs.shape(), labels.shape());
  }
  std::vector<double> classes = outputs.to_vector<double>();
  for (double& logit : classes) {
    if (!std::isnan(logit)) logit = logit > threshold ? 1 : 0;
  }
  return classes;
}

double share_right(const Tensor& outputs, const Tensor& targets, metrics::AccuracyOptions options) {
  const NoGrad no_grad;
  const std::vector<double> predicted = predicted_classes(outputs, targets, options.threshold);
  const std::vector<double> labels = targets.to_vector<double>();
  const auto classes = static_cast<double>(has_one_logit(outputs) ? 2 : outputs.size(1));
  int64_t right = 0, counted = 0;
  for (size_t i = 0; i < labels.size(); ++i) {
    const double label = labels[i];
    if (label == static_cast<double>(options.ignore_index)) continue;
    if (!(label >= 0 && label < classes && label == std::floor(label))) {
      fail("accuracy",
           "label {} is not one of {} classes. To leave it out, give it as ignore_index", label,
           classes);
    }
    ++counted;
    if (predicted[i] == label) ++right;
  }
  return divide_by_weight(full({}, right, DType::f64), full({}, counted, DType::f64))
      .item<double>();
}

std::string format_score(double value) {
  const bool plain = value == 0 || (std::abs(value) >= 1e-3 && std::abs(value) < 1e5);
  return plain ? fmt::format("{:.4f}", value) : fmt::format("{:.2e}", value);
}

}  // namespace

Metric metrics::accuracy(AccuracyOptions options) {
  const auto measure = [options](const Tensor& outputs, const Tensor& targets) {
    return share_right(outputs, targets, options);
  };
  return {.name = "accuracy", .measure = measure, .higher_is_better = true};
}

Metric metrics::mean_absolute_error() {
  return {.name = "mae", .measure = [](const Tensor& outputs, const Tensor& targets) {
            return l1_loss(outputs, targets).item<double>();
          }};
}

double Scores::operator[](std::string_view name) const {
  if (name == "loss") return loss;
  for (const auto& [metric, value] : metrics) {
    if (metric == name) return value;
  }
  fail("Scores", "\"{}\" was not measured; there is {}", name,
       samples == 0 ? "no sample" : to_string(*this));
}

std::string to_string(const Scores& scores) {
  std::string text = "loss " + format_score(scores.loss);
  for (const auto& [name, value] : scores.metrics) {
    text += fmt::format("  {} {}", name, format_score(value));
  }
  return text;
}

}  // namespace tapegrad
