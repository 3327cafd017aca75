#pragma once

#include <array>
#include <random>
#include <string>

#include "library.hpp"

namespace bench {

/// Tensors for ops to work on. Their sizes and values come from a seed, alike in each library.
class Inputs {
  std::mt19937_64 random_;
  int level_;

  /// Between the least for this level and half as much again.
  int64_t size(std::array<int64_t, 3> least) {
    return least.at(level_) + below(least.at(level_) / 2 + 2);
  }
  int64_t below(int64_t bound) { return static_cast<int64_t>(random_() % bound); }

  template <class T, class Draw>
  Tensor draw(const std::vector<int64_t>& shape, const Draw& one) {
    int64_t count = 1;
    for (const int64_t size : shape) count *= size;
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<T>(one());
    return make_tensor(values, shape);
  }
  Tensor indices(const std::vector<int64_t>& shape, int64_t bound) {
    return draw<int64_t>(shape, [&] { return below(bound); });
  }
  Tensor tracked(const Tensor& x) { return all.emplace_back(trainable(x)); }
  Tensor real(const std::vector<int64_t>& shape) { return tracked(constant(shape)); }

  template <class T>
  Tensor positive_definite(const std::vector<int64_t>& shape) {
    const Tensor root = constant<T>(shape);
    return matmul(root, transpose(root, -1, -2)) / shape.back() + lib::eye(shape.back());
  }
  DecoderLayer with_drawn_weights(DecoderLayer layer) {
    const Inference unrecorded;
    for (const auto& [name, weight] : weights_by_name(layer)) {
      overwrite(weight, constant({weight.numel()}, -0.2, 0.2));
      all.push_back(weight);
    }
    return layer;
  }

 public:
  Inputs(int level, uint64_t seed) : random_(seed), level_(level) {}

  template <class T = float>
  Tensor constant(const std::vector<int64_t>& shape, double low = -2, double high = 2) {
    return draw<T>(
        shape, [&] { return low + (high - low) * static_cast<double>(random_() >> 11) * 0x1p-53; });
  }

  std::vector<Tensor> all;  ///< those that get gradients

  int64_t rows = size({3, 160, 1200}), columns = size({3, 160, 1200});
  Tensor x = real({rows, columns}), y = real({rows, columns});
  Tensor positive = tracked(constant({rows, columns}, 0.1, 1));
  Tensor target = constant({rows, columns}, 0.1, 1);
  Tensor turned = tracked(transpose(constant({columns, rows}), 0, 1));
  Tensor row = real({columns}), bias = real({columns}), column = real({rows, 1});
  Tensor x64 = tracked(constant<double>({rows, columns}));
  Tensor y64 = tracked(constant<double>({rows, columns}));
  Tensor mask = constant({rows, columns}) > 0, other_mask = constant({rows, columns}) > 0;
  Tensor picks = indices({rows, columns}, columns);
  Tensor labels = indices({rows}, columns), some_rows = indices({rows}, rows);
  Tensor some_columns = indices({columns}, columns);

  int64_t inner = size({3, 60, 400});
  Tensor weight = real({inner, columns}), right = real({columns, inner}),
         weight_bias = real({inner});
  Tensor right64 = tracked(constant<double>({columns, inner}));

  int64_t batch = size({2, 6, 24}), channels = 2 * size({1, 6, 20}), side = size({4, 12, 24});
  int64_t filters = 2 * size({1, 6, 20});
  Tensor images = real({batch, channels, side, side}), signals = real({batch, channels, side*side});
  Tensor kernel = real({filters, channels, 3, 3}), kernel_bias = real({filters});
  Tensor depthwise = real({channels, 1, 3, 3}), pointwise = real({filters, channels, 1, 1});
  Tensor spreading = real({channels, filters, 4, 4}), kernel1d = real({filters, channels, 5});
  Tensor scale = real({channels}), shift = real({channels});
  Tensor running_mean = constant({channels}), running_var = constant({channels}, 0.5, 1);

  int64_t length = size({3, 24, 128}), width = size({3, 16, 48});
  Tensor query = real({batch, 4, length, width}), key = real({batch, 4, length, width});
  Tensor value = real({batch, 4, length, width});

  Tensor steps = real({length, batch, width}), state = constant({1, batch, 2 * width});
  std::vector<Tensor> recurrent_weights(int64_t gates) {
    return {tracked(constant({gates * 2 * width, width}, -0.2, 0.2)),
            tracked(constant({gates * 2 * width, 2 * width}, -0.2, 0.2))};
  }
  std::vector<Tensor> lstm = recurrent_weights(4), gru = recurrent_weights(3);
  std::vector<Tensor> rnn = recurrent_weights(1);

  Tensor fraction = tracked(constant({rows, columns}, 0.05, 0.95));
  Tensor near_one = tracked(constant({rows, columns}, 0.95, 1.05));
  Tensor shuffles = argsort(constant<double>({rows, columns})), counts = indices({rows}, 3) + 1;
  Tensor boundaries = lib::linspace(0, 1, columns);
  Tensor vectors = real({rows * inner, 3}), other_vectors = real({rows * inner, 3});

  Tensor definite = tracked(positive_definite<float>({inner, inner}));
  Tensor definite64 = tracked(positive_definite<double>({inner, inner}));
  Tensor small_matrices = tracked(positive_definite<float>({rows, 8, 8}));
  Tensor edges = indices({2, 8 * rows}, rows);
  SparseMatrix graph = make_sparse(edges, constant({8 * rows}), {rows, rows});

  Tensor transcripts = indices({batch, length / 2}, width - 1) + 1;
  Tensor step_counts = indices({batch}, 1) + length,
         transcript_lengths = indices({batch}, length / 2) + 1;
  Tensor shared_key = real({batch, 2, length, width}),
         shared_value = real({batch, 2, length, width});
  Tensor heads = real({batch, 4, length, 2 * width}), positions = lib::arange(length);

  Tensor tokens = real({length, batch, 4 * width}), memory = real({length, batch, 4 * width});
  mutable DecoderLayer decoder = with_drawn_weights(make_decoder_layer(4 * width, 4));
};

}  // namespace bench
