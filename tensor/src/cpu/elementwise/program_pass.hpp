#pragma once

#include <tapegrad/tensor/memory.hpp>

#include "core/layout.hpp"
#include "cpu/elementwise/map.hpp"
#include "cpu/elementwise/program_plan.hpp"

namespace tapegrad::cpu {

/// One run of a program over the elements of a shape, a tile at a time.
class ProgramPass {
 public:
  /// The walk nests the axes in `order`.
  ProgramPass(const ProgramPlan& plan, const Shape& shape, const Axes& order,
              std::span<const Tensor> inputs);

  /// Stores `value` from `first` on, in the order of the walk. If `late`, a tile of it is written
  /// only after all the calls have run.
  void write(uint32_t value, void* first, bool late);
  /// Whether partial sums of that shape are small beside the work.
  bool can_sum_to(const Shape& shape) const;
  /// `tensor` is fresh and dense, and broadcasts to the shape.
  void sum(uint32_t value, const Tensor& tensor);

  void run();

 private:
  template <class T>
  using Vector = std::vector<T, detail::CachingAllocator<T>>;

  enum class Use : uint8_t {
    repeat,  ///< one element serves all
    stream,  ///< it is read or written in place
    cycle,   ///< a row that comes again and again
    gather,
    write_late,
    sum,
  };

  /// A tensor that the pass reads or writes.
  struct Array {
    uint32_t value;
    Use use;
    int64_t element_size;
    std::byte* first;
    int64_t numel = 0;
    int loop = -1;      ///< its walk, unless it is repeated or packed
    int64_t place = 0;  ///< where its copy starts in scratch memory, or its partial sums
  };

  void add_input(uint32_t value, const Tensor& x);
  int add_loop(const Tensor& x);
  void plan_tiles();
  void gather(const Array& array, int64_t begin, int64_t end, std::byte* to) const;
  void run_tiles(int64_t begin, int64_t end, double* sums) const;
  void run_calls(const Rows<const void>* places, int64_t count) const;
  void finish_tile(const Array& array, std::byte* block, int64_t begin, int64_t end,
                   double* sums) const;

  const ProgramPlan& plan_;
  const Shape& shape_;
  const Axes& order_;
  const int64_t numel_;
  Vector<Array> arrays_;
  Vector<StridedLoop<1>> loops_;
  Vector<MapKernel> kernels_;  // by call
  int64_t tile_ = 0, scratch_bytes_ = 0, sums_ = 0;
};

}  // namespace tapegrad::cpu
