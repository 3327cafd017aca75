#include "cpu/elementwise/program_pass.hpp"

#include <tapegrad/tensor/threads.hpp>

#include "cpu/elementwise/sum_tile.hpp"

namespace tapegrad::kernels {
namespace {

// What one tile's blocks and arrays take together: most of a first-level cache.
constexpr int64_t tile_bytes = 28 << 10;
// Tiles start on multiples of this many elements, so never inside a cache line.
constexpr int64_t tile_unit = 64;

// The parts whose sums are kept apart. The shape alone decides, so threads do not change the bits.
int64_t most_parts(int64_t numel) {
  return numel < 16384 ? 1 : std::clamp<int64_t>(numel >> 15, 4, 64);
}

}  // namespace

Program::Pass::Pass(const Program& program, const Shape& shape, const Axes& order,
                    std::span<const Tensor> inputs)
    : program_(program),
      shape_(shape),
      order_(order),
      numel_(shape.numel()),
      blocks_(program.blocks_) {
  arrays_.reserve(inputs.size() + program.outputs_.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    add(program.inputs_[i], Use::read, inputs[i], cpu::output<std::byte>(inputs[i]));

  const std::vector<Value>& values = program.values_;
  calls_.reserve(values.size());
  for (uint32_t i = 0; i < values.size(); ++i) {
    const auto& [function, dtype, arity, operands] = values[i].instruction;
    if (arity == 0) continue;
    const DType first = values[operands[0]].instruction.dtype;
    const cpu::FunctionKernel found =
        cpu::find_kernel(function, first, values[operands[arity - 1]].instruction.dtype);
    calls_.push_back({found.kernel, found.kernel ? nullptr : cpu::row_copier(first, dtype), i});
    cost_ += found.cost;
  }
}

void Program::Pass::add(uint32_t value, Use use, const Tensor& tensor, std::byte* first) {
  Array& array = arrays_.emplace_back(Array{value, use, tensor.dtype(), first, tensor.numel()});
  const int rank = shape_.size(), missing = rank - tensor.dim();
  for (int i = 0; i < rank && array.numel > 1; ++i) {
    const int64_t axis = order_.begin()[rank - 1 - i] - missing;
    if (axis >= 0 && tensor.shape().begin()[axis] != 1)
      array.strides[i] = tensor.strides().begin()[axis];
  }
}

void Program::Pass::write_into(uint32_t value, const Tensor& tensor, std::byte* first, bool late) {
  add(value, late ? Use::write_late : Use::write, tensor, first);
}

bool Program::Pass::can_sum_to(const Shape& shape) const {
  const int64_t parts = most_parts(numel_);
  return parts == 1 || 4 * parts * shape.numel() <= numel_;
}

void Program::Pass::sum_into(uint32_t value, const Tensor& tensor) {
  add(value, Use::sum, tensor, cpu::output<std::byte>(tensor));
  arrays_.back().place = sums_;
  sums_ += round_up(tensor.numel(), cache_line / sizeof(double));
}

void Program::Pass::merge_axes() {
  const int rank = shape_.size();
  for (int i = 0; i < rank; ++i) {
    const int64_t size = shape_.begin()[order_.begin()[rank - 1 - i]];
    if (size == 1) continue;
    const auto continues = [&](const Array& array) {
      return array.strides[i] == array.strides[rank_ - 1] * sizes_[rank_ - 1];
    };
    if (rank_ != 0 && std::ranges::all_of(arrays_, continues)) {
      sizes_[rank_ - 1] *= size;
      continue;
    }
    for (Array& array : arrays_) array.strides[rank_] = array.strides[i];
    sizes_[rank_++] = size;
  }
  for (; rank_ < 2; ++rank_) {
    sizes_[rank_] = 1;
    for (Array& array : arrays_) array.strides[rank_] = 0;
  }
}

void Program::Pass::plan_tiles() {
  int64_t streams = 0;
  for (Array& array : arrays_) {
    if (array.use == Use::read && array.strides[0] != 0 && array.strides[0] != 1) {
      array.use = Use::gather;
      array.place = blocks_++;
    }
    streams += array.use == Use::read && array.numel > 1 ? 1 : 0;
  }
  const int64_t fitting = tile_bytes / ((blocks_ + streams) * program_.widest_);
  const int64_t elements = std::max<int64_t>(fitting / tile_unit, 4) * tile_unit;
  block_bytes_ = elements * program_.widest_;
  tiles_across_ = ceil_div(sizes_[0], elements);
  tile_count_ = std::min(sizes_[0], round_up(ceil_div(sizes_[0], tiles_across_), tile_unit));
  tiles_across_ = ceil_div(sizes_[0], tile_count_);
  tile_rows_ = tiles_across_ == 1 ? std::min(sizes_[1], elements / tile_count_) : 1;
  tiles_down_ = ceil_div(sizes_[1], tile_rows_);
  tiles_ = tiles_across_ * tiles_down_ * (numel_ / (sizes_[0] * sizes_[1]));
}

void Program::Pass::run() {
  if (numel_ != 0) {
    merge_axes();
    plan_tiles();
  }
  if (sums_ == 0) {
    parallel_for(tiles_, grain_for(tile_rows_ * tile_count_ * cost_),
                 [this](int64_t begin, int64_t end) { run_tiles(begin, end, nullptr); });
    return;
  }
  const int64_t parts = std::clamp<int64_t>(tiles_, 1, most_parts(numel_));
  Vector<double> sums(parts * sums_);
  parallel_for(parts, grain_for(numel_ / parts * cost_), [&](int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; ++part)
      run_tiles(tiles_ * part / parts, tiles_ * (part + 1) / parts, &sums[part * sums_]);
  });
  finish_sums(sums, parts);
}

void Program::Pass::run_tiles(int64_t begin, int64_t end, double* sums) const {
  static thread_local constinit cpu::Scratch scratch;
  std::byte* const memory = scratch.reserve<std::byte>(blocks_ * block_bytes_);
  const auto block_of = [&](uint32_t value) {
    return memory + program_.values_[value].block * block_bytes_;
  };
  Vector<Place> places(program_.values_.size());
  Vector<int64_t> offsets(arrays_.size());

  for (int64_t tile = begin; tile < end; ++tile) {
    PerAxis index{tile % tiles_across_ * tile_count_};
    int64_t rest = tile / tiles_across_;
    index[1] = rest % tiles_down_ * tile_rows_;
    rest /= tiles_down_;
    for (int axis = 2; axis < rank_; rest /= sizes_[axis++]) index[axis] = rest % sizes_[axis];
    const int64_t count = std::min(tile_count_, sizes_[0] - index[0]);
    const int64_t rows = std::min(tile_rows_, sizes_[1] - index[1]);

    for (const Call& call : calls_) places[call.value] = {{block_of(call.value), 1, count}, true};
    for (size_t n = 0; n < arrays_.size(); ++n) {
      const Array& array = arrays_[n];
      offsets[n] = 0;
      for (int axis = 0; axis < rank_; ++axis) offsets[n] += index[axis] * array.strides[axis];
      if (array.use == Use::sum || array.use == Use::write_late) continue;
      const cpu::Rows<const void> own{array.first + offsets[n] * size_of(array.dtype),
                                      array.strides[0], array.strides[1]};
      if (array.use == Use::read) {
        places[array.value] = {own, rows == 1 || own.row_stride == own.step * count};
      } else if (array.use == Use::write) {
        places[array.value].rows.first = own.first;
      } else {
        std::byte* block = memory + array.place * block_bytes_;
        cpu::row_copier(array.dtype, array.dtype)(own, {block, 1, count}, rows, count);
        places[array.value] = {{block, 1, count}, true};
      }
    }

    run_instructions(places, rows, count);

    for (size_t n = 0; n < arrays_.size(); ++n) {
      const Array& array = arrays_[n];
      if (array.use == Use::write_late) {
        std::copy_n(block_of(array.value), rows * count * size_of(array.dtype),
                    array.first + offsets[n] * size_of(array.dtype));
      } else if (array.use == Use::sum) {
        cpu::sum_tile(array.dtype, block_of(array.value), rows, count,
                      {sums + array.place + offsets[n], array.strides[0], array.strides[1]});
      }
    }
  }
}

void Program::Pass::run_instructions(std::span<const Place> places, int64_t rows,
                                     int64_t count) const {
  for (const Call& call : calls_) {
    const Instruction& instruction = program_.values_[call.value].instruction;
    cpu::MapBlock block{{}, const_cast<void*>(places[call.value].rows.first), 1, rows * count};
    for (int n = 0; n < instruction.arity; ++n) {
      const Place& operand = places[instruction.operands[n]];
      block.inputs[n] = operand.rows;
      if (!operand.is_one_row) {
        block.rows = rows;
        block.count = count;
      }
    }
    if (call.kernel != nullptr) {
      call.kernel(block);
    } else {
      call.copier(block.inputs[0], {block.output, 1, block.count}, block.rows, block.count);
    }
  }
}

void Program::Pass::finish_sums(std::span<const double> sums, int64_t parts) const {
  for (const Array& array : arrays_) {
    if (array.use != Use::sum) continue;
    with_floating_type(array.dtype, [&]<class T>() {
      for (int64_t i = 0; i < array.numel; ++i) {
        double total = 0;
        for (int64_t part = 0; part < parts; ++part) total += sums[part * sums_ + array.place + i];
        reinterpret_cast<T*>(array.first)[i] = static_cast<T>(total);
      }
    });
  }
}

}  // namespace tapegrad::kernels
