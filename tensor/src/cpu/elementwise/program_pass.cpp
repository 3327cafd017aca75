#include "cpu/elementwise/program_pass.hpp"

#include <tapegrad/tensor/threads.hpp>

#include "cpu/elementwise/functions.hpp"
#include "cpu/elementwise/sum_tile.hpp"
#include "cpu/index/copy_row.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad::cpu {
namespace {

// What one tile's blocks and arrays take together: most of a first-level cache.
constexpr int64_t tile_bytes = 32 << 10;
constexpr int64_t longest_tile = 2048;
// A repeated row up to this long is laid out once, rather than copied for each tile.
constexpr int64_t longest_cycle = 4096;

// The parts whose sums are kept apart. The shape alone decides, so threads do not change the bits.
int64_t most_parts(int64_t numel) {
  return numel < 8192 ? 1 : std::clamp<int64_t>(numel >> 15, 4, 64);
}

}  // namespace

ProgramPass::ProgramPass(const ProgramPlan& plan, const Shape& shape, const Axes& order,
                         std::span<const Tensor> inputs)
    : plan_(plan), shape_(shape), order_(order), numel_(shape.numel()) {
  arrays_.reserve(inputs.size() + plan.outputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) add_input(plan.inputs[i], inputs[i]);
  kernels_.resize(plan.calls.size());
  for (size_t i = 0; i < kernels_.size(); ++i) {
    const ProgramPlan::Value& value = plan.values[plan.calls[i].value];
    if (!plan.calls[i].chain.empty()) continue;
    kernels_[i] = find_kernel(value.function, plan.values[value.operands[0]].dtype,
                              plan.values[value.reads().back()].dtype)
                      .kernel;
  }
}

void ProgramPass::add_input(uint32_t value, const Tensor& x) {
  Array& array = arrays_.emplace_back(
      Array{value, Use::repeat, size_of(x.dtype()), output<std::byte>(x), x.numel()});
  if (x.numel() == 1) return;
  array.use = Use::stream;
  if (x.numel() == numel_ && x.is_contiguous() && std::ranges::is_sorted(order_)) return;

  array.loop = add_loop(x);
  const StridedLoop<1>& loop = loops_.back();
  if (loop.shape.size() == 1 && (loop.step(0) == 0 || loop.step(0) == 1)) {
    array.use = loop.step(0) == 0 ? Use::repeat : Use::stream;
    return;
  }
  array.numel = loop.shape.back();
  const bool is_cycle = loop.shape.size() == 2 && loop.row_stride(0) == 0 &&
                        array.numel <= longest_cycle && numel_ > 4 * (array.numel + longest_tile);
  array.use = is_cycle ? Use::cycle : Use::gather;
}

int ProgramPass::add_loop(const Tensor& x) {
  loops_.emplace_back(reordered(shape_, order_),
                      std::array{reordered(broadcast_strides(x, shape_), order_)});
  return static_cast<int>(loops_.size()) - 1;
}

void ProgramPass::write(uint32_t value, void* first, bool late) {
  arrays_.push_back({value, late ? Use::write_late : Use::stream,
                     size_of(plan_.values[value].dtype), static_cast<std::byte*>(first)});
}

bool ProgramPass::can_sum_to(const Shape& shape) const {
  const int64_t parts = most_parts(numel_);
  return parts == 1 || 4 * parts * shape.numel() <= numel_;
}

void ProgramPass::sum(uint32_t value, const Tensor& tensor) {
  arrays_.push_back({value, Use::sum, size_of(tensor.dtype()), output<std::byte>(tensor),
                     tensor.numel(), add_loop(tensor), sums_});
  sums_ += round_up(tensor.numel(), cache_line / sizeof(double));
}

void ProgramPass::plan_tiles() {
  const auto takes_room = [](const Array& array) { return array.use != Use::repeat; };
  const int64_t live = plan_.blocks + std::ranges::count_if(arrays_, takes_room);
  tile_ = std::clamp(tile_bytes / (live * plan_.widest) / chain_strip * chain_strip, chain_strip,
                     longest_tile);
  scratch_bytes_ = plan_.blocks * tile_ * plan_.widest;
  for (Array& array : arrays_) {
    if (array.use != Use::cycle && array.use != Use::gather) continue;
    array.place = scratch_bytes_;
    const int64_t elements = tile_ + (array.use == Use::cycle ? array.numel : 0);
    scratch_bytes_ += round_up(elements * array.element_size, cache_line);
  }
}

void ProgramPass::run() {
  plan_tiles();
  const int64_t tiles = ceil_div(numel_, tile_);
  if (sums_ == 0) {
    parallel_for(tiles, grain_for(tile_ * plan_.cost),
                 [this](int64_t begin, int64_t end) { run_tiles(begin, end, nullptr); });
    return;
  }

  const int64_t parts = most_parts(numel_);
  Vector<double> sums(parts * sums_);
  parallel_for(parts, grain_for(numel_ / parts * plan_.cost), [&](int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; ++part)
      run_tiles(tiles * part / parts, tiles * (part + 1) / parts, &sums[part * sums_]);
  });
  for (int64_t part = 1; part < parts; ++part) {
    for (int64_t i = 0; i < sums_; ++i) sums[i] += sums[part * sums_ + i];
  }
  for (const Array& array : arrays_) {
    if (array.use != Use::sum) continue;
    row_copier(DType::f64, plan_.values[array.value].dtype)({&sums[array.place], 1},
                                                            {array.first, 1}, 1, array.numel);
  }
}

// Packs the elements [begin, end) of the walk.
void ProgramPass::gather(const Array& array, int64_t begin, int64_t end, std::byte* to) const {
  const DType dtype = plan_.values[array.value].dtype;
  const RowCopier copy = row_copier(dtype, dtype);
  const StridedLoop<1>& loop = loops_[array.loop];
  loop.for_each_block(begin, end, [&](const auto& offsets, int64_t rows, int64_t count) {
    copy({array.first + offsets[0] * array.element_size, loop.step(0), loop.row_stride(0)},
         {to, 1, count}, rows, count);
    to += rows * count * array.element_size;
  });
}

void ProgramPass::run_tiles(int64_t begin, int64_t end, double* sums) const {
  static thread_local constinit Scratch scratch;
  std::byte* const memory = scratch.reserve<std::byte>(scratch_bytes_);
  const auto block_of = [&](uint32_t value) {
    return memory + std::max(plan_.values[value].block, 0) * tile_ * plan_.widest;
  };
  Vector<Rows<const void>> places(plan_.values.size());
  for (uint32_t value = 0; value < places.size(); ++value) places[value] = {block_of(value), 1};
  for (const Array& array : arrays_) {
    if (array.use == Use::repeat) places[array.value] = {array.first, 0};
    if (array.use == Use::gather) places[array.value].first = memory + array.place;
    if (array.use == Use::cycle) gather(array, 0, array.numel + tile_, memory + array.place);
  }

  for (int64_t first = begin * tile_; first < std::min(end * tile_, numel_); first += tile_) {
    const int64_t last = std::min(first + tile_, numel_);
    for (const Array& array : arrays_) {
      const void*& place = places[array.value].first;
      if (array.use == Use::stream) place = array.first + first * array.element_size;
      if (array.use == Use::cycle)
        place = memory + array.place + first % array.numel * array.element_size;
      if (array.use == Use::gather) gather(array, first, last, memory + array.place);
    }
    run_calls(places.data(), last - first);
    for (const Array& array : std::span(arrays_).subspan(plan_.inputs.size()))
      finish_tile(array, block_of(array.value), first, last, sums);
  }
}

void ProgramPass::run_calls(const Rows<const void>* places, int64_t count) const {
  for (size_t i = 0; i < kernels_.size(); ++i) {
    const ProgramPlan::Call& call = plan_.calls[i];
    const ProgramPlan::Value& value = plan_.values[call.value];
    if (!call.chain.empty()) {
      chain_kernel(value.dtype)(call.chain, places, count);
      continue;
    }
    MapBlock block{{}, const_cast<void*>(places[call.value].first), 1, count};
    for (int n = 0; n < value.arity; ++n) block.inputs[n] = places[value.operands[n]];
    if (kernels_[i] != nullptr) {
      kernels_[i](block);
    } else {
      row_copier(plan_.values[value.operands[0]].dtype, value.dtype)(block.inputs[0],
                                                                     {block.output, 1}, 1, count);
    }
  }
}

void ProgramPass::finish_tile(const Array& array, std::byte* block, int64_t begin, int64_t end,
                              double* sums) const {
  const int64_t size = array.element_size;
  if (array.use == Use::write_late)
    std::copy_n(block, (end - begin) * size, array.first + begin * size);
  if (array.use != Use::sum) return;
  const StridedLoop<1>& loop = loops_[array.loop];
  loop.for_each_block(begin, end, [&](const auto& offsets, int64_t rows, int64_t count) {
    sum_tile(plan_.values[array.value].dtype, block, rows, count,
             {sums + array.place + offsets[0], loop.step(0), loop.row_stride(0)});
    block += rows * count * size;
  });
}

}  // namespace tapegrad::cpu
