#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace tapegrad {

inline constexpr int max_rank = 8;

/// Any integer type but bool, which in the place of a size or an axis is a misplaced flag.
template <class T>
concept IntegerType = std::integral<T> && !std::same_as<T, bool>;

/// An argument that takes any integer type, and refuses a bool or a floating-point number.
class Integer {
 public:
  template <IntegerType T>
  constexpr Integer(T value) : value_(static_cast<int64_t>(value)) {}
  constexpr operator int64_t() const { return value_; }

 private:
  int64_t value_;
};

/// An axis of a tensor; negative ones count from the end.
using Axis = Integer;

/// An argument that takes a bool and refuses a number, so that `sum(x, 0, 1)` does not compile.
class Flag {
 public:
  template <std::same_as<bool> T>
  constexpr Flag(T value) : value_(value) {}
  constexpr operator bool() const { return value_; }

 private:
  bool value_;
};

/// As the first member of a struct of options, this makes callers name the rest: `{.stride = 2}`.
/// Without it `{2, 1}`, meant as one stride for each axis, would be a stride and a padding.
struct OptionsNeedNames {
  explicit OptionsNeedNames() = default;
};

/// Up to `max_rank` integers held in place: the sizes of a tensor, or its strides. A negative
/// axis counts from the end, and one that is out of range throws.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<Integer> sizes) {
    for (const int64_t size : sizes) push_back(size);
  }
  template <IntegerType T>
  Shape(const std::vector<T>& sizes) {
    for (const T size : sizes) push_back(static_cast<int64_t>(size));
  }

  int size() const { return static_cast<int>(rank_); }
  bool empty() const { return rank_ == 0; }
  int64_t operator[](Axis axis) const { return sizes_[checked(axis, rank_)]; }
  int64_t& operator[](Axis axis) { return sizes_[checked(axis, rank_)]; }
  int64_t back() const { return (*this)[-1]; }
  int64_t& back() { return (*this)[-1]; }
  const int64_t* begin() const { return sizes_.data(); }
  const int64_t* end() const { return begin() + rank_; }
  int64_t* begin() { return sizes_.data(); }
  int64_t* end() { return begin() + rank_; }

  void push_back(int64_t size) {
    if (rank_ == max_rank) throw_too_many_axes();
    sizes_[rank_++] = size;
  }
  /// Puts `size` before `axis`, or at the end if `axis` is `size()`.
  void insert(Axis axis, int64_t size);
  void erase(Axis axis);
  /// Axes `first` up to, but without, `last`.
  Shape subrange(Axis first, Axis last) const;

  /// The product of the sizes. Throws if one is negative or the product overflows.
  int64_t numel() const;

  friend bool operator==(const Shape& a, const Shape& b) {
    if (a.rank_ != b.rank_) return false;
    for (int axis = 0; axis < a.size(); ++axis) {
      if (a.sizes_[axis] != b.sizes_[axis]) return false;
    }
    return true;
  }

 private:
  /// `axis` counted from the front, which must be less than `limit`.
  int64_t checked(int64_t axis, int64_t limit) const {
    const int64_t position = axis < 0 ? axis + rank_ : axis;
    if (static_cast<uint64_t>(position) >= static_cast<uint64_t>(limit)) throw_no_such_axis(axis);
    return position;
  }
  [[noreturn, gnu::cold]] void throw_no_such_axis(int64_t axis) const;
  [[noreturn]] static void throw_too_many_axes();

  std::array<int64_t, max_rank> sizes_{};
  int64_t rank_ = 0;
};

/// Steps between neighbours along each axis, in elements.
using Strides = Shape;

/// One axis or several: `sum(x, 1)`, `sum(x, {0, 2})`.
class Axes : public Shape {
 public:
  using Shape::Shape;
  Axes(const Shape& axes) : Shape(axes) {}
  Axes(Axis axis) { push_back(axis); }
  template <IntegerType T>
  Axes(T axis) : Axes(Axis(axis)) {}

  /// 0, 1, ..., rank - 1.
  static Axes all(int rank);
  bool contains(int64_t axis) const { return std::find(begin(), end(), axis) != end(); }
};

std::string to_string(const Shape& shape);

/// `axis` counted from the front. Throws from `op` if `shape` has no such axis.
int resolve_axis(std::string_view op, int64_t axis, const Shape& shape);
/// The same for each axis; one given twice is an error.
Axes resolve_axes(std::string_view op, const Axes& axes, const Shape& shape);

/// The shape that `a` and `b` broadcast to. Throws from `op` if there is none.
Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b);
bool broadcasts_to(const Shape& from, const Shape& to);

/// The strides of a row-major tensor.
Strides contiguous_strides(const Shape& shape);

}  // namespace tapegrad
