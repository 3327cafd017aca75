#pragma once

#include "job.hpp"
#include "op_inputs.hpp"

// The parts of jobs that read the same in both libraries.
namespace bench {

/// A thousand one-element ops.
inline Tensor chain(const Tensor& w) {
  Tensor y = w;
  for (int i = 0; i < 500; ++i) y = y * w + w;
  return y;
}

/// The operands of "matmul ROWS DEPTH COLUMNS nn|nt|tn", where t marks a transposed one.
struct MatrixProduct {
  explicit MatrixProduct(const Words& words) {
    Inputs source(0, 0);
    const auto matrix = [&](int position) {
      const int64_t rows = std::stoll(words.at(1 + position)),
                    columns = std::stoll(words.at(2 + position));
      if (words.at(4).at(position) == 'n') return source.constant({rows, columns});
      return transpose(source.constant({columns, rows}), 0, 1);
    };
    a = matrix(0);
    b = matrix(1);
  }
  Tensor a, b;
};

}  // namespace bench
