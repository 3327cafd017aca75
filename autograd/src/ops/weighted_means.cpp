#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/losses.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/ops/weighted_means.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/autograd/shard.hpp>
#include <tapegrad/tensor/context.hpp>
#include <tapegrad/tensor/print.hpp>

#include "ops/mean_collection.hpp"

namespace tapegrad {

using detail::context;

std::vector<WeightedMean> collect_weighted_means(const std::function<void()>& body,
                                                 std::span<const double> replacements) {
  detail::MeanCollection found{replacements};
  const detail::ScopedValue collecting(context.means, &found);
  body();
  // A backward pass inside `body` was not that of its loss.
  for (const WeightedMean& mean : found.means) {
    if (mean.derivative) *mean.derivative = 0;
  }
  return std::move(found.means);
}

bool is_collecting_weighted_means() { return context.means != nullptr; }

Tensor report_weighted_mean(Tensor value, double total, double weight) {
  detail::MeanCollection* const collection = context.means;
  if (collection == nullptr) return value;
  if (const size_t place = collection->means.size(); place < collection->replacements.size()) {
    value = value + (collection->replacements[place] - value.item<double>());
  }
  std::shared_ptr<double> derivative;
  if (is_recording()) {
    derivative = std::make_shared<double>(0);
    value = record("weighted_mean", detach(value), wrt(value, [derivative](const Tensor& g) {
                     *derivative = detach(g).item<double>();
                     return g;
                   }));
  }
  collection->means.push_back({value, total, weight, std::move(derivative)});
  return value;
}

Tensor divide_by_weight(const Tensor& total, Tensor weight) {
  if (const BatchShard* shard = current_shard(); shard != nullptr && is_recording()) {
    weight = sum_over_shards(weight, *shard) *
             (static_cast<double>(shard->samples) / static_cast<double>(shard->whole));
  }
  if (context.means == nullptr) return total / weight;
  const auto divisor = weight.item<double>();
  if (divisor == 0) return report_weighted_mean(total * 0, total.item<double>(), 0);
  const Tensor mean = total / weight;
  return report_weighted_mean(mean, mean.item<double>() * divisor, divisor);
}

Tensor weighted_mean(const Tensor& terms, const Tensor& weights) {
  require_floating("weighted_mean", terms);
  if (!broadcasts_to(weights.shape(), terms.shape())) {
    fail("weighted_mean", "weights {} do not broadcast to the terms {}", weights.shape(),
         terms.shape());
  }
  const Tensor each = expand(to(weights, terms.dtype()), terms.shape());
  return divide_by_weight(sum(terms * each), sum(each));
}

}  // namespace tapegrad
