#include "cpu/elementwise/map.hpp"

#include <tapegrad/tensor/threads.hpp>

#include "core/layout.hpp"
#include "cpu/index/copy.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad::cpu {
namespace {

using Inputs = std::span<const Tensor* const>;
using Loop = StridedLoop<most_map_inputs>;

// Threads meet at multiples of this many elements, so never inside a cache line.
constexpr int64_t span = 64;

template <class Body>
void share_elements(int64_t count, int64_t cost, const Body& body) {
  parallel_for(ceil_div(count, span), grain_for(span * cost), [=](int64_t first, int64_t last) {
    body(first * span, std::min(last * span, count));
  });
}

// A kernel's operands, as plain numbers that another thread can fetch at once.
struct Operands {
  Operands(Inputs inputs, const Tensor& result)
      : count(inputs.size()),
        output(cpu::output<std::byte>(result)),
        output_size(size_of(result.dtype())) {
    for (size_t n = 0; n < count; ++n) {
      firsts[n] = input<std::byte>(*inputs[n]);
      sizes[n] = size_of(inputs[n]->dtype());
    }
  }

  size_t count;
  std::array<const std::byte*, most_map_inputs> firsts{};
  std::array<int64_t, most_map_inputs> sizes{};
  std::byte* output;
  int64_t output_size;
};

// The commonest case needs no walk: each input is one number, or is packed just like `model`.
bool is_one_row(Inputs inputs, const Tensor& model) {
  const auto fits = [&](const Tensor* x) {
    if (x == &model) return true;
    if (x->numel() == 1) return x->dim() <= model.dim();
    return x->shape() == model.shape() &&
           (model.is_contiguous() ? x->is_contiguous() : x->strides() == model.strides());
  };
  return std::ranges::all_of(inputs, fits) && (model.is_contiguous() || is_dense(model));
}

Tensor map_one_row(MapKernel kernel, DType result_type, int64_t cost, Inputs inputs,
                   const Tensor& model) {
  Tensor result = Tensor::uninitialized(model.shape(), model.strides(), result_type);
  if (result.numel() <= 16 * span) {  // so few that preparing them for threads would cost most
    MapBlock block;
    block.output = output<std::byte>(result);
    block.rows = 1;
    block.count = result.numel();
    for (size_t n = 0; n < inputs.size(); ++n)
      block.inputs[n] = {inputs[n]->address(), inputs[n]->numel() == block.count ? 1 : 0};
    if (block.count != 0) kernel(block);
    return result;
  }
  const Operands operands(inputs, result);
  Loop::Offsets steps{};
  for (size_t n = 0; n < inputs.size(); ++n) steps[n] = inputs[n]->numel() == model.numel() ? 1 : 0;
  share_elements(result.numel(), cost, [=](int64_t begin, int64_t end) {
    MapBlock block{{}, operands.output + begin * operands.output_size, 1, end - begin};
    for (size_t n = 0; n < operands.count; ++n)
      block.inputs[n] = {operands.firsts[n] + begin * steps[n] * operands.sizes[n], steps[n]};
    kernel(block);
  });
  return result;
}

Axes result_order(const Shape& shape, Inputs inputs) {
  for (const Tensor* x : inputs) {
    if (x->shape() == shape && is_dense(*x)) return memory_order(*x);
  }
  return Axes::all(shape.size());
}

Loop walk_of(Inputs inputs, const Shape& shape, const Axes& order) {
  std::array<Strides, most_map_inputs> strides;
  for (size_t n = 0; n < most_map_inputs; ++n)
    strides[n] =
        n < inputs.size() ? reordered(broadcast_strides(*inputs[n], shape), order) : strides[0];
  return {reordered(shape, order), strides};
}

// A copy of `x`, with as many axes as `order` and packed in that order.
Tensor packed_in(const Axes& order, const Tensor& x) {
  Shape shape = x.shape();
  while (shape.size() < order.size()) shape.insert(0, 1);
  Tensor copy = Tensor::uninitialized(shape, dense_strides(shape, order), x.dtype());
  fill_fresh(copy, x);
  return copy;
}

Tensor map_walking(MapKernel kernel, DType result_type, int64_t cost, Inputs given,
                   const Shape& shape) {
  const Axes order = result_order(shape, given);
  Tensor result = Tensor::uninitialized(shape, dense_strides(shape, order), result_type);
  if (result.numel() == 0) return result;

  std::array<Tensor, most_map_inputs> copies;
  std::array<const Tensor*, most_map_inputs> readable{};
  std::ranges::copy(given, readable.begin());
  const Inputs inputs(readable.data(), given.size());
  Loop loop = walk_of(inputs, shape, order);
  for (size_t n = 0; n < inputs.size(); ++n) {
    if (loop.step(n) == 0 || loop.step(n) == 1) continue;
    copies[n] = packed_in(order, *given[n]);
    readable[n] = &copies[n];
    loop = walk_of(inputs, shape, order);
  }

  const Operands operands(inputs, result);
  share_elements(result.numel(), cost, [&](int64_t begin, int64_t end) {
    std::byte* out = operands.output + begin * operands.output_size;
    loop.for_each_block(begin, end, [&](const auto& offsets, int64_t rows, int64_t count) {
      MapBlock block{{}, out, rows, count};
      for (size_t n = 0; n < operands.count; ++n) {
        block.inputs[n] = {operands.firsts[n] + offsets[n] * operands.sizes[n], loop.step(n),
                           loop.row_stride(n)};
      }
      kernel(block);
      out += rows * count * operands.output_size;
    });
  });
  return result;
}

}  // namespace

Tensor map_rows(std::string_view op, MapKernel kernel, DType result_type, int64_t cost,
                Inputs inputs) {
  const Tensor& largest = **std::ranges::max_element(inputs, {}, &Tensor::numel);
  if (is_one_row(inputs, largest)) return map_one_row(kernel, result_type, cost, inputs, largest);
  Shape shape;
  for (const Tensor* x : inputs) shape = broadcast_shapes(op, shape, x->shape());
  return map_walking(kernel, result_type, cost, inputs, shape);
}

}  // namespace tapegrad::cpu
