#include <tapegrad/autograd/ops/losses.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/reduce.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/train/metrics.hpp>

#include <cmath>
#include <numeric>

namespace tapegrad {
namespace {

double share_right(const Tensor& outputs, const Tensor& labels) {
  Shape label_shape = outputs.shape();
  if (outputs.dim() >= 2) label_shape.erase(1);
  if (outputs.dim() < 2 || labels.shape() != label_shape || labels.dtype() != DType::i64) {
    fail("accuracy", "outputs [N, C, ...] need i64 labels [N, ...], not {} and {} {}",
         outputs.shape(), to_string(labels.dtype()), labels.shape());
  }
  const Tensor highest = kernels::arg_reduce(kernels::Reducer::max, outputs, 1);
  const Tensor packed_labels = kernels::contiguous(labels);
  const auto guesses = highest.data<int64_t>();
  const int64_t right =
      std::inner_product(guesses.begin(), guesses.end(), packed_labels.data<int64_t>().begin(),
                         int64_t{0}, std::plus(), std::equal_to());
  return static_cast<double>(right) / static_cast<double>(guesses.size());
}

std::string format_score(double value) {
  const bool plain = value == 0 || (std::abs(value) >= 1e-3 && std::abs(value) < 1e5);
  return plain ? fmt::format("{:.4f}", value) : fmt::format("{:.2e}", value);
}

}  // namespace

Metric metrics::accuracy() {
  return {.name = "accuracy", .measure = share_right, .higher_is_better = true};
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
