#pragma once

#include <tapegrad/autograd/ops/operand.hpp>

#include <optional>

// Extremes and sorting. NaN wins both minimum and maximum, and sorts as the largest value.
namespace tapegrad {

/// Elements, and their i64 positions along an axis: `auto [values, indices] = max(x, 1)`.
struct ValuesAndIndices {
  Tensor values, indices;
};

/// The extreme of the whole tensor, or along `axes`. Elements that tie share its gradient evenly.
Tensor max(const Tensor& x);
Tensor min(const Tensor& x);
Tensor amax(const Tensor& x, const Axes& axes, Flag keepdim = false);
Tensor amin(const Tensor& x, const Axes& axes, Flag keepdim = false);

/// The first extreme along one axis, which gets all of the gradient.
ValuesAndIndices max(const Tensor& x, Axis axis, Flag keepdim = false);
ValuesAndIndices min(const Tensor& x, Axis axis, Flag keepdim = false);

/// The i64 position of the first extreme element; without an axis, in row-major order.
Tensor argmax(const Tensor& x);
Tensor argmax(const Tensor& x, Axis axis, Flag keepdim = false);
Tensor argmin(const Tensor& x);
Tensor argmin(const Tensor& x, Axis axis, Flag keepdim = false);

/// Equal elements keep their order.
ValuesAndIndices sort(const Tensor& x, Axis axis = -1, bool descending = false);
Tensor argsort(const Tensor& x, Axis axis = -1, bool descending = false);
/// The first `k` of a descending sort, or of an ascending one unless `largest`.
ValuesAndIndices topk(const Tensor& x, Integer k, Axis axis = -1, bool largest = true);

/// The middle element, the lower of two, or NaN if there is one. Ties share the gradient evenly.
Tensor median(const Tensor& x);
/// The same along one axis, where the element at `indices` gets all of the gradient.
ValuesAndIndices median(const Tensor& x, Axis axis, Flag keepdim = false);

struct UniqueOptions {
  OptionsNeedNames need_names{};
  bool return_inverse = false;
  bool return_counts = false;
  std::optional<Axis> axis{};  ///< compares whole entries along it, instead of elements
};

/// What was not asked for is undefined.
struct Unique {
  Tensor values;
  Tensor inverse;  ///< for each element or entry of the input, its position in `values`
  Tensor counts;   ///< how often each of `values` occurs
};

/// The distinct elements in ascending order. Each NaN is distinct.
Tensor unique(const Tensor& x);
Unique unique(const Tensor& x, const UniqueOptions& options);

struct SearchOptions {
  OptionsNeedNames need_names{};
  bool right = false;  ///< after equal elements, instead of before them
};

/// The i64 positions at which `values` would go into the ascending last axis of `sorted`, which has
/// one axis, or one row for each row of `values`.
Tensor searchsorted(const Tensor& sorted, const Operand& values, const SearchOptions& options = {});

}  // namespace tapegrad
