#pragma once

#include <tapegrad/tensor/kernels/elementwise.hpp>

namespace tapegrad::cpu {
struct ProgramPlan;
}

namespace tapegrad::kernels {

/// One value of a program: `function` of earlier ones or, without operands, the next input.
struct Instruction {
  Function function;
  DType dtype;
  uint8_t arity = 0;
  std::array<uint32_t, 3> operands{};
};

/// Element-wise functions that run in one pass over memory: all of them work through one tile of
/// elements, which stays in the first-level cache, before the next tile.
class Program {
 public:
  /// `outputs` are positions among the instructions.
  Program(std::span<const Instruction> instructions, std::span<const uint32_t> outputs);

  /// Makes `outputs`, from inputs that broadcast to `shape`. An output with a smaller shape in
  /// `shapes` is summed to it; if that list is empty, none is.
  void run(const Shape& shape, std::span<const Tensor> inputs, std::span<Tensor> outputs,
           std::span<const Shape> shapes = {}) const;
  /// Overwrites `targets`, which have one shape and may be inputs too. If their memory is strided,
  /// or overlaps in any other way, it does nothing and returns false.
  bool run_in_place(std::span<const Tensor> inputs, std::span<const Tensor> targets) const;

 private:
  std::shared_ptr<const cpu::ProgramPlan> plan_;
};

}  // namespace tapegrad::kernels
