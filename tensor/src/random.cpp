#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/random.hpp>

#include <cmath>
#include <mutex>
#include <numeric>
#include <utility>

#include "cpu/generate.hpp"

namespace tapegrad {
namespace {

constinit std::mutex generator_mutex;
constinit RandomState generator;

void draw_with_replacement(std::span<const double> weights, std::span<int64_t> draws,
                           RandomStream stream) {
  std::vector<double> running(weights.size());
  std::partial_sum(weights.begin(), weights.end(), running.begin());
  for (size_t i = 0; i < draws.size(); ++i) {
    const double point = stream.uniform(i) * running.back();
    draws[i] = std::upper_bound(running.begin(), running.end() - 1, point) - running.begin();
  }
}

// Each index waits an exponential time at the rate of its weight, and the first to finish win.
void draw_without_replacement(std::span<const double> weights, std::span<int64_t> draws,
                              RandomStream stream) {
  std::vector<std::pair<double, int64_t>> finishes;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] > 0) finishes.emplace_back(-std::log1p(-stream.uniform(i)) / weights[i], i);
  }
  if (finishes.size() < draws.size()) {
    fail("multinomial", "cannot draw {} without replacement from {} positive weights", draws.size(),
         finishes.size());
  }
  std::partial_sort(finishes.begin(), finishes.begin() + std::ssize(draws), finishes.end());
  for (size_t i = 0; i < draws.size(); ++i) draws[i] = finishes[i].second;
}

}  // namespace

void manual_seed(uint64_t seed) { set_random_state({.seed = seed}); }

RandomState random_state() {
  const std::lock_guard lock(generator_mutex);
  return generator;
}

void set_random_state(RandomState state) {
  const std::lock_guard lock(generator_mutex);
  generator = state;
}

RandomStream next_random_stream() {
  const std::lock_guard lock(generator_mutex);
  return RandomStream(generator.seed).fork(generator.streams_drawn++);
}

Tensor rand_like(const Tensor& like) { return rand(like.shape(), like.dtype()); }
Tensor randn_like(const Tensor& like) { return randn(like.shape(), like.dtype()); }

Tensor randint(Integer low, Integer high, const Shape& shape, RandomStream stream) {
  if (low >= high) fail("randint", "low {} must be less than high {}", int64_t{low}, int64_t{high});
  const auto first = static_cast<uint64_t>(int64_t{low});
  const uint64_t choices = static_cast<uint64_t>(int64_t{high}) - first;
  return cpu::generate(shape, DType::i64, [=]<class T>(int64_t i) {
    return static_cast<T>(first + stream.below(choices, i));
  });
}

Tensor randint(Integer high, const Shape& shape) { return randint(0, high, shape); }

Tensor randperm(Integer count, RandomStream stream) {
  Tensor result = Tensor::uninitialized({count}, DType::i64);
  auto* order = cpu::output<int64_t>(result);
  for (int64_t i = 0; i < count; ++i) {
    order[i] = i;
    std::swap(order[i], order[stream.below(i + 1, i)]);
  }
  return result;
}

Tensor multinomial(const Tensor& weights, Integer samples, bool replacement, RandomStream stream) {
  require_floating("multinomial", weights);
  if (weights.dim() != 1 && weights.dim() != 2) {
    fail("multinomial", "weights {} must have one axis or two", weights.shape());
  }
  Shape shape = weights.shape();
  const int64_t choices = std::exchange(shape.back(), samples);
  const int64_t rows = weights.dim() == 1 ? 1 : shape[0];
  const std::vector<double> all_weights = weights.to_vector<double>();
  Tensor result = Tensor::uninitialized(shape, DType::i64);
  for (int64_t row = 0; row < rows; ++row) {
    const auto row_weights = std::span(all_weights).subspan(row * choices, choices);
    const double total = std::accumulate(row_weights.begin(), row_weights.end(), 0.0);
    if (!(total > 0 && std::isfinite(total)) || std::ranges::min(row_weights) < 0) {
      fail("multinomial", "the weights of row {} must be finite, not negative, and not all 0", row);
    }
    const auto draw = replacement ? draw_with_replacement : draw_without_replacement;
    draw(row_weights, result.mutable_data<int64_t>().subspan(row * samples, samples),
         stream.fork(row));
  }
  return result;
}

}  // namespace tapegrad
