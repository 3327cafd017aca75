// The loop around every element-wise kernel.
#if defined(TAPEGRAD_CPU_MAP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_MAP_INL
#undef TAPEGRAD_CPU_MAP_INL
#else
#define TAPEGRAD_CPU_MAP_INL
#endif

#include <hwy/highway.h>

#include <bit>
#include <tuple>
#include <utility>

#include "cpu/elementwise/map.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {

/// One input of a MapBlock as packed chunks. A repeated element fills one chunk for its whole row.
template <class T, int64_t chunk>
class ChunkReader {
 public:
  HWY_INLINE ChunkReader(Rows<const void> rows, void* buffer)
      : rows_(rows), index_mask_(-rows.step), buffer_(static_cast<T*>(buffer)) {}

  HWY_INLINE void start_row(int64_t row) {
    row_ = rows_.at<const T>(row);
    if (index_mask_ != 0) return;
    const T repeated = *row_;
    for (int64_t i = 0; i < chunk; ++i) buffer_[i] = repeated;
    row_ = buffer_;
  }
  HWY_INLINE const T* at(int64_t index) const { return row_ + (index & index_mask_); }

 private:
  Rows<const void> rows_;
  int64_t index_mask_;
  T* buffer_;
  const T* row_ = nullptr;
};

template <int64_t chunk, class Out, class... In, class Body, size_t... n>
HWY_INLINE void for_each_chunk(const MapBlock& block, const Body& body,
                               std::index_sequence<n...> /*inputs*/) {
  static_assert(std::has_single_bit(uint64_t{chunk}));
  alignas(64) std::byte buffers[sizeof...(In)][chunk * std::max({sizeof(In)...})];
  std::tuple inputs{ChunkReader<In, chunk>(block.inputs[n], buffers[n])...};
  const int64_t rows = block.rows, count = block.count;
  auto* out = static_cast<Out*>(block.output);
  for (int64_t row = 0; row < rows; ++row, out += count) {
    (std::get<n>(inputs).start_row(row), ...);
    // A long row first goes up to where its stores are aligned.
    const auto to_aligned =
        static_cast<int64_t>(-reinterpret_cast<uintptr_t>(out) / sizeof(Out) % chunk);
    for (int64_t i = 0, stop = count >= 8 * chunk ? to_aligned : 0;; stop = count) {
      if (i < stop) body((stop - i) & (chunk - 1), out + i, std::get<n>(inputs).at(i)...);
      if (stop == count) break;
      for (i = stop; i + chunk <= count; i += chunk)
        body(chunk, out + i, std::get<n>(inputs).at(i)...);
    }
  }
}

/// Calls `body(count, outputs, inputs...)` on packed arrays of `chunk` elements, or fewer at the
/// ends of a row.
template <int64_t chunk, class Out, class... In, class Body>
HWY_INLINE void for_each_chunk(const MapBlock& block, const Body& body) {
  for_each_chunk<chunk, Out, In...>(block, body, std::index_sequence_for<In...>());
}

/// A MapKernel from a formula over numbers, which the compiler vectorises.
template <class Formula, class Out, class... In>
HWY_FLATTEN void map_elements(const MapBlock& block) {
  constexpr int64_t chunk = 64;
  for_each_chunk<chunk, Out, In...>(
      block, [](int64_t count, Out* HWY_RESTRICT out, const In* HWY_RESTRICT... in) {
        for (int64_t i = 0; i < count; ++i) out[i] = static_cast<Out>(Formula{}(in[i]...));
      });
}

}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
