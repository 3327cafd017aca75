#pragma once

#include <tapegrad/tensor/kernels/program.hpp>
#include <tapegrad/tensor/memory.hpp>

#include "core/layout.hpp"
#include "cpu/elementwise/functions.hpp"
#include "cpu/index/copy_row.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad::kernels {

/// One run of a program over the elements of a shape. It cuts them into tiles: a part of a long
/// row, or several short rows.
class Program::Pass {
 public:
  /// The walk nests the axes in `order`.
  Pass(const Program& program, const Shape& shape, const Axes& order,
       std::span<const Tensor> inputs);

  /// `tensor` is packed in the order of the walk. If `late`, a tile of it is written only after all
  /// instructions have run.
  void write_into(uint32_t value, const Tensor& tensor, std::byte* first, bool late);
  /// Whether partial sums of that shape are small beside the work.
  bool can_sum_to(const Shape& shape) const;
  /// `tensor` is fresh and dense, and broadcasts to the shape.
  void sum_into(uint32_t value, const Tensor& tensor);

  void run();

 private:
  template <class T>
  using Vector = std::vector<T, detail::CachingAllocator<T>>;
  using PerAxis = std::array<int64_t, max_rank>;  // from the innermost axis on

  enum class Use : uint8_t { read, gather, write, write_late, sum };

  /// A tensor that the pass reads or writes.
  struct Array {
    uint32_t value;
    Use use;
    DType dtype;
    std::byte* first;
    int64_t numel;
    PerAxis strides{};
    int64_t place = 0;  ///< its block if it is gathered; the start of its partial sums if summed
  };

  /// An instruction's kernel, or its conversion.
  struct Call {
    cpu::MapKernel kernel;
    cpu::RowCopier copier;
    uint32_t value;
  };

  /// Where a value lies during one tile.
  struct Place {
    cpu::Rows<const void> rows;
    bool is_one_row;  ///< its rows follow each other, or it is one element
  };

  void add(uint32_t value, Use use, const Tensor& tensor, std::byte* first);
  void merge_axes();
  void plan_tiles();
  void run_tiles(int64_t begin, int64_t end, double* sums) const;
  void run_instructions(std::span<const Place> places, int64_t rows, int64_t count) const;
  void finish_sums(std::span<const double> sums, int64_t parts) const;

  const Program& program_;
  const Shape& shape_;
  Axes order_;
  int64_t numel_;
  Vector<Array> arrays_;
  Vector<Call> calls_;
  int64_t cost_ = 0, blocks_, sums_ = 0;

  int rank_ = 0;
  PerAxis sizes_{};
  int64_t block_bytes_ = 0, tile_count_ = 0, tile_rows_ = 0;
  int64_t tiles_across_ = 0, tiles_down_ = 0, tiles_ = 0;
};

}  // namespace tapegrad::kernels
