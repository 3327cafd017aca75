#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/indexing.hpp>
#include <tapegrad/autograd/ops/join.hpp>
#include <tapegrad/autograd/ops/order.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/parameter.hpp>

#include "ops/arguments.hpp"

namespace tapegrad {
namespace {

// Sorts by the last column first; each sort keeps the order of the one before among ties.
Tensor order_of_rows(const Tensor& rows) {
  if (rows.numel() == 0) return arange(rows.size(0));
  Tensor order = argsort(select(rows, 1, -1));
  for (int64_t column = rows.size(1) - 2; column >= 0; --column)
    order = gather(order, 0, argsort(gather(select(rows, 1, column), 0, order)));
  return order;
}

// Whether each row is the first of its kind.
Tensor starts_a_run(const Tensor& sorted) {
  const Tensor differs = slice(sorted, 0, 1) != slice(sorted, 0, 0, -1);
  return cat({constant({std::min<int64_t>(sorted.size(0), 1)}, true, DType::boolean),
              sorted.size(1) == 1 ? flatten(differs) : any(differs, 1)});
}

}  // namespace

Tensor unique(const Tensor& x) { return unique(x, UniqueOptions{}).values; }

Unique unique(const Tensor& x, const UniqueOptions& options) {
  const Tensor entries = options.axis ? x : flatten(x);
  const int axis = resolve_axis("unique", options.axis.value_or(0), entries.shape());
  const int64_t count = entries.size(axis);
  Axes axis_first = Axes::all(entries.dim());
  std::rotate(axis_first.begin(), axis_first.begin() + axis, axis_first.begin() + axis + 1);
  const Tensor rows = reshape(permute(detach(entries), axis_first), {count, count == 0 ? 0 : -1});

  const Tensor order = order_of_rows(rows);
  const Tensor is_first = starts_a_run(index_select(rows, 0, order));
  const Tensor starts = flatten(nonzero(is_first));
  Unique result{index_select(entries, axis, gather(order, 0, starts)), {}, {}};
  if (options.return_inverse) {
    result.inverse = scatter(order, 0, order, cumsum(is_first, 0) - 1);
    if (!options.axis) result.inverse = reshape(result.inverse, x.shape());
  }
  if (options.return_counts) result.counts = slice(cat({starts, full({1}, count)}), 0, 1) - starts;
  return result;
}

}  // namespace tapegrad
