#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/matmul.hpp>
#include <tapegrad/autograd/ops/products.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>

#include "ops/einsum_equation.hpp"

namespace tapegrad {
namespace {

// A number for each label.
class PerLabel {
 public:
  explicit PerLabel(int64_t initial) { numbers_.fill(initial); }
  int64_t& operator[](char label) { return numbers_[static_cast<size_t>(label)]; }
  int64_t operator[](char label) const { return numbers_[static_cast<size_t>(label)]; }

 private:
  std::array<int64_t, 'z' + 1> numbers_;
};
using Sizes = PerLabel;

// Those of `labels` that are among `others`, or with `wanted` false, those that are not.
std::string among(std::string labels, std::string_view others, bool wanted = true) {
  std::erase_if(labels, [&](char label) { return has(others, label) != wanted; });
  return labels;
}

Shape shape_of(std::string_view labels, const Sizes& sizes) {
  Shape shape;
  for (const char label : labels) shape.push_back(sizes[label]);
  return shape;
}

// A tensor with a label for each axis.
struct Term {
  Axes axes_of(std::string_view some) const {
    Axes axes;
    for (const char label : some) axes.push_back(static_cast<int64_t>(labels.find(label)));
    return axes;
  }

  // The tensor with its axes in that order.
  Tensor arranged(std::string_view order) const {
    return order == labels ? tensor : permute(tensor, axes_of(order));
  }

  // The same, with one axis for each group of labels.
  Tensor merged(const std::string& batch, const std::string& rows, const std::string& columns,
                const Sizes& sizes) const {
    Shape shape = shape_of(batch, sizes);
    shape.push_back(shape_of(rows, sizes).numel());
    shape.push_back(shape_of(columns, sizes).numel());
    const Tensor ordered = arranged(batch + rows + columns);
    return ordered.shape() == shape ? ordered : reshape(ordered, shape);
  }

  // The same, with an axis of size 1 for each label that it lacks.
  Tensor broadcast_to(const std::string& order, const Sizes& sizes) const {
    Shape shape;
    for (const char label : order) shape.push_back(has(labels, label) ? sizes[label] : 1);
    const Tensor ordered = arranged(among(order, labels));
    return ordered.shape() == shape ? ordered : reshape(ordered, shape);
  }

  void sum_all_but(std::string_view needed) {
    const std::string summed = among(labels, needed, false);
    if (summed.empty()) return;
    tensor = to(sum(tensor, axes_of(summed)), tensor.dtype());
    labels = among(labels, needed);
  }

  Tensor tensor;
  std::string labels;
};

Sizes sizes_of(std::string_view text, const Equation& equation,
               const std::vector<Tensor>& operands) {
  Sizes sizes(1);
  for (size_t i = 0; i < operands.size(); ++i) {
    const std::string& labels = equation.inputs[i];
    const Shape& shape = operands[i].shape();
    for (int axis = 0; axis < shape.size(); ++axis) {
      int64_t& size = sizes[labels[axis]];
      if (size == 1) size = shape[axis];
      if ((shape[axis] != size && shape[axis] != 1) ||
          shape[axis] != shape[labels.find(labels[axis])]) {
        fail(
            "einsum",
            R"(in "{}", axis {} of operand {}, which is {}, does not match an earlier axis of its letter or ellipsis)",
            text, axis, i, shape);
      }
    }
  }
  return sizes;
}

// Takes the diagonal where a label repeats, and drops the axes that only broadcast.
Term simplified(Term term, const Sizes& sizes) {
  for (size_t axis = 0; axis < term.labels.size();) {
    const char label = term.labels[axis];
    if (const size_t other = term.labels.rfind(label); other != axis) {
      term.tensor = diagonal(term.tensor, 0, axis, other);
      term.labels.erase(other, 1).erase(axis, 1).push_back(label);
    } else if (term.tensor.size(axis) != sizes[label]) {
      term.tensor = squeeze(term.tensor, axis);
      term.labels.erase(axis, 1);
    } else {
      ++axis;
    }
  }
  return term;
}

// `matmul`, which takes no integers, for any dtype.
Tensor multiply_matrices(const Tensor& a, const Tensor& b) {
  if (is_floating(a.dtype())) return matmul(a, b);
  Shape shape = a.shape();
  shape.back() = b.size(-1);
  Tensor total = zeros(shape, a.dtype());
  for (int64_t k = 0; k < a.size(-1); ++k)
    total = to(total + narrow(a, -1, k, 1) * narrow(b, -2, k, 1), a.dtype());
  return total;
}

// The product of two terms, summed over the labels that are not `needed`, which both have.
Term contract(const Term& a, const Term& b, const std::string& needed, const Sizes& sizes) {
  const std::string shared = among(a.labels, b.labels);
  const std::string batch = among(shared, needed), summed = among(shared, needed, false);
  const std::string rows = among(a.labels, shared, false), columns = among(b.labels, shared, false);
  // Short dot products are not worth a matrix product each.
  constexpr int64_t short_dot = 128;
  if (summed.empty() ||
      (rows.empty() && columns.empty() && shape_of(summed, sizes).numel() < short_dot)) {
    const std::string labels = a.labels + columns;
    Term product{
        to(a.broadcast_to(labels, sizes) * b.broadcast_to(labels, sizes), a.tensor.dtype()),
        labels};
    product.sum_all_but(needed);
    return product;
  }
  const Tensor product = multiply_matrices(a.merged(batch, rows, summed, sizes),
                                           b.merged(batch, summed, columns, sizes));
  const std::string labels = batch + rows + columns;
  const Shape shape = shape_of(labels, sizes);
  return {product.shape() == shape ? product : reshape(product, shape), labels};
}

// The labels of the output and of all terms but two, which may be the same one.
std::string needed_without(const std::vector<Term>& terms, size_t first, size_t second,
                           std::string output) {
  for (size_t i = 0; i < terms.size(); ++i) {
    if (i != first && i != second) output += terms[i].labels;
  }
  return output;
}

// The two terms with the smallest product, preferring those that share a label.
std::pair<size_t, size_t> next_pair(const std::vector<Term>& terms, const std::string& output,
                                    const Sizes& sizes) {
  std::pair<size_t, size_t> best{0, 1};
  if (terms.size() == 2) return best;
  PerLabel uses(0);
  for (const char label : needed_without(terms, terms.size(), terms.size(), output)) ++uses[label];
  std::pair least_cost{true, HUGE_VAL};
  for (size_t second = 1; second < terms.size(); ++second) {
    for (size_t first = 0; first < second; ++first) {
      const std::string &a = terms[first].labels, &b = terms[second].labels;
      std::pair cost{among(a, b).empty(), 1.0};
      for (const char label : a + among(b, a, false)) {
        if (uses[label] > int{has(a, label)} + int{has(b, label)})
          cost.second *= static_cast<double>(sizes[label]);
      }
      if (cost < least_cost) std::tie(best, least_cost) = std::pair(std::pair(first, second), cost);
    }
  }
  return best;
}

}  // namespace

Tensor einsum(std::string_view text, const std::vector<Tensor>& operands) {
  const Equation equation(text, operands);
  const Sizes sizes = sizes_of(text, equation, operands);
  DType dtype = DType::boolean;
  for (const Tensor& operand : operands) dtype = promote_types(dtype, operand.dtype());
  std::vector<Term> terms;
  terms.reserve(operands.size());
  for (size_t i = 0; i < operands.size(); ++i)
    terms.push_back(simplified({to(operands[i], dtype), equation.inputs[i]}, sizes));

  // Alone, an operand sums as in `sum`, which counts bools and does not wrap bytes around.
  if (terms.size() == 1 && terms[0].labels.size() > equation.output.size())
    terms[0].tensor = to(terms[0].tensor, promote_types(dtype, DType::i64));
  for (size_t i = 0; i < terms.size(); ++i)
    terms[i].sum_all_but(needed_without(terms, i, i, equation.output));
  while (terms.size() > 1) {
    const auto [first, second] = next_pair(terms, equation.output, sizes);
    terms[first] = contract(terms[first], terms[second],
                            needed_without(terms, first, second, equation.output), sizes);
    terms.erase(terms.begin() + static_cast<std::ptrdiff_t>(second));
  }
  return terms[0].arranged(equation.output);
}

}  // namespace tapegrad
