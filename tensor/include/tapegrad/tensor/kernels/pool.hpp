#pragma once

#include <tapegrad/tensor/kernels/window.hpp>
#include <tapegrad/tensor/memory.hpp>

#include <vector>

namespace tapegrad::kernels {

/// Which tap of each window a max-pool chose.
struct PoolChoices {
  Window window;
  Shape input, output;
  DType dtype;
  Tensor taps;  ///< in a layout that only these kernels know
};

struct MaxPooled {
  Tensor values;
  PoolChoices choices;
};

MaxPooled max_pool(const Tensor& x, const Window& window, Size2d output_size);
/// The chosen elements of other images with the input's shape.
Tensor gather_chosen(const Tensor& x, const PoolChoices& choices);
/// Its transpose: adds each element of `y` at the chosen place among zeros.
Tensor scatter_to_chosen(const Tensor& y, const PoolChoices& choices);

/// A sparse matrix that makes each position along an axis a weighted sum of input positions.
struct Blend {
  struct Term {
    int64_t output, input;
    double weight;
  };
  Blend transposed() const;

  int64_t outputs, inputs;
  std::vector<Term, detail::CachingAllocator<Term>> terms{};  ///< in order of output
};

/// Blends the rows and the columns of images: average pooling, resizing, and their gradients.
Tensor resample(const Tensor& x, const Blend& rows, const Blend& columns);

}  // namespace tapegrad::kernels
