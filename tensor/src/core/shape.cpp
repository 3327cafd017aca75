#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/shape.hpp>

namespace tapegrad {

void Shape::throw_too_many_axes() { fail("shape", "a tensor has at most {} axes", max_rank); }

void Shape::throw_no_such_axis(int64_t axis) const {
  fail("shape", "axis {} is out of range for shape {}", axis, *this);
}

void Shape::insert(Axis axis, int64_t size) {
  const int64_t position = checked(axis, rank_ + 1);
  push_back(size);
  for (int64_t i = rank_ - 1; i > position; --i) std::swap(sizes_[i], sizes_[i - 1]);
}

void Shape::erase(Axis axis) {
  for (int64_t i = checked(axis, rank_) + 1; i < rank_; ++i) sizes_[i - 1] = sizes_[i];
  --rank_;
}

Shape Shape::subrange(Axis first, Axis last) const {
  const int64_t stop = checked(last, rank_ + 1);
  Shape part;
  for (int64_t axis = checked(first, rank_ + 1); axis < stop; ++axis) part.push_back(sizes_[axis]);
  return part;
}

int64_t Shape::numel() const {
  // Zeros are left out of the check, because strides multiply the other sizes regardless.
  int64_t product = 1;
  bool has_zero = false;
  for (const int64_t size : *this) {
    if (size < 0) fail("shape", "{} has a negative size", *this);
    has_zero |= size == 0;
    if (size != 0 && __builtin_mul_overflow(product, size, &product)) {
      fail("shape", "{} has more elements than 64 bits can count", *this);
    }
  }
  return has_zero ? 0 : product;
}

Axes Axes::all(int rank) {
  Axes axes;
  for (int axis = 0; axis < rank; ++axis) axes.push_back(axis);
  return axes;
}

int resolve_axis(std::string_view op, int64_t axis, const Shape& shape) {
  if (axis < -shape.size() || axis >= shape.size()) {
    fail(op, "axis {} is out of range for shape {}", axis, shape);
  }
  return static_cast<int>(axis < 0 ? axis + shape.size() : axis);
}

Axes resolve_axes(std::string_view op, const Axes& axes, const Shape& shape) {
  Axes resolved;
  for (const int64_t given : axes) {
    const int axis = resolve_axis(op, given, shape);
    if (resolved.contains(axis)) fail(op, "axes {} name axis {} of {} twice", axes, axis, shape);
    resolved.push_back(axis);
  }
  return resolved;
}

Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  for (int axis = 0; axis < shorter.size(); ++axis) {
    int64_t& size = result[result.size() - shorter.size() + axis];
    if (size == 1) size = shorter[axis];
    if (shorter[axis] != 1 && shorter[axis] != size) {
      fail(op, "shapes {} and {} do not broadcast", a, b);
    }
  }
  return result;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  if (from.size() > to.size()) return false;
  return std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](int64_t size, int64_t wanted) { return size == 1 || size == wanted; });
}

Strides contiguous_strides(const Shape& shape) {
  Strides strides = shape;
  uint64_t stride = 1;  // unsigned, so that an impossible shape wraps until `numel` refuses it
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = static_cast<int64_t>(stride);
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

}  // namespace tapegrad
