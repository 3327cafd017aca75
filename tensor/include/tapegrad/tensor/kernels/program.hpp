#pragma once

#include <tapegrad/tensor/kernels/elementwise.hpp>

namespace tapegrad::kernels {

/// One value of a program: `function` of earlier ones or, without operands, the next input.
struct Instruction {
  Function function;
  DType dtype;
  uint8_t arity = 0;
  std::array<uint32_t, 3> operands{};
};

/// A chain of element-wise functions that runs in one pass over memory: all its instructions work
/// through one block of elements, which stays in the first-level cache, before the next block.
class Program {
 public:
  /// `outputs` are positions among the instructions.
  Program(std::vector<Instruction> instructions, std::vector<uint32_t> outputs);

  /// Makes `outputs`, from inputs that broadcast to `shape`. An output with a smaller shape in
  /// `shapes` is summed to it; if that list is empty, none is.
  void run(const Shape& shape, std::span<const Tensor> inputs, std::span<Tensor> outputs,
           std::span<const Shape> shapes = {}) const;
  /// Overwrites `targets`, which have one shape and may be inputs too. If their memory is strided,
  /// or overlaps in any other way, it does nothing and returns false.
  bool run_in_place(std::span<const Tensor> inputs, std::span<const Tensor> targets) const;

 private:
  class Pass;

  struct Value {
    Instruction instruction;
    uint32_t last_use = 0;  // the last instruction that reads it
    uint32_t block = 0;     // where it lies in a thread's scratch memory
  };
  std::vector<Value> values_;
  std::vector<uint32_t> inputs_, outputs_;
  uint32_t blocks_ = 0;
  int64_t widest_ = 1;  // the bytes of an element
};

}  // namespace tapegrad::kernels
