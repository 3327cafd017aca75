// One thread's matrix product, cut into blocks that fit the caches.
#if defined(TAPEGRAD_CPU_GEMM_BLOCKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_GEMM_BLOCKS_INL
#undef TAPEGRAD_CPU_GEMM_BLOCKS_INL
#else
#define TAPEGRAD_CPU_GEMM_BLOCKS_INL
#endif

#include "cpu/gemm/gemm_pack-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {

template <class T>
void multiply_by_tiles(const Product<T>& p, const ColumnPanels<T>& panels, Lookahead& lookahead) {
  constexpr int64_t width = tile_columns<T>;
  const int64_t height = p.c.columns <= lanes<T> ? narrow_tile_rows : tile_rows;
  Product<T> tile = p;
  for (int64_t row = 0, down = 1; row < p.c.rows; row += down * tile.c.rows) {
    // Two tiles of half the height are quicker than a full one and a row or two.
    const int64_t left = p.c.rows - row;
    tile.c.rows = left <= height ? left : left < 2 * height - 2 ? (left + 1) / 2 : height;
    down = p.c.columns > width ? 1 : std::max<int64_t>((left - height + 2) / height, 1);
    tile.a.data = p.a.at(row, 0);
    for (int64_t column = 0, across = 1; column < p.c.columns; column += across * width) {
      tile.c.columns = std::min(width, p.c.columns - column);
      across = std::max<int64_t>((p.c.columns - column) / width, 1);
      tile.c.data = p.c.data + row * p.c.row_stride + column;
      if (p.bias != nullptr) tile.bias = p.bias + column;
      const int64_t vectors = ceil_div(tile.c.columns, lanes<T>);
      panels.find(column, vectors, tile.b);
      const auto& kernels =
          tile.c.columns % lanes<T> == 0 ? multiply_tiles<T, false> : multiply_tiles<T, true>;
      kernels[(tile.c.rows - 1) * tile_vectors + vectors - 1](
          tile,
          down > 1 ? TileLine{down, height, 0, 0} : TileLine{across, 0, width, panels.spacing()},
          lookahead);
    }
  }
}

/// A block of b stays in the level-2 cache while strips of a pass over it, and meanwhile the next
/// block is fetched.
template <class T>
class Blocks {
 public:
  explicit Blocks(const Product<T>& whole) : whole_(whole) {}

  void multiply() const {
    // A copy of a that serves several blocks is kept, and bands of rows bound its size.
    const int64_t band_rows = keeps_a_ ? 11 * copied_rows : whole_.c.rows;
    thread_local Scratch scratch;
    const int64_t held_rows = keeps_a_ ? std::min(band_rows, whole_.c.rows) : 1;
    T* const copy =
        copies_a_ ? scratch.reserve<T>(depth_ * round_up(held_rows, copied_rows)) : nullptr;
    for (int64_t row = 0; row < whole_.c.rows; row += band_rows) {
      const Product<T> band = whole_.part(row, 0, band_rows, whole_.c.columns);
      for (int64_t k = 0; k == 0 || k < band.a.columns; k += depth_) {
        for (int64_t column = 0; column < band.c.columns; column += width_)
          multiply_block(band, k, column, copy);
      }
    }
  }

 private:
  static constexpr int64_t most_depth = 1024;
  static constexpr int64_t block_elements = (224 << 10) / sizeof(T);
  static constexpr int64_t copied_rows = 16 * tile_rows;

  // The cuts along the depth fix the order of addition, so they depend on the depth alone.
  static int64_t block_depth(int64_t depth) {
    if (depth <= most_depth) return std::max<int64_t>(depth, 1);
    return round_up(ceil_div(depth, ceil_div(depth, most_depth)), 16);
  }

  Product<T> block_at(const Product<T>& band, int64_t k, int64_t column) const {
    Product<T> block = band.part(0, column, band.c.rows, width_);
    const int64_t count = std::min(depth_, band.a.columns - k);
    block.a = block.a.block(0, k, block.a.rows, count);
    block.b = block.b.block(k, 0, count, block.b.columns);
    if (k + count < band.a.columns) block.bias = nullptr;
    if (k > 0) block.accumulate = true;
    return block;
  }

  // With few rows, there is too little arithmetic to hide the fetching behind.
  Lookahead next_block(const Product<T>& band, int64_t k, int64_t column) const {
    const bool wraps = column + width_ >= band.c.columns;
    if (band.c.rows < 8 * tile_rows || band.b.rows * band.b.columns < 2 * block_elements ||
        (wraps && k + depth_ >= band.b.rows))
      return {};
    const int64_t tiles = ceil_div(band.c.rows, tile_rows) *
                          ceil_div(std::min(width_, band.c.columns - column), tile_columns<T>);
    const Product<T> next =
        wraps ? block_at(band, k + depth_, 0) : block_at(band, k, column + width_);
    return {next.b, tiles * ceil_div(depth_, lookahead_period)};
  }

  void multiply_block(const Product<T>& band, int64_t k, int64_t column, T* copy_of_a) const {
    const Product<T> block = block_at(band, k, column);
    const ColumnPanels<T> panels(block.b, block.c.rows);
    Lookahead lookahead = next_block(band, k, column);
    if (!copies_a_) return multiply_by_tiles(block, panels, lookahead);
    for (int64_t row = 0; row < block.c.rows; row += copied_rows) {
      Product<T> rows = block.part(row, 0, copied_rows, block.c.columns);
      T* const copy = copy_of_a + (keeps_a_ ? row * depth_ : 0);
      if (column == 0) pack(rows.a.transposed(), copy, copied_rows);
      rows.a = {copy, rows.a.rows, rows.a.columns, 1, copied_rows};
      multiply_by_tiles(rows, panels, lookahead);
    }
  }

  const Product<T>& whole_;
  const int64_t depth_ = block_depth(whole_.a.columns);
  const int64_t width_ =
      std::max<int64_t>(block_elements / tile_columns<T> / depth_, 1) * tile_columns<T>;
  const bool copies_a_ = is_worth_packing(whole_.a, whole_.c.columns);
  const bool keeps_a_ = copies_a_ && whole_.c.columns > width_;
};

}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
