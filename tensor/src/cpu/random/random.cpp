#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>
#include <tapegrad/tensor/kernels/sequence.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/random.hpp>

#include <cmath>
#include <mutex>
#include <numeric>
#include <utility>

#include "cpu/elementwise/generate.hpp"
#include "cpu/random/draw_source.hpp"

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

// Draws an exponential variate for each index, at the rate of its weight, and takes the smallest.
Tensor draw_without_replacement(const Tensor& weights, int64_t samples,
                                std::optional<RandomStream> stream) {
  using namespace kernels;
  const Tensor negated_waits = map(Unary::log, rand(weights.shape(), DType::f64, stream));
  return argsort(map(Binary::div, weights, negated_waits), -1, samples, false);
}

void check_weights(std::span<const double> weights, int64_t row, int64_t positive_needed) {
  int64_t positive = 0;
  for (const double weight : weights) {
    if (!(weight >= 0 && weight < HUGE_VAL))
      fail("multinomial", "the weights of row {} must be finite and not negative, but one is {}",
           row, weight);
    positive += weight > 0 ? 1 : 0;
  }
  if (positive == 0) fail("multinomial", "the weights of row {} are all 0", row);
  if (positive < positive_needed) {
    fail("multinomial", "cannot draw {} without replacement from {} positive weights",
         positive_needed, positive);
  }
}

}  // namespace

void manual_seed(uint64_t seed) { set_random_state({.seed = seed}); }

RandomState random_state() {
  const std::lock_guard lock(generator_mutex);
  return generator;
}

void set_random_state(RandomState state) {
  if (detail::context.recomputing_since != 0) return;  // the first run has done so
  const std::lock_guard lock(generator_mutex);
  generator = state;
}

RandomStream next_random_stream() {
  if (detail::context.random != nullptr) return detail::context.random->next();
  const std::lock_guard lock(generator_mutex);
  return RandomStream(generator.seed).fork(generator.streams_drawn++);
}

Tensor rand_like(const Tensor& like) { return rand(like.shape(), like.dtype()); }
Tensor randn_like(const Tensor& like) { return randn(like.shape(), like.dtype()); }

Tensor randint(Integer low, Integer high, const Shape& shape, std::optional<RandomStream> stream) {
  if (low >= high) fail("randint", "low {} must be less than high {}", int64_t{low}, int64_t{high});
  const auto first = static_cast<uint64_t>(int64_t{low});
  const uint64_t choices = static_cast<uint64_t>(int64_t{high}) - first;
  const cpu::DrawSource source(shape, stream);
  return cpu::generate(shape, DType::i64, [=]<class T>(int64_t i) {
    return static_cast<T>(first + source.stream.below(choices, source.first_element + i));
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

Tensor multinomial(const Tensor& weights, Integer samples, bool replacement,
                   std::optional<RandomStream> stream) {
  require_floating("multinomial", weights);
  if (weights.dim() != 1 && weights.dim() != 2) {
    fail("multinomial", "weights {} must have one axis or two", weights.shape());
  }
  Shape shape = weights.shape();
  const int64_t choices = std::exchange(shape.back(), samples);
  const int64_t rows = weights.dim() == 1 ? 1 : shape[0];
  const Tensor wide = kernels::contiguous(kernels::cast(weights, DType::f64));
  const auto weights_of = [&](int64_t row) {
    return wide.data<double>().subspan(row * choices, choices);
  };
  Tensor result = Tensor::uninitialized(shape, DType::i64);
  for (int64_t row = 0; row < rows; ++row)
    check_weights(weights_of(row), row, replacement ? 0 : int64_t{samples});
  if (weights.dim() == 1 && !stream) stream = next_random_stream();  // its axis is not of samples
  if (!replacement) return draw_without_replacement(wide, samples, stream);
  const cpu::DrawSource source(shape, stream);
  for (int64_t row = 0; row < rows; ++row) {
    draw_with_replacement(weights_of(row),
                          result.mutable_data<int64_t>().subspan(row * samples, samples),
                          source.stream.fork(source.first_row + row));
  }
  return result;
}

}  // namespace tapegrad
