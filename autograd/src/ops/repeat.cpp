#include <tapegrad/autograd/ops/indexing.hpp>
#include <tapegrad/autograd/ops/rearrange.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/print.hpp>

#include <utility>

namespace tapegrad {
namespace {

enum class Repeats { whole_axis, each_entry };

// Works on three axes, so that a tensor of the highest rank needs no further one.
Tensor repeat_along(std::string_view op, const Tensor& x, int axis, int64_t count, Repeats what) {
  if (count < 0) fail(op, "a count must not be negative, but is {}", count);
  Shape shape = x.shape();
  const int cut = what == Repeats::whole_axis ? axis : axis + 1;
  const Tensor blocks =
      reshape(x, {shape.subrange(0, cut).numel(), 1, shape.subrange(cut, x.dim()).numel()});
  shape[axis] = Shape{shape[axis], count}.numel();
  return reshape(clone(expand(blocks, {-1, count, -1})), shape);
}

}  // namespace

Tensor repeat(const Tensor& x, const Shape& counts) {
  if (counts.size() < x.dim()) {
    fail("repeat", "counts {} are fewer than the axes of {}; tile() allows that", counts,
         x.shape());
  }
  Tensor result = x;
  while (result.dim() < counts.size()) result = unsqueeze(result, 0);
  if (std::ranges::count(counts, 1) == counts.size()) return clone(result);
  for (int axis = counts.size() - 1; axis >= 0; --axis) {
    if (counts[axis] != 1)
      result = repeat_along("repeat", result, axis, counts[axis], Repeats::whole_axis);
  }
  return result;
}

Tensor tile(const Tensor& x, const Shape& counts) {
  Shape every_count = counts;
  while (every_count.size() < x.dim()) every_count.insert(0, 1);
  return repeat(x, every_count);
}

Tensor repeat_interleave(const Tensor& x, Integer count, std::optional<Axis> axis) {
  constexpr std::string_view op = "repeat_interleave";
  if (!axis) return repeat_interleave(flatten(x), count, 0);
  return repeat_along(op, x, resolve_axis(op, *axis, x.shape()), count, Repeats::each_entry);
}

Tensor repeat_interleave(const Tensor& x, const Tensor& counts, std::optional<Axis> axis) {
  constexpr std::string_view op = "repeat_interleave";
  if (!axis) return repeat_interleave(flatten(x), counts, 0);
  const int64_t size = x.shape()[resolve_axis(op, *axis, x.shape())];
  if (!broadcasts_to(counts.shape(), {size})) {
    fail(op, "counts {} must be one for each entry of axis {} of {}, or one for all",
         counts.shape(), int64_t{*axis}, x.shape());
  }
  return index_select(x, *axis, repeat_interleave(expand(counts, {size})));
}

Tensor repeat_interleave(const Tensor& counts) {
  constexpr std::string_view op = "repeat_interleave";
  if (counts.dtype() != DType::i64 || counts.dim() != 1)
    fail(op, "counts must be i64 with one axis, not {} {}", counts.dtype(), counts.shape());
  const Tensor packed = contiguous(counts);
  int64_t total = 0;
  for (const int64_t count : packed.data<int64_t>()) {
    if (count < 0) fail(op, "a count must not be negative, but is {}", count);
    if (__builtin_add_overflow(total, count, &total))
      fail(op, "the counts add up to more than 64 bits hold");
  }
  Tensor positions = Tensor::uninitialized({total}, DType::i64);
  auto* next = static_cast<int64_t*>(positions.mutable_address());
  int64_t position = 0;
  for (const int64_t count : packed.data<int64_t>()) next = std::fill_n(next, count, position++);
  return record(op, std::move(positions), without_gradient(counts));
}

std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors, std::string_view indexing) {
  if (indexing != "ij" && indexing != "xy")
    fail("meshgrid", R"(the indexing must be "ij" or "xy", not "{}")", indexing);
  if (vectors.empty()) fail("meshgrid", "the list of tensors is empty");
  Shape grid;
  for (const Tensor& x : vectors) {
    if (x.dim() > 1) fail("meshgrid", "tensor {} is {}, not a vector", grid.size(), x.shape());
    grid.push_back(x.numel());
  }
  Axes axes = Axes::all(grid.size());
  if (indexing == "xy" && grid.size() > 1) {
    std::swap(grid[0], grid[1]);
    std::swap(axes[0], axes[1]);
  }
  std::vector<Tensor> results;
  for (int i = 0; i < grid.size(); ++i) {
    Shape line{vectors[i].numel()};
    while (line.size() < grid.size() - axes[i]) line.push_back(1);
    results.push_back(expand(reshape(vectors[i], line), grid));
  }
  return results;
}

}  // namespace tapegrad
