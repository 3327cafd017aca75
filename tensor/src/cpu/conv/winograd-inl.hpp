// Winograd's F(2x2, 3x3). A tile of 2x2 outputs is Aᵀ[(G·w·Gᵀ) ⊙ (Bᵀ·x·B)]A, for the 4x4 inputs x
// that it sees: 16 products for each pair of channels instead of 36. The 16 are called points here.
#if defined(TAPEGRAD_CPU_WINOGRAD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_WINOGRAD_INL
#undef TAPEGRAD_CPU_WINOGRAD_INL
#else
#define TAPEGRAD_CPU_WINOGRAD_INL
#endif

#include <array>

#include "cpu/simd/vec-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {

constexpr int points = 16;

template <int n>
using Column = std::array<Vec<float>, n>;

// Each of these multiplies a column by one matrix.

struct InputsToPoints {  // Bᵀ
  static constexpr int from = 4, to = 4;
  static HWY_INLINE Column<4> apply(const Column<4>& x) {
    return {x[0] - x[2], x[1] + x[2], x[2] - x[1], x[3] - x[1]};
  }
};

struct WeightsToPoints {  // G
  static constexpr int from = 3, to = 4;
  static HWY_INLINE Column<4> apply(const Column<3>& w) {
    const Vec<float> ends = w[0] + w[2];
    return {w[0], (ends + w[1]) * 0.5, (ends - w[1]) * 0.5, w[2]};
  }
};

struct PointsToWeights {  // Gᵀ
  static constexpr int from = 4, to = 3;
  static HWY_INLINE Column<3> apply(const Column<4>& p) {
    const Vec<float> middle = (p[1] + p[2]) * 0.5;
    return {p[0] + middle, (p[1] - p[2]) * 0.5, middle + p[3]};
  }
};

struct OutputsToPoints {  // A
  static constexpr int from = 2, to = 4;
  static HWY_INLINE Column<4> apply(const Column<2>& y) {
    return {y[0], y[0] + y[1], y[0] - y[1], y[1]};
  }
};

struct PointsToOutputs {  // Aᵀ
  static constexpr int from = 4, to = 2;
  static HWY_INLINE Column<2> apply(const Column<4>& p) {
    return {p[0] + (p[1] + p[2]), (p[1] - p[2]) + p[3]};
  }
};

/// M·X·Mᵀ, where `read(i)` gives the elements of X and `write(i, value)` takes those of the result,
/// both numbered row by row.
template <class M, class Read, class Write>
HWY_INLINE HWY_FLATTEN void transform_square(const Read& read, const Write& write) {
  std::array<Column<M::from>, M::to> half;
#pragma GCC unroll 4
  for (int column = 0; column < M::from; ++column) {
    Column<M::from> in;
#pragma GCC unroll 4
    for (int row = 0; row < M::from; ++row) in[row] = read(row * M::from + column);
    const Column<M::to> out = M::apply(in);
#pragma GCC unroll 4
    for (int row = 0; row < M::to; ++row) half[row][column] = out[row];
  }
#pragma GCC unroll 4
  for (int row = 0; row < M::to; ++row) {
    const Column<M::to> out = M::apply(half[row]);
#pragma GCC unroll 4
    for (int column = 0; column < M::to; ++column) write(row * M::to + column, out[column]);
  }
}

}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
