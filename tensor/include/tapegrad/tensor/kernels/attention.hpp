#pragma once

#include <tapegrad/tensor/random.hpp>
#include <tapegrad/tensor/tensor.hpp>

// dropout(softmax(scale · query · keyᵀ + mask)) · value, in f32 or f64. The weights exist only for
// a few queries at a time, and the backward pass computes them again. Shapes are unchecked.
namespace tapegrad::kernels {

struct Attention {
  /// [..., L, E], [..., S, E] and [..., S, V], with the same leading axes.
  Tensor query, key, value;
  Tensor mask;  ///< added to the scores [..., L, S], to which it broadcasts; or undefined
  bool is_causal;
  double scale;
  double dropout;
  RandomStream stream;
  int64_t first_head = 0;  ///< for dropout, where these lie among the heads of a larger batch
};

/// An uninitialised tensor like `x`, but with `width` columns. Its rows are packed and its other
/// axes lie in memory as those of `x` do, so heads that were split by a view can be merged by one.
Tensor uninitialized_rows_like(const Tensor& x, int64_t width);

/// [..., L, V], laid out like the query. A query that may see no key gives zeros.
Tensor attention(const Attention& attention);

/// Fresh tensors with packed rows, or views of such, for `attention_backward` to fill.
struct AttentionGradients {
  Tensor query, key, value;
  Tensor scores;  ///< [..., L, S], the gradient of the mask; undefined if it is not wanted
};
void attention_backward(const Attention& attention, const Tensor& g,
                        const AttentionGradients& into);

/// [..., L, S]: what the two functions above multiply the weights by, for dropout.
Tensor attention_dropout_mask(const Attention& attention);

}  // namespace tapegrad::kernels
