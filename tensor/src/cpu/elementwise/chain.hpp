#pragma once

#include <tapegrad/tensor/kernels/elementwise.hpp>

#include "cpu/index/rows.hpp"

// Simple functions would spend their time on loads and stores. So a run of them goes through a
// strip of vectors that stays in registers: the accumulator.
namespace tapegrad::cpu {

struct ChainStep {
  enum class Kind : uint8_t {
    load,     ///< accumulator = value
    store,    ///< value = accumulator
    square,   ///< accumulator = accumulator²
    unary,    ///< accumulator = unary(accumulator)
    binary,   ///< accumulator = binary(accumulator, value)
    compare,  ///< accumulator = a mask of comparison(accumulator, value)
    choose,   ///< accumulator = accumulator ? value : otherwise
  };

  Kind kind;
  uint32_t value = 0;
  bool is_second = false;  ///< the accumulator is the second operand, not the first
  kernels::Unary unary{};
  kernels::Binary binary{};
  kernels::Comparison comparison{};  ///< equal, less or less_equal
  uint32_t otherwise = 0;
};

/// Whether a chain can do `function` on f32 and f64.
bool is_arithmetic(kernels::Function function);

/// Runs the steps over `count` elements. `values` says where each lies, with a step of 0 or 1.
using ChainKernel = void (*)(std::span<const ChainStep> steps, const Rows<const void>* values,
                             int64_t count);
ChainKernel chain_kernel(DType dtype);

/// A count that is a multiple of this leaves no slow remainder.
inline constexpr int64_t chain_strip = 256;

}  // namespace tapegrad::cpu
