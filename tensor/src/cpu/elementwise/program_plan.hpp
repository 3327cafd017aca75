#pragma once

#include <tapegrad/tensor/kernels/program.hpp>

#include "cpu/elementwise/chain.hpp"

namespace tapegrad::cpu {

/// How a program runs, whatever the shapes: which kernels in which order, and where values lie.
struct ProgramPlan {
  ProgramPlan(std::span<const kernels::Instruction> instructions,
              std::span<const uint32_t> results);

  /// An instruction. A `where` that has taken in its comparison has that for its function, and
  /// the operands (left, right, if_true, if_false).
  struct Value {
    std::span<const uint32_t> reads() const { return {operands.data(), arity}; }
    bool is_input() const { return arity == 0; }
    /// Whether it may be written where an operand lies: vector code loads before it stores.
    bool can_overwrite_operand() const;

    kernels::Function function;
    DType dtype;
    uint8_t arity;
    std::array<uint32_t, 4> operands;
    uint32_t last_use = 0;  ///< the last value that reads it; the largest number for an output
    uint32_t uses = 0;
    int block = -1;  ///< its place in a thread's scratch memory, if it is ever stored
  };

  /// The kernel of one value, or a chain that computes several.
  struct Call {
    uint32_t value;
    std::vector<ChainStep> chain{};
  };

  std::vector<Value> values;
  std::vector<uint32_t> inputs, outputs;
  std::vector<Call> calls;
  int blocks = 0;
  int64_t widest = 1;  ///< the bytes of an element
  int64_t cost = 0;    ///< of an element, counted in additions

 private:
  void merge_comparisons();
  void note_uses();
  void form_calls();
  void assign_blocks(const std::vector<bool>& is_stored);
};

}  // namespace tapegrad::cpu
