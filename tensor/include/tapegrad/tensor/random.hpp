#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <optional>

namespace tapegrad {

/// Random numbers addressed by position, so that any thread can compute any of them.
class RandomStream {
 public:
  constexpr explicit RandomStream(uint64_t seed) : key_(mix(seed)) {}

  /// SplitMix64's output number `index`.
  constexpr uint64_t bits(uint64_t index) const { return mix(key_ + (index + 1) * golden_ratio); }
  /// In [0, 1).
  constexpr double uniform(uint64_t index) const {
    return static_cast<double>(static_cast<int64_t>(bits(index) >> 11)) * 0x1p-53;
  }
  /// In [0, bound).
  constexpr uint64_t below(uint64_t bound, uint64_t index) const {
    __extension__ using Wide = unsigned __int128;
    return static_cast<uint64_t>((Wide{bits(index)} * bound) >> 64);
  }
  /// An independent stream, such as one for each epoch or sample.
  constexpr RandomStream fork(uint64_t index) const { return RandomStream(~bits(index)); }

 private:
  static constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  static constexpr uint64_t mix(uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  uint64_t key_;
};

/// All that the global generator knows. It starts as `manual_seed(0)` leaves it.
struct RandomState {
  uint64_t seed = 0;
  uint64_t streams_drawn = 0;
  bool operator==(const RandomState&) const = default;
};

void manual_seed(uint64_t seed);
RandomState random_state();
void set_random_state(RandomState state);
/// A fresh stream from the global generator.
RandomStream next_random_stream();

namespace detail {
/// Takes the place of the global generator on one thread, through `context.random`.
class RandomSource {
 public:
  virtual RandomStream next() = 0;

 protected:
  ~RandomSource() = default;
};
}  // namespace detail

// Without a `stream`, these take the next of the global generator. In data-parallel training, a
// tensor with a row for each sample of the shard then gets those rows of the whole batch's draw.

/// Uniform in [0, 1).
Tensor rand(const Shape& shape, DType dtype = DType::f32, std::optional<RandomStream> stream = {});
/// Normal, with mean 0 and variance 1.
Tensor randn(const Shape& shape, DType dtype = DType::f32, std::optional<RandomStream> stream = {});
Tensor rand_like(const Tensor& like);
Tensor randn_like(const Tensor& like);
/// i64, uniform in [low, high).
Tensor randint(Integer low, Integer high, const Shape& shape,
               std::optional<RandomStream> stream = {});
Tensor randint(Integer high, const Shape& shape);
/// 0 to count - 1 in random order, as i64.
Tensor randperm(Integer count, RandomStream stream = next_random_stream());
/// Indices drawn from each row of non-negative `weights`, which has one axis or two.
Tensor multinomial(const Tensor& weights, Integer samples, bool replacement = false,
                   std::optional<RandomStream> stream = {});

namespace kernels {
/// 0 with probability `p`, else 1 / (1 - p), laid out in row-major order.
Tensor dropout_mask(const Shape& shape, DType dtype, double p, RandomStream stream);
}  // namespace kernels

}  // namespace tapegrad
