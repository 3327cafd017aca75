#include "cpu/map.hpp"

#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <optional>

#include "cpu/access.hpp"
#include "cpu/copy_row.hpp"
#include "layout.hpp"

namespace tapegrad::cpu {
namespace {

// Work goes in blocks of this many elements, small enough that packed copies stay in cache.
constexpr int64_t block_size = 1024;

using Inputs = std::initializer_list<const Tensor*>;

// One input, read in the order of the output.
class Source {
 public:
  Source(const Tensor& x, const Shape& shape, const Axes& order)
      : loop_(reordered(shape, order), {reordered(broadcast_strides(x, shape), order)}),
        elements_(input<std::byte>(x)),
        element_size_(size_of(x.dtype())),
        copy_row_(row_copier(x.dtype(), x.dtype())) {}

  // If the input repeats along the output's leading axes, after how many elements; else 0.
  int64_t period() const {
    if (loop_.strides[0][0] != 0) return 0;
    return loop_.shape.subrange(1, loop_.shape.size()).numel();
  }

  // Elements [begin, end), in place if they are packed there and else gathered into `buffer`.
  const void* packed(int64_t begin, int64_t end, std::byte* buffer) const {
    const void* found = buffer;
    loop_.for_each_run(begin, end, [&](const auto& offsets, int64_t count) {
      const std::byte* run = elements_ + offsets[0] * element_size_;
      if (count == end - begin && loop_.step(0) == 1) {
        found = run;
      } else {
        copy_row_(run, loop_.step(0), buffer, 1, count);
        buffer += count * element_size_;
      }
    });
    return found;
  }

 private:
  StridedLoop<1> loop_;
  const std::byte* elements_;
  int64_t element_size_;
  RowCopier copy_row_;
};

// Inputs that are packed just like the result go to the kernel whole.
Tensor map_packed(RowKernel kernel, DType result_type, int64_t cost, Inputs inputs) {
  const Tensor& first = **inputs.begin();
  Tensor result = Tensor::uninitialized(first.shape(), first.strides(), result_type);
  std::array<const void*, most_map_inputs> starts{};
  std::ranges::transform(inputs, starts.begin(), &Tensor::address);
  auto* const out = output<std::byte>(result);
  const int64_t count = result.numel();
  if (count <= block_size) {
    kernel(starts.data(), out, count);
    return result;
  }
  parallel_for(ceil_div(count, block_size), grain_for(block_size * cost),
               [&](int64_t first_block, int64_t end_block) {
                 const int64_t begin = first_block * block_size;
                 std::array<const void*, most_map_inputs> rows{};
                 for (size_t n = 0; n < inputs.size(); ++n) {
                   rows[n] = static_cast<const std::byte*>(starts[n]) +
                             begin * size_of(std::data(inputs)[n]->dtype());
                 }
                 kernel(rows.data(), out + begin * size_of(result_type),
                        std::min(end_block * block_size, count) - begin);
               });
  return result;
}

Axes result_order(const Shape& shape, Inputs inputs) {
  for (const Tensor* x : inputs) {
    if (x->shape() == shape && is_dense(*x)) return memory_order(*x);
  }
  return Axes::all(shape.size());
}

// Gathering a large input across its grain would touch a cache line for each element.
bool needs_transposing(const Tensor& x, const Shape& shape, const Axes& order) {
  if (x.numel() < 4 * block_size || x.shape() != shape || !is_dense(x)) return false;
  return StridedLoop<1>(reordered(shape, order), {reordered(x.strides(), order)}).step(0) != 1;
}

using RunLoop = StridedLoop<most_map_inputs>;

// Where runs are long, packed ones go to the kernel in place, and a repeated element fills a short
// buffer once for its run.
void map_runs(RowKernel kernel, int64_t cost, Inputs inputs, const RunLoop& loop,
              const Tensor& result) {
  constexpr int64_t chunk = block_size / 2;
  std::array<const std::byte*, most_map_inputs> starts{};
  std::array<RowCopier, most_map_inputs> repeaters{};
  std::array<int64_t, most_map_inputs> sizes{};
  for (size_t n = 0; n < inputs.size(); ++n) {
    const Tensor& x = *std::data(inputs)[n];
    starts[n] = input<std::byte>(x);
    sizes[n] = size_of(x.dtype());
    if (loop.step(n) == 0) repeaters[n] = row_copier(x.dtype(), x.dtype());
  }
  auto* const elements = output<std::byte>(result);
  const int64_t count = result.numel(), out_size = size_of(result.dtype());
  parallel_for(ceil_div(count, chunk), grain_for(chunk * cost), [&](int64_t first, int64_t last) {
    alignas(64) std::byte buffers[most_map_inputs][chunk * sizeof(double)];
    std::byte* out = elements + first * chunk * out_size;
    const auto map_run = [&](const auto& offsets, int64_t length) {
      for (int64_t done = 0; done < length; done += chunk) {
        const int64_t some = std::min(chunk, length - done);
        std::array<const void*, most_map_inputs> rows{};
        for (size_t n = 0; n < inputs.size(); ++n) {
          const std::byte* run = starts[n] + offsets[n] * sizes[n];
          if (repeaters[n] != nullptr && done == 0) repeaters[n](run, 0, buffers[n], 1, some);
          rows[n] = repeaters[n] != nullptr ? buffers[n] : run + done * sizes[n];
        }
        kernel(rows.data(), out, some);
        out += some * out_size;
      }
    };
    loop.for_each_run(first * chunk, std::min(last * chunk, count), map_run);
  });
}

std::optional<RunLoop> long_runs(Inputs inputs, const Shape& shape, const Axes& order) {
  std::array<Strides, most_map_inputs> strides;
  for (size_t n = 0; n < most_map_inputs; ++n) {
    const Tensor& x = *std::data(inputs)[std::min(n, inputs.size() - 1)];
    strides[n] = reordered(broadcast_strides(x, shape), order);
  }
  const RunLoop loop(reordered(shape, order), strides);
  const auto is_simple = [](const Strides& steps) {
    return steps.back() == 0 || steps.back() == 1;
  };
  if (loop.shape.back() < 128 || !std::ranges::all_of(loop.strides, is_simple)) return {};
  return loop;
}

Tensor map_gathering(RowKernel kernel, DType result_type, int64_t cost, Inputs inputs,
                     const Shape& shape) {
  const Axes order = result_order(shape, inputs);
  Tensor result = Tensor::uninitialized(shape, dense_strides(shape, order), result_type);
  const int64_t count = result.numel();
  if (count == 0) return result;
  if (const auto loop = count > block_size ? long_runs(inputs, shape, order) : std::nullopt) {
    map_runs(kernel, cost, inputs, *loop, result);
    return result;
  }

  std::array<Tensor, most_map_inputs> transposed;
  std::array<std::optional<Source>, most_map_inputs> sources;
  int64_t block = block_size;
  for (size_t n = 0; n < inputs.size(); ++n) {
    const Tensor* x = std::data(inputs)[n];
    if (needs_transposing(*x, shape, order)) {
      transposed[n] = Tensor::uninitialized(shape, result.strides(), x->dtype());
      kernels::copy_into(transposed[n], *x);
      x = &transposed[n];
    }
    // With blocks of whole periods, a repeating input is gathered only once.
    const int64_t period = sources[n].emplace(*x, shape, order).period();
    if (period > 1 && period < block) block -= block % period;
  }

  auto* const out = output<std::byte>(result);
  parallel_for(ceil_div(count, block), grain_for(block * cost),
               [&](int64_t first_block, int64_t end_block) {
                 alignas(64) std::byte buffers[most_map_inputs][block_size * sizeof(double)];
                 std::array<const void*, most_map_inputs> rows{};
                 std::array<bool, most_map_inputs> repeats{};
                 for (int64_t b = first_block; b < end_block; ++b) {
                   const int64_t begin = b * block;
                   const int64_t end = std::min(begin + block, count);
                   for (size_t n = 0; n < inputs.size(); ++n) {
                     if (repeats[n]) continue;
                     rows[n] = sources[n]->packed(begin, end, buffers[n]);
                     if (b == first_block && b + 1 < end_block) {
                       const int64_t period = sources[n]->period();
                       repeats[n] = period != 0 && block % period == 0;
                     }
                   }
                   kernel(rows.data(), out + begin * size_of(result_type), end - begin);
                 }
               });
  return result;
}

}  // namespace

Tensor map_rows(std::string_view op, RowKernel kernel, DType result_type, int64_t cost,
                Inputs inputs) {
  const Tensor& first = **inputs.begin();
  const auto packed_like_first = [&](const Tensor* x) {
    if (first.numel() == 1) return x->numel() == 1 && x->dim() <= first.dim();
    return x->shape() == first.shape() &&
           (first.is_contiguous() ? x->is_contiguous() : x->strides() == first.strides());
  };
  if (std::all_of(inputs.begin() + 1, inputs.end(), packed_like_first) && is_dense(first)) {
    return map_packed(kernel, result_type, cost, inputs);
  }
  Shape shape;
  for (const Tensor* x : inputs) shape = broadcast_shapes(op, shape, x->shape());
  return map_gathering(kernel, result_type, cost, inputs, shape);
}

}  // namespace tapegrad::cpu
