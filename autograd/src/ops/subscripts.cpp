#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/indexing.hpp>
#include <tapegrad/autograd/ops/order.hpp>
#include <tapegrad/autograd/ops/subscripts.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/indexing.hpp>
#include <tapegrad/tensor/print.hpp>

namespace tapegrad {
namespace {

// How many axes of the indexed tensor a subscript stands for, or 0 for an ellipsis.
int axes_taken(const Subscript& subscript) {
  if (const Tensor* key = std::get_if<Tensor>(&subscript.value)) {
    if (key->dtype() == DType::boolean) return key->dim();
    if (key->dtype() != DType::i64)
      fail("index", "the key must be i64 or bool, not {}", key->dtype());
  }
  return std::holds_alternative<NoneType>(subscript.value) ||
                 std::holds_alternative<EllipsisType>(subscript.value)
             ? 0
             : 1;
}

// `shape`, with `sizes` in the place of `count` axes from `first` on.
Shape with_axes_replaced(const Shape& shape, int first, int count, const Shape& sizes) {
  Shape result = shape.subrange(0, first);
  for (const int64_t size : sizes) result.push_back(size);
  for (int axis = first + count; axis < shape.size(); ++axis) result.push_back(shape[axis]);
  return result;
}

Tensor with_axes_merged(const Tensor& x, int first, int count) {
  if (count == 1) return x;
  const int64_t size = x.shape().subrange(first, first + count).numel();
  return reshape(x, with_axes_replaced(x.shape(), first, count, {size}));
}

// Takes subscripts from left to right. Those that give views apply at once; indices and masks wait,
// since they pick entries together.
class Indexer {
 public:
  Indexer(const Tensor& x, int spare_axes) : shape_(x.shape()), view_(x), spare_axes_(spare_axes) {}

  void operator()(int64_t position) {
    require_in_range(position);
    view_ = select(view_, axis_, position);
    ++original_axis_;
  }

  void operator()(Slice range) {
    if (range.start != 0 || range.end != to_the_end || range.step != 1)
      view_ = slice(view_, axis_, range.start, range.end, range.step);
    advance(1, 1);
  }

  void operator()(NoneType /*new_axis*/) { view_ = unsqueeze(view_, axis_++); }
  void operator()(EllipsisType /*rest*/) { advance(spare_axes_, spare_axes_); }

  void operator()(const Tensor& key) {
    if (key.dtype() == DType::boolean) return add_mask(key);
    if (key.dim() == 0) return (*this)(key.item<int64_t>());
    Tensor positions = key;
    if (key.numel() != 0) {
      const auto least = min(key).item<int64_t>();
      require_in_range(max(key).item<int64_t>());
      require_in_range(least);
      if (least < 0) positions = where(key < 0, key + shape_[original_axis_], key);
    }
    add_positions(positions, 1);
  }

  Tensor result() const {
    if (picked_axes_.empty()) return view_;
    // As in PyTorch, the picks take the place of their axes if those are neighbours, else the
    // front.
    const int count = picked_axes_.size();
    const bool are_neighbours = picked_axes_.back() - picked_axes_[0] == count - 1;
    const int first = are_neighbours ? static_cast<int>(picked_axes_[0]) : 0;
    const Tensor entries =
        with_axes_merged(are_neighbours ? view_ : picked_axes_first(), first, count);
    if (positions_.dim() == 1) return index_select(entries, first, positions_);
    return reshape(index_select(entries, first, flatten(positions_)),
                   with_axes_replaced(entries.shape(), first, 1, positions_.shape()));
  }

 private:
  void advance(int axes, int original_axes) {
    axis_ += axes;
    original_axis_ += original_axes;
  }

  void require_in_range(int64_t position) const {
    if (const int64_t size = shape_[original_axis_]; position < -size || position >= size)
      fail("index", "index {} is out of range for axis {} of {}", position, original_axis_, shape_);
  }

  void add_mask(const Tensor& mask) {
    if (mask.shape() != shape_.subrange(original_axis_, original_axis_ + mask.dim())) {
      fail("index", "mask {} does not match {} from axis {} on", mask.shape(), shape_,
           original_axis_);
    }
    view_ = with_axes_merged(view_, axis_, mask.dim());
    add_positions(record("nonzero", kernels::true_positions(mask), without_gradient(mask)),
                  mask.dim());
  }

  void add_positions(const Tensor& positions, int original_axes) {
    if (picked_axes_.empty()) {
      positions_ = positions;
    } else {
      broadcast_shapes("index", positions_.shape(), positions.shape());
      positions_ = positions_ * view_.size(axis_) + positions;
    }
    picked_axes_.push_back(axis_);
    advance(1, original_axes);
  }

  Tensor picked_axes_first() const {
    Axes order = picked_axes_;
    for (int axis = 0; axis < view_.dim(); ++axis) {
      if (!picked_axes_.contains(axis)) order.push_back(axis);
    }
    return permute(view_, order);
  }

  const Shape& shape_;
  Tensor view_;
  int spare_axes_;
  int axis_ = 0, original_axis_ = 0;  // the next one, in the view and in the indexed tensor
  Axes picked_axes_;
  Tensor positions_;  // row-major, within the picked axes
};

}  // namespace

Tensor index(const Tensor& x, const std::vector<Subscript>& subscripts) {
  int64_t taken = 0, ellipses = 0;
  for (const Subscript& subscript : subscripts) {
    taken += axes_taken(subscript);
    ellipses += std::holds_alternative<EllipsisType>(subscript.value) ? 1 : 0;
  }
  if (taken > x.dim())
    fail("index", "subscripts for {} axes are too many for {}", taken, x.shape());
  if (ellipses > 1) fail("index", "only one subscript may be an ellipsis");
  Indexer indexer(x, x.dim() - static_cast<int>(taken));
  for (const Subscript& subscript : subscripts) std::visit(indexer, subscript.value);
  return indexer.result();
}

}  // namespace tapegrad
